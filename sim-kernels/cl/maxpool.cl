// Max pooling of row-major planes. Launch it over at least (output width, output height), by exactly the planes.
//
// argmax says where each maximum is in its plane, as y * width + x. The first of equal values wins, a NaN beats every
// number, and padding never wins: a window that covers only padding gives -INFINITY and -1.
#ifndef UNITS
#define UNITS 4
#endif

__attribute__((num_compute_units(UNITS)))
__kernel void maxpool(__global const float *restrict input,
                      __global float *restrict output,
                      __global int *restrict argmax,
                      int height, int width, int window, int stride, int padding)
{
    int out_height = (height + 2 * padding - window) / stride + 1;
    int out_width = (width + 2 * padding - window) / stride + 1;
    int column = get_global_id(0), row = get_global_id(1), plane = get_global_id(2);
    if (column >= out_width || row >= out_height)
        return;

    int top = row * stride - padding, left = column * stride - padding;
    float best = -INFINITY;
    int best_at = -1;
    for (int y = max(top, 0); y < min(top + window, height); y++) {
        for (int x = max(left, 0); x < min(left + window, width); x++) {
            float value = input[(plane * height + y) * width + x];
            if (best_at < 0 || value > best || (isnan(value) && !isnan(best))) {
                best = value;
                best_at = y * width + x;
            }
        }
    }
    int at = (plane * out_height + row) * out_width + column;
    output[at] = best;
    argmax[at] = best_at;
}
