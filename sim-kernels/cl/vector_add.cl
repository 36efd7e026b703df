// sum = a + b. Launch it over at least `length` work-items.
#ifndef UNITS
#define UNITS 4
#endif

__attribute__((num_compute_units(UNITS)))
__kernel void vector_add(__global const float *restrict a,
                         __global const float *restrict b,
                         __global float *restrict sum, int length)
{
    int i = get_global_id(0);
    if (i < length)
        sum[i] = a[i] + b[i];
}
