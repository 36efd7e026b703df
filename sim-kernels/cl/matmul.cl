// c = a * b, for row-major matrices of any size: a is rows x depth, and b is depth x columns.
// Each work-group makes one TILE x TILE block. Launch it over (columns, rows), both rounded up to TILE.
#ifndef TILE
#define TILE 16
#endif
#ifndef SIMD
#define SIMD 2
#endif
#ifndef UNITS
#define UNITS 4
#endif
#ifndef UNROLL
#define UNROLL TILE
#endif

__attribute__((reqd_work_group_size(TILE, TILE, 1)))
__attribute__((num_simd_work_items(SIMD)))
__attribute__((num_compute_units(UNITS)))
__kernel void matmul(__global const float *restrict a,
                     __global const float *restrict b,
                     __global float *restrict c,
                     int rows, int depth, int columns)
{
    __local float a_tile[TILE][TILE];
    __local float b_tile[TILE][TILE];
    int x = get_local_id(0), column = get_global_id(0);
    int y = get_local_id(1), row = get_global_id(1);

    float sum = 0.0f;
    for (int base = 0; base < depth; base += TILE) {
        a_tile[y][x] = row < rows && base + x < depth ? a[row * depth + base + x] : 0.0f;
        b_tile[y][x] = column < columns && base + y < depth ? b[(base + y) * columns + column] : 0.0f;
        barrier(CLK_LOCAL_MEM_FENCE);
        #pragma unroll UNROLL
        for (int k = 0; k < TILE; k++)
            sum += a_tile[y][k] * b_tile[k][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (row < rows && column < columns)
        c[row * columns + column] = sum;
}
