__kernel void fine(__global int *out)
{
    out[get_global_id(0)] = 7;
}

__kernel void wild(int low, int high)
{
    ((__global int *)((ulong)high << 32 | (uint)low))[get_global_id(0)] = 1; // wild store
}

__kernel void overrun(__global int *data, int from)
{
    int i = get_global_id(0);
    data[i < from ? 0 : i + (1 << 22)] = i; // far store
}

__kernel void private_overrun(__global int *out, int n)
{
    int small[4] = {0};
    for (int i = 0; i < n; i++)
        small[i] = out[0] + i; // private store
    out[1] = small[n & 3];
}

__kernel void local_overrun(__global int *out, int index)
{
    __local int small[4];
    small[index] = 1; // local store
    barrier(CLK_LOCAL_MEM_FENCE);
    out[0] = small[out[1]];
}

__kernel void divide(__global int *out, int zero, int minus_one)
{
    out[0] = 5 / zero + 5 % zero + (int)(5L / zero);
    out[1] = (INT_MIN + zero) / minus_one;
    out[2] = 42;
}

#define PRIVATE_ARRAY(name, count) \
    __kernel void name(__global int *out) \
    { \
        int big[count]; \
        big[count - 1 - out[0]] = 9; \
        out[0] = big[count - out[1]]; \
    }
PRIVATE_ARRAY(large_private, (1 << 24))
PRIVATE_ARRAY(huge_private, (1 << 29))

__kernel void endless(volatile __global int *flag)
{
    while (*flag == 0) {} // endless loop
}
