// c = a * b on a grid of processing elements. Rows of a flow east and columns of b flow south, skewed in time.
#define SIDE 8

__attribute__((max_global_work_dim(0)))
__kernel void systolic(__global const float *restrict a, __global const float *restrict b,
                       __global float *restrict c, int n)
{
    for (int top = 0; top < n; top += SIDE) {
        for (int left = 0; left < n; left += SIDE) {
            float east[SIDE][SIDE] = {{0}}, south[SIDE][SIDE] = {{0}}, sum[SIDE][SIDE] = {{0}};
            for (int t = 0; t < n + 2 * (SIDE - 1); t++) {
                #pragma unroll
                for (int y = SIDE - 1; y >= 0; y--) {
                    #pragma unroll
                    for (int x = SIDE - 1; x >= 0; x--) {
                        if (x > 0)
                            east[y][x] = east[y][x - 1];
                        else
                            east[y][x] = t - y >= 0 && t - y < n ? a[(top + y) * n + t - y] : 0.0f;
                        if (y > 0)
                            south[y][x] = south[y - 1][x];
                        else
                            south[y][x] = t - x >= 0 && t - x < n ? b[(t - x) * n + left + x] : 0.0f;
                        sum[y][x] += east[y][x] * south[y][x];
                    }
                }
            }
            for (int y = 0; y < SIDE; y++) {
                #pragma unroll
                for (int x = 0; x < SIDE; x++)
                    c[(top + y) * n + left + x] = sum[y][x];
            }
        }
    }
}
