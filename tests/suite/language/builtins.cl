// Built-in functions other than the mathematical ones and the conversions.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable

#define V(type, ...) ((type)(__VA_ARGS__) + (type)ZERO)
#define SAME(a, b) CHECK(all((a) == (b)))

kernel void integers(global int *failed)
{
    CHECK(abs(V(int, INT_MIN)) == 0x80000000u && abs_diff(V(int, INT_MIN), INT_MAX) == UINT_MAX);
    SAME(add_sat(V(char2, 100, -100), (char2)(100, -100)), (char2)(127, -128));
    SAME(sub_sat(V(ushort3, 1, 5, 9), (ushort3)5), (ushort3)(0, 0, 4));
    CHECK(hadd(V(uint, UINT_MAX), UINT_MAX - 1) == UINT_MAX - 1 && rhadd(V(int, -3), 0) == -1);
    SAME(clamp(V(int4, -9, 0, 3, 9), -1, 4), (int4)(-1, 0, 3, 4));
    SAME(min(V(uint2, 1, UINT_MAX), 7u), (uint2)(1, 7));
    SAME(clz(V(ushort2, 0, 1)), (ushort2)(16, 15));
    CHECK(popcount(V(long, -2)) == 63 && rotate(V(int, 0x80000001), 33) == 3);
    CHECK(mul_hi(V(ulong, ULONG_MAX), ULONG_MAX) == ULONG_MAX - 1 && mad_hi(V(long, -1), 1L, 5L) == 4);
    SAME(mad_sat(V(long2, LONG_MAX, LONG_MAX), (long2)(2, -2), (long2)0), (long2)(LONG_MAX, LONG_MIN));
    CHECK(mad_sat(V(ulong, ULONG_MAX), 2UL, 0UL) == ULONG_MAX && mad24(V(int, -3), 5, 1) == -14);
    SAME(upsample(V(char2, -1, 1), (uchar2)0x80), (short2)(-128, 0x180));
}

kernel void common(global int *failed)
{
    SAME(mix(V(float2, 0, 2), (float2)4, 0.25f), (float2)(1, 2.5f));
    SAME(step(1.0, V(double3, 0, 1, 2)), (double3)(0, 1, 1));
    SAME(smoothstep(0.0f, 2.0f, V(float4, -1, 1, 0.5f, 3)), (float4)(0, 0.5f, 0.15625f, 1));
    SAME(sign(V(float4, -7, 0, NAN, 3)), (float4)(-1, 0, 0, 1));
    SAME(fmax(V(float2, NAN, 1), 0.5f), (float2)(0.5f, 1));
    CHECK(maxmag(V(float, -3), 2.0f) == -3 && minmag(V(float, -3), 3.0f) == -3 && isnan(nan((uint)ZERO)));
    CHECK(fma(V(float, 0x1.000002p0f), 0x1.000002p0f, -0x1.000004p0f) == 0x1p-46f);
    SAME(nextafter(V(float4, 0, 1, -1, INFINITY), (float4)(-1, 2, 0, 0)), (float4)(-0x1p-149f, 0x1.000002p0f, -0x1.fffffep-1f, FLT_MAX));
    CHECK(nextafter(V(half, 1), (half)0) == 0x1.ffcp-1f && fabs(native_exp(V(float, 1)) - M_E_F) < 1e-6f);
    int sign;
    CHECK(fabs(lgamma_r(V(float, -0.5f), &sign) - 1.2655121f) < 1e-5f && sign == -1);
}

kernel void geometry(global int *failed)
{
    CHECK(dot(V(float3, 1, 2, 3), (float3)(4, 5, 6)) == 32 && distance(V(double2, 4, 6), (double2)(1, 2)) == 5);
    SAME(cross(V(float4, 1, 0, 0, 7), (float4)(0, 1, 0, 7)), (float4)(0, 0, 1, 0));
    SAME(normalize(V(float2, 0, -1e30f)), (float2)(0, -1));
    SAME(normalize(V(float3, INFINITY, 5, 0)), (float3)(1, 0, 0));
    SAME(normalize(V(float2, 0, 0)), (float2)0);
}

kernel void relations(global int *failed)
{
    CHECK(isless(V(float, 1), 2.0f) == 1 && isnotequal(V(float, NAN), NAN) == 1 && !islessgreater(V(float, NAN), 1.0f));
    SAME(isnormal(V(double2, DBL_MIN / 2, 1)), (long2)(0, -1));
    SAME(signbit(V(half2, -1, 1)), (short2)(-1, 0));
    CHECK(any(V(char3, 1, 1, -1)) == 1 && all(V(char3, -1, -1, 1)) == 0);
    SAME(select(V(float2, 1, 1), (float2)2, (uint2)(1, 0x80000000)), (float2)(1, 2));
    CHECK(select(V(int, 1), 2, 1) == 2 && bitselect(V(float, 1), -2.0f, -0.0f) == -1);
    SAME(shuffle(V(int4, 10, 11, 12, 13), V(uint2, 3, 5)), (int2)(13, 11));
    SAME(shuffle2(V(char2, 1, 2), (char2)(3, 4), V(uchar4, 3, 0, 6, 1)), (char4)(4, 1, 3, 2));
}

// A kernel may have the name of a function of the C library, even of one that its own code calls.
kernel void tan(global int *failed)
{
    CHECK(fabs(native_tan(V(float, 0x1p30f)) + 0.7845f) < 1e-3f);
}

kernel void memset(global int *failed)
{
    int zeros[500] = {0};
    zeros[ZERO] = 1;
    CHECK(zeros[ZERO + 400] == 0);
}

constant short table[] = {0, 1, 2, 3, 4, 5, 6, 7};

kernel void vectors_in_memory(global int *failed)
{
    SAME(vload3(1 + ZERO, table + 1), (short3)(4, 5, 6));
    global int *out = failed + 9;
    vstore3(V(int3, 7, 8, 9), 1, out);
    CHECK(out[2] == 0 && out[3] == 7 && out[5] == 9 && out[6] == 0);
    global half *halves = (global half *)(failed + 32);
    vstorea_half3(V(float3, 1, 2, 3), 1, halves);
    SAME(vload_half4(1, halves), (float4)(1, 2, 3, 0));
    SAME(vload_half3(1, halves), (float3)(0, 1, 2));
}

__attribute__((reqd_work_group_size(3, 2, 1))) kernel void copies(global int *failed)
{
    local int3 tile[7];
    global int3 *data = (global int3 *)(failed + 16) + 32 * get_group_id(0);
    for (int i = get_local_id(1) * 3 + get_local_id(0); i < 7; i += 6)
        data[i] = i;
    barrier(CLK_GLOBAL_MEM_FENCE);
    prefetch(data, 7);
    event_t event = async_work_group_copy(tile, data, 7, 0);
    wait_group_events(1, &event);
    SAME(tile[6], (int3)6);
    event = async_work_group_strided_copy(data + 8, tile, 7, 3, 0);
    wait_group_events(1, &event);
    CHECK(data[8 + 3 * 5].z == 5 && data[9].x == 0);
}

__attribute__((reqd_work_group_size(5, 1, 1))) kernel void atomics(global int *failed)
{
    local long sum;
    local uint least;
    local float swapped;
    sum = 0, least = UINT_MAX, swapped = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    atom_add(&sum, 1L << 40);
    atomic_min(&least, get_local_id(0) + 3);
    barrier(CLK_LOCAL_MEM_FENCE);
    CHECK(sum == 5L << 40 && least == 3);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_global_id(0) == 0) {
        CHECK(atomic_xchg(&swapped, 2.5f) == 1 && swapped == 2.5f);
        CHECK(atomic_dec(failed + 2) == 0 && atomic_max(failed + 2, 4) == -1);
        CHECK(atomic_cmpxchg(failed + 2, 3, 9) == 4 && atomic_cmpxchg(failed + 2, 4, 9) == 4 && failed[2] == 9);
    }
}

__attribute__((reqd_work_group_size(2, 3, 1))) kernel void dimensions(global int *failed)
{
    CHECK(get_global_size(ZERO) == 4 && get_local_size(1 + ZERO) == 3 && get_work_dim() == 3);
    CHECK(get_global_size(3 + ZERO) == 1 && get_global_id(7) == 0 && get_num_groups(UINT_MAX) == 1);
}

__attribute__((reqd_work_group_size(16, 1, 1)))
kernel void work_items_may_each_set_a_component_of_one_vector(global int *failed)
{
    local int4 shared[4];
    local int3 pairs[16];
    int me = get_local_id(0);
    global int4 *whole = (global int4 *)failed + 1 + 4 * get_group_id(0);
    shared[me / 4][me % 4] = me * me * me + ZERO;
    whole[me / 4][me % 4] = me * me * me;
    pairs[me].z = 3;
    pairs[me].yx = (int2)(2, 1);
    int3 old = pairs[me];
    pairs[me].z = 9;
    old.x += me;
    pairs[me] = old;
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    CHECK(shared[me / 4][me % 4] == me * me * me && all(whole[me / 4] == shared[me / 4]));
    CHECK(all(pairs[me] == (int3)(1 + me, 2, 3)));
}
