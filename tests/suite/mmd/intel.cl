// The second image of intel.c. It includes maxpool, so that one image has several kernels.
#include "maxpool.cl"

__kernel void report(int board, __global const float *optional)
{
    printf("board %d item %d: %s %.1f\n", board, (int)get_global_id(0), optional ? "given" : "null", 0.5 * board);
}

// Every size of argument, with no padding between them, and local blocks after the kernel's own array.
__kernel void mixed(char c, long l, __local int *one, __local int *two, short s, __global long *out, float4 f)
{
    __local int own[4];
    int i = get_local_id(0);
    own[i] = i;
    one[i] = 10 * i;
    two[i] = 100 * i;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = c + l + s + (long)f.w + own[3 - i] + one[3 - i] + two[3 - i];
}

// The runtime never writes a task's invocation image, nor arguments that have not changed.
__attribute__((max_global_work_dim(0)))
__kernel void bump(__global int *counter)
{
    *counter += 1;
}
