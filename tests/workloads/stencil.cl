// Five-point diffusion step. A line buffer holds two rows, so each cell is read from memory once.
#define WIDTH 2048
#define VECTOR 8
#define HELD (2 * WIDTH + VECTOR)

__attribute__((max_global_work_dim(0)))
__kernel void stencil(__global const float *restrict in, __global float *restrict out, int cells)
{
    float rows[HELD];
    #pragma unroll
    for (int i = 0; i < HELD; i++)
        rows[i] = 0.0f;

    for (int next = 0; next < cells + WIDTH; next += VECTOR) {
        #pragma unroll
        for (int i = 0; i < HELD - VECTOR; i++)
            rows[i] = rows[i + VECTOR];
        #pragma unroll
        for (int v = 0; v < VECTOR; v++)
            rows[2 * WIDTH + v] = next < cells ? in[next + v] : 0.0f;

        #pragma unroll
        for (int v = 0; v < VECTOR; v++) {
            int at = next - WIDTH + v, x = at % WIDTH;
            float centre = rows[WIDTH + v];
            float west = x == 0 ? centre : rows[WIDTH + v - 1];
            float east = x == WIDTH - 1 ? centre : rows[WIDTH + v + 1];
            if (at >= 0)
                out[at] = 0.5f * centre + 0.125f * (rows[v] + rows[2 * WIDTH + v] + west + east);
        }
    }
}
