#pragma OPENCL EXTENSION cl_intel_channels : enable

channel int first, second;

__kernel void feed_first(int n)
{
    #pragma ii 7
    for (int i = 0; i < n; i++)
        write_channel_intel(first, 1);
}

__kernel void feed_second(int n)
{
    #pragma ii 5
    for (int i = 0; i < n; i++)
        write_channel_intel(second, 1000);
}

// With COUNT the loop never repeats a state, so every one of its iterations has to run.
__kernel void merge(__global int *restrict out, int n)
{
    int sum = 0, turn = 0, tries = 0;
    while (n > 0) { // merge spins
        bool valid;
        int value = turn ? read_channel_nb_intel(second, &valid) : read_channel_nb_intel(first, &valid);
        if (valid) {
            sum += value;
            n--;
        }
        turn ^= 1;
#ifdef COUNT
        tries++;
#endif
    }
    out[0] = sum;
    out[1] = tries;
}

channel int roomy __attribute__((depth(5)));
channel int bare;

__kernel void fill(__global int *restrict out)
{
    int in_roomy = 0, in_bare = 0;
    for (int i = 0; i < 100; i++) {
        in_roomy += write_channel_nb_intel(roomy, i);
        in_bare += write_channel_nb_intel(bare, i);
    }
    out[0] = in_roomy;
    out[1] = in_bare;
}

channel int ticks;

__attribute__((max_global_work_dim(0), autorun))
__kernel void timer(void)
{
    for (int now = 0;; now++)
        write_channel_nb_intel(ticks, now);
}

channel int never;

__kernel void measure(__global int *restrict out, int n)
{
    int start = 0, end = 0;
    for (int i = 0; i < n; i++) {
        end = read_channel_intel(ticks);
        if (i == 2)
            start = end;
    }
    *out = end - start;
}

__kernel void starve(__global int *restrict out)
{
    *out = read_channel_intel(ticks) + read_channel_intel(never);
}

__kernel void count_for_ever(__global int *restrict out)
{
    int tries = 0;
    for (bool valid = false; !valid; tries++)
        read_channel_nb_intel(first, &valid); // counts for ever
    *out = tries;
}
