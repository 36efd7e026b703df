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

__kernel void count_for_ever(__global int *restrict out)
{
    int tries = 0;
    #pragma ii 1000
    for (bool valid = false; !valid; tries++)
        read_channel_nb_intel(first, &valid); // counts for ever
    *out = tries;
}

typedef struct { int words[40]; } Block;
channel Block blocks[2];

__kernel void scatter(int n)
{
    for (int i = 0; i < 2 * n; i++) {
        Block block = {{i}};
        while (!write_channel_nb_intel(blocks[i % 2], block)) {}
    }
}

// Its state is in private arrays, which every try stores to.
__kernel void gather(__global int *restrict out, int n)
{
    Block held[2];
    bool have[2] = {false, false};
    while (n > 0) { // gather spins
        for (int i = 0; i < 2; i++)
            if (!have[i])
                held[i] = read_channel_nb_intel(blocks[i], &have[i]);
        if (have[0] && have[1]) {
            *out += held[n % 2].words[0];
            have[0] = have[1] = false;
            n--;
        }
    }
}
