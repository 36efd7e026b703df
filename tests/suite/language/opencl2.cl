// The parts of OpenCL C 2.0 that -cl-std=CL2.0 gives.

void fill(int *to, int count, int value)
{
    for (int *end = to + count; to < end; to++)
        *to = value;
}

__attribute__((reqd_work_group_size(2, 2, 1))) kernel void generic_pointers(global int *failed)
{
    local int shared[4];
    int own[4];
    size_t id = get_local_linear_id();
    fill(own, 4, id);
    fill(shared + id, 1, 10 + id);
    fill(failed + 4 + get_global_linear_id(), 1, 20);
    work_group_barrier(CLK_LOCAL_MEM_FENCE);
    int *either = id % 2 ? (int *)own : (int *)shared;
    CHECK(either[3] == (id % 2 ? id : 13) && failed[4 + get_global_id(1) * 4 + get_global_id(0)] == 20);
    CHECK(to_local((int *)shared) == shared && !to_global((int *)own) && ctz(8 + ZERO) == 3);
    float whole;
    CHECK(modf(2.5f + ZERO, &whole) == 0.5f && whole == 2 && vload2(1, (int *)shared).y == 13);
}

kernel void atomics(global int *failed)
{
    global atomic_int *counter = (global atomic_int *)(failed + 2);
    atomic_store(counter, 5);
    CHECK(atomic_fetch_add_explicit(counter, 2, memory_order_relaxed, memory_scope_device) == 5);
    int expected = 0;
    CHECK(!atomic_compare_exchange_strong(counter, &expected, 1) && expected == 7);
    CHECK(atomic_compare_exchange_strong(counter, &expected, -1) && atomic_fetch_min(counter, 0) == -1);
    CHECK(atomic_load(counter) == -1);
}
