#pragma OPENCL EXTENSION cl_intel_channels : enable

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
