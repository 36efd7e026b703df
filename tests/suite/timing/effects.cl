// Kernels that each show one effect of the hardware.

#pragma OPENCL EXTENSION cl_intel_channels : enable

#define STREAM(name, width)                                                                       \
    kernel void name(global const float *restrict in, global float *restrict out, int n, int skip) \
    {                                                                                             \
        _Pragma(#width) for (int i = 0; i < n; i++) out[skip + i] = in[skip + i];                 \
    }
STREAM(copy4, unroll 4)
STREAM(copy8, unroll 8)
STREAM(copy16, unroll 16)

kernel void gather(global const int *restrict index, global const float *restrict table, global float *restrict out)
{
    out[get_global_id(0)] = table[index[get_global_id(0)]];
}

// Each work-item sums its own slice, so few work-items leave the loop's pipeline nearly empty.
kernel void slices(global const int *restrict in, global int *restrict out, int n)
{
    int sum = 0;
    for (int i = 0; i < n; i++)
        sum += in[i * get_global_size(0) + get_global_id(0)];
    out[get_global_id(0)] = sum;
}

kernel void product(global const float *restrict in, global float *restrict out, int n)
{
    float all = 1;
    for (int i = 0; i < n; i++)
        all *= in[i];
    *out = all;
}

// Only the first work-item of each group loads.
kernel void edges(global const float *restrict in, global float *restrict out)
{
    out[get_global_id(0)] = get_local_id(0) == 0 ? in[get_global_id(0)] : 0;
}

channel float values;

kernel void slow_producer(int n)
{
    #pragma ii 10
    for (int i = 0; i < n; i++)
        write_channel_intel(values, i);
}

kernel void consumer(global float *restrict out, int n)
{
    for (int i = 0; i < n; i++)
        out[i] = read_channel_intel(values);
}
