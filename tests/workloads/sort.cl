// Bitonic sorting network: each work-group sorts one run of keys.
#define RUN 512

__attribute__((reqd_work_group_size(RUN / 2, 1, 1)))
__kernel void sort(__global const uint *restrict in, __global uint *restrict out)
{
    __local uint keys[RUN];
    uint me = get_local_id(0), first = get_group_id(0) * RUN + me;
    keys[me] = in[first];
    keys[me + RUN / 2] = in[first + RUN / 2];

    for (uint size = 2; size <= RUN; size *= 2) {
        bool ascending = (me & (size / 2)) == 0;
        for (uint gap = size / 2; gap > 0; gap /= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            uint at = 2 * me - (me & (gap - 1));
            uint left = keys[at], right = keys[at + gap];
            if ((left > right) == ascending) {
                keys[at] = right;
                keys[at + gap] = left;
            }
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    out[first] = keys[me];
    out[first + RUN / 2] = keys[me + RUN / 2];
}
