// A batch of radix-2 Stockham transforms, one per work-group, in local memory.
#define POINTS 512
#define HALF (POINTS / 2)

__attribute__((reqd_work_group_size(HALF, 1, 1)))
__kernel void fft(__global const float2 *restrict in, __global float2 *restrict out)
{
    __local float real[POINTS], imaginary[POINTS];
    int me = get_local_id(0), first = get_group_id(0) * POINTS + me;
    float2 low = in[first], high = in[first + HALF];

    for (int span = 1; span < POINTS; span *= 2) {
        int k = me & (span - 1), to = 2 * me - k;
        float turn = -M_PI_F * k / span, c = cos(turn), s = sin(turn);
        float2 turned = (float2)(high.x * c - high.y * s, high.x * s + high.y * c);
        real[to] = low.x + turned.x;
        imaginary[to] = low.y + turned.y;
        real[to + span] = low.x - turned.x;
        imaginary[to + span] = low.y - turned.y;
        barrier(CLK_LOCAL_MEM_FENCE);
        low = (float2)(real[me], imaginary[me]);
        high = (float2)(real[me + HALF], imaginary[me + HALF]);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[first] = low;
    out[first + HALF] = high;
}
