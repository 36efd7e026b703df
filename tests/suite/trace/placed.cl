// Each work-item stores the compute unit and the lane that it finds itself on.
#ifndef UNITS
#define UNITS 4
#endif

void store_place(__global int *out, int keep)
{
    size_t at = 2 * (get_global_id(1) * get_global_size(0) + get_global_id(0));
    out[at] = aoclsim_compute_unit();
    out[at + 1] = aoclsim_lane() + (keep == -1);
}

// A tiled product of two n x n matrices of ids.
__attribute__((reqd_work_group_size(8, 8, 1), num_simd_work_items(4), num_compute_units(UNITS)))
__kernel void matmul(__global int *out, int n)
{
    __local int a[8][8], b[8][8];
    int x = get_local_id(0), y = get_local_id(1), sum = 0;
    for (int base = 0; base < n; base += 8) {
        a[y][x] = get_global_id(1) + base + x;
        b[y][x] = get_global_id(0) + base + y;
        barrier(CLK_LOCAL_MEM_FENCE);
        #pragma unroll
        for (int k = 0; k < 8; k++)
            sum += a[y][k] * b[k][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    store_place(out, sum);
}

// The first work-group has many times the work of any other.
__attribute__((num_compute_units(UNITS)))
__kernel void uneven(__global int *out, int n)
{
    int rounds = get_group_id(0) + get_group_id(1) == 0 ? 8 * n : n, mix = 0;
    for (int i = 0; i < rounds; i++)
        mix = (mix ^ i) & 0xffff;
    store_place(out, mix);
}

// The loop runs a different number of times in neighbouring groups, which is the worst case for a trace's size.
__attribute__((num_compute_units(UNITS)))
__kernel void ragged(__global int *out, int n)
{
    uint at = get_global_id(1) * get_global_size(0) + get_global_id(0), mix = 0;
    for (uint i = 0; i < (at * 2654435761u >> 16) % n; i++)
        mix ^= i;
    out[2 * at] = mix;
}

// Every row from the n-th on writes far outside the buffer.
__kernel void wild(__global int *out, int n)
{
    out[get_global_id(1) < n ? 0 : 1 << 28] = 1;
}
