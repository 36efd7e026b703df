// Three kernels for host.c, which finds them and their arguments by name.

__kernel void total(__global const uint *restrict values, __global uint *restrict result, uint count)
{
    uint sum = 0;
    for (uint i = 0; i < count; i++)
        sum += values[i];
    *result = sum;
}

__attribute__((num_compute_units(2)))
__kernel void scale(uchar factor, __global uint *values)
{
    values[get_global_id(0)] *= factor;
}

__kernel void count_up(__global uint *values)
{
    values[get_global_id(0)] = get_global_id(0);
}
