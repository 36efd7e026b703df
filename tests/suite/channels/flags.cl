// Kernels that wait on global memory. The driver's buffers start as 0, 1, 2, ...
#pragma OPENCL EXTENSION cl_intel_channels : enable
#define FLAG volatile __global int *restrict

__kernel void await(FLAG flag, __global int *restrict out)
{
    while (*flag == 0) {} // awaits the flag
    *out = *flag;
}

__kernel void raise(FLAG flag, int n)
{
    uint x = n;
    for (int i = 0; i < n; i++)
        x = x * 3 + 1;
    *flag = x | 1;
}

__kernel void ping(FLAG asked, FLAG answered, int n)
{
    for (int round = 1; round <= n; round++) {
        *asked = round;
        while (*answered != round) {}
    }
}

// Counts its tries, so it is never parked.
__kernel void pong(__global int *asked, __global int *answered, __global int *tries, int n)
{
    int count = 0;
    for (int round = 1; round <= n; round++) {
        while (atomic_add(asked, 0) < round)
            count++;
        atomic_xchg(answered, round);
    }
    *tries = count;
}

__kernel void await_or_give_up(FLAG flag, __global int *restrict out, int patience)
{
    int tries = 0;
    while (tries < patience && !*flag)
        tries++;
    *out = tries < patience;
}

__kernel void fill_ring(FLAG ring, FLAG head, FLAG tail, int n)
{
    for (int i = 0; i < n; i++) {
        while (i - *tail >= 4) {}
        ring[i % 4] = i;
        *head = i + 1;
    }
}

// One loop that both waits and works, as FPGA designs prefer.
__kernel void drain_ring(FLAG ring, FLAG head, FLAG tail, __global int *restrict sum, int n)
{
    for (int i = 0; i < n;) {
        if (*head > i) {
            *sum += ring[i % 4];
            *tail = ++i;
        }
    }
}

__kernel void await_any(FLAG boxes, int n, int wanted)
{
    for (bool found = false; !found;)
        for (int box = 0; box < n; box++)
            found |= boxes[box] == wanted;
}

channel int requests, replies;

__kernel void serve(FLAG stop)
{
    bool done = false;
    while (!done) {
        bool valid;
        int request = read_channel_nb_intel(requests, &valid);
        if (valid)
            write_channel_intel(replies, request * request);
        if (*stop)
            done = true;
    }
}

__kernel void ask(__global int *restrict out, int request)
{
    write_channel_intel(requests, request);
    mem_fence(CLK_CHANNEL_MEM_FENCE);
    *out = read_channel_intel(replies);
}

__kernel void run_free(__global int *beats)
{
    for (;;)
        *beats += 1; // runs free
}

__kernel void stuck(__global uint *out, uint x)
{
    while (x != 1)
        x = x * x * 2; // never ends
    *out = x;
}

// None of these waits for another kernel, though each rereads one word in a loop.
#define UNITS __attribute__((num_compute_units(2))) __kernel void

UNITS bounded(FLAG ends, __global int *restrict out)
{
    for (int i = 0; i < ends[1]; i++)
        out[i] = i;
}

UNITS settling(FLAG values, __global int *restrict in)
{
    for (bool changed = true; changed;) {
        changed = false;
        for (int i = 0; i < in[2]; i++)
            if (values[i] > 0) {
                values[i] -= 1;
                changed = true;
            }
    }
}

UNITS chasing(FLAG next, __global int *restrict out)
{
    int at = 1;
    while (next[at] != at)
        at = next[at];
    out[0] = at - 1;
}

UNITS searching(FLAG found, __global int *restrict in)
{
    for (int i = get_global_id(0); i < 4 && !*found; i++)
        if (in[i] == 3)
            *found = 1;
}

UNITS updating(FLAG sum, __global int *restrict in)
{
    int old;
    do
        old = *sum;
    while (atomic_cmpxchg(sum, old, old + in[1]) != old);
}

UNITS locking(FLAG lock, __global int *restrict sum)
{
    while (atomic_xchg(lock, 1)) {}
    *sum += get_global_id(0);
    atomic_xchg(lock, 0);
}

UNITS stealing(FLAG next, __global int *restrict out)
{
    for (int i; (i = atomic_inc(next)) < 4;)
        out[i] = i;
}
