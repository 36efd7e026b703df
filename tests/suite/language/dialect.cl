// The FPGA dialect, and what the vendor's compiler allows beyond OpenCL C.
#pragma OPENCL EXTENSION cl_intel_channels : enable
#pragma OPENCL EXTENSION cl_intel_arbitrary_precision_integers : enable
#include "ihc_apint.h"

#if !defined AOCLSIM || INTELFPGA_CL < 170 || !defined ALTERA_CL || !defined AOCL_BOARD_p385a_sch_ax115
#error a predefined macro is missing
#endif

typedef struct { float3 position; bool last; } packet;

#define LANES 3
channel packet lanes[LANES][2] __attribute__((depth(2 * LANES))), returned;

void send(channel packet to, int value)
{
    write_channel_intel(to, (packet){(float3)value, value == 5});
}

packet receive(channel packet from[2], int index)
{
    return read_channel_altera(from[index]);
}

__attribute__((task)) kernel void producer(global int *failed)
{
    #pragma unroll
    for (int i = 0; i < 2 * LANES; i++)
        send(lanes[i / 2][i % 2], i);
    mem_fence(CLK_CHANNEL_MEM_FENCE);
    packet reply = read_channel_intel(returned);
    CHECK(reply.position.z == 15 && reply.last);
}

__attribute__((max_global_work_dim(0))) kernel void consumer(global int *failed)
{
    packet total = {};
    #pragma loop_coalesce
    for (int lane = 0; lane < LANES; lane++)
        for (int half_lane = 0; half_lane < 2; half_lane++) {
            packet item = receive(lanes[lane], half_lane);
            total.position += __fpga_reg(item.position);
            total.last = item.last;
        }
    write_channel_altera(returned, __fpga_reg(total));
}

typedef channel uint link;
link requests[2], replies[2] __attribute__((depth(1)));

__attribute__((autorun, max_global_work_dim(0), num_compute_units(2))) kernel void server()
{
    const int id = get_compute_id(0);
    while (1)
        write_channel_intel(replies[id], read_channel_intel(requests[id]) + id + 1);
}

kernel void client(global int *failed)
{
    bool valid = true;
    uint reply = read_channel_nb_intel(replies[1], &valid);
    CHECK(!valid);
    while (!write_channel_nb_intel(requests[1], 40)) {}
    do reply = read_channel_nb_intel(replies[1], &valid); while (!valid);
    CHECK(reply == 42);
}

kernel void pipe_writer(global int *failed, write_only pipe int __attribute__((depth(4))) out)
{
    for (int i = 0; i < 20; i++)
        while (write_pipe(out, &i) != 0) {}
}

kernel void pipe_reader(global int *failed, __attribute__((blocking, depth(4))) read_only pipe int in)
{
    for (int i = 0; i < 20; i++)
        CHECK(read_pipe(in, failed + 2) == 0 && failed[2] == i);
}

kernel void narrow_and_wide_integers(global int *failed)
{
    int9_t small = 255 + ZERO;
    ap_uint<20> medium = 0xfffff + ZERO;
    typedef int five_bits __attribute__((__ap_int(5)));
    five_bits tiny = 15 + ZERO;
    unsigned __attribute__((__ap_int(200))) huge = 1 + ZERO;
    CHECK(++small == -256 && ++medium == 0 && ++tiny == -16);
    CHECK((huge << 150) / (huge << 148) == 4 && huge << 199 << 1 == 0);
    struct { char tag; ap_uint<130> value; } pairs[2] = {}, copy;
    pairs[1 + ZERO].value = huge << 129;
    copy = pairs[1];
    CHECK(copy.value >> 129 == 1);
}

int reverse_in_group(int value)
{
    local int values[4], unused;
    constant int last[] = {3};
    values[get_local_id(0)] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    return values[last[0] - get_local_id(0)];
}

__attribute__((reqd_work_group_size(4, 1, 1), num_simd_work_items(2), num_compute_units(2)))
kernel void laxities(global int *failed)
{
    int channel = get_local_id(0);
    #pragma unroll 1
    CHECK(reverse_in_group(channel) == 3 - channel);
    CHECK(aoclsim_lane() == channel % 2 && aoclsim_compute_unit() == get_group_id(0));
}

float sqrtf(float x) { return -x; }

kernel void c_names_stand_in_where_the_program_has_none(global int *failed)
{
    CHECK(ceilf(1.5 + ZERO) == 2 && powf(2, 3 + ZERO) == 8 && sqrtf(4) == -4);
}

#define twice(x) twice(2 * (x))
int (twice)(int x) { return x; }

kernel void pragmas_keep_the_meaning(global int *failed)
{
    int __attribute__((register)) sums[2] = {0, 0};
    if (ZERO)
        #pragma ivdep array(sums) safelen(LANES + 1)
        for (int i = 0; i < 4; i++) sums[0]++;
    else
        _Pragma("ii 2") _Pragma("unroll LANES") for (int i = 0; i < 4; i++) sums[1] += twice(i);
    CHECK(sums[0] == 0 && sums[1] == 12);
}


kernel void calls_may_mix_their_types(global int *failed)
{
    float half_way = 0.5f + ZERO;
    CHECK(pow(2, 28 + ZERO) == 1 << 28 && sqrt(9 + ZERO) == -sqrtf(3) && pow(half_way, 2.0) == 0.25);
    CHECK(max(half_way, 0.0) == 0.5 && max(get_global_id(0), 7) == 7 && max((int2)(1, 9), 4).y == 9);
}

kernel void local_variables_of_inner_blocks(global int *failed)
{
    switch (1 + ZERO) {
    case 0:;
        local int kept[2];
    case 1:
        kept[ZERO] = 5;
        {
            int kept = 7;
            CHECK(kept == 7);
        }
        for (int kept = 0; kept < 2; kept++)
            CHECK(kept < 2);
        {
            local short kept[3];
            kept[0] = 9;
            CHECK(sizeof kept == 6);
        }
        struct { int kept; } holder = {kept[0]};
        CHECK(holder.kept == 5 && sizeof kept == 8);
    }
}

#include <limits.h>
constant int first_row[] = {1, 2}, second_row[] = {3, INT_MAX};
constant int *constant rows[] = {first_row, second_row};
constant sampler_t nearest = CLK_NORMALIZED_COORDS_FALSE | CLK_FILTER_NEAREST;

kernel void program_scope_tables_and_samplers(global int *failed)
{
    sampler_t copy = nearest;
    CHECK(rows[1 + ZERO][1] == 0x7fffffff);
}
