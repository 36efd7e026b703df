// A SIDE x SIDE systolic array that multiplies 8-bit matrices, one tile of the product at a time.
//
// Rows of A enter from the left and columns of B from the top. In every cycle each processing element multiplies the
// pair that reaches it, adds that to its sum, and hands the pair on to its neighbours.
#pragma OPENCL EXTENSION cl_intel_channels : enable

#define SIDE 16

typedef struct {
    char value;
    // Marks the end of a dot product.
    bool last;
} Operand;

// A feeder serves all its rows in one cycle, while the far rows lag behind the near ones: these channels take that up.
channel Operand left_edge[SIDE] __attribute__((depth(128)));
channel char top_edge[SIDE] __attribute__((depth(128)));
channel Operand rightwards[SIDE][SIDE - 1] __attribute__((depth(2)));
channel char downwards[SIDE - 1][SIDE] __attribute__((depth(2)));
channel int sums[SIDE][SIDE] __attribute__((depth(8)));

// `a` holds, for each tile and each step along the inner dimension, one element of each of the tile's rows.
__attribute__((max_global_work_dim(0)))
__kernel void feed_a(__global const char *restrict a, int steps, int inner)
{
    for (int step = 0, k = 0; step < steps; step++) {
        bool last = k == inner - 1;
        k = last ? 0 : k + 1;
        #pragma unroll
        for (int row = 0; row < SIDE; row++)
            write_channel_intel(left_edge[row], (Operand){a[step * SIDE + row], last});
    }
}

// `b` likewise holds one element of each of the tile's columns.
__attribute__((max_global_work_dim(0)))
__kernel void feed_b(__global const char *restrict b, int steps)
{
    for (int step = 0; step < steps; step++) {
        #pragma unroll
        for (int column = 0; column < SIDE; column++)
            write_channel_intel(top_edge[column], b[step * SIDE + column]);
    }
}

__attribute__((max_global_work_dim(0), autorun, num_compute_units(SIDE, SIDE)))
__kernel void element(void)
{
    const int row = get_compute_id(0), column = get_compute_id(1);
    int sum = 0;
    while (true) {
        Operand a = column == 0 ? read_channel_intel(left_edge[row]) : read_channel_intel(rightwards[row][column - 1]);
        char b = row == 0 ? read_channel_intel(top_edge[column]) : read_channel_intel(downwards[row - 1][column]);
        if (column < SIDE - 1)
            write_channel_intel(rightwards[row][column], a);
        if (row < SIDE - 1)
            write_channel_intel(downwards[row][column], b);
        sum += a.value * b;
        if (a.last) {
            write_channel_intel(sums[row][column], sum);
            sum = 0;
        }
    }
}

__attribute__((max_global_work_dim(0)))
__kernel void collect(__global int *restrict c, int tiles)
{
    for (int tile = 0; tile < tiles; tile++) {
        #pragma unroll
        for (int row = 0; row < SIDE; row++) {
            #pragma unroll
            for (int column = 0; column < SIDE; column++)
                c[(tile * SIDE + row) * SIDE + column] = read_channel_intel(sums[row][column]);
        }
    }
}
