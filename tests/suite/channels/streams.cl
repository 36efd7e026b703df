#pragma OPENCL EXTENSION cl_intel_channels : enable

channel int numbers __attribute__((depth(4)));

__kernel void produce(int n)
{
    for (int i = 0; i < n; i++)
        write_channel_intel(numbers, 3 * i); // produce writes
}

__kernel void consume(__global int *restrict out, int n)
{
    int sum = 0;
    for (int i = 0; i < n; i++)
        sum += read_channel_intel(numbers); // consume reads
    *out = sum;
}

channel int slowly __attribute__((depth(8)));

__kernel void hurry(int n)
{
    for (int i = 0; i < n; i++)
        write_channel_intel(slowly, i);
}

__kernel void dawdle(__global int *restrict out, int n)
{
    int sum = 0;
    #pragma ii 10
    for (int i = 0; i < n; i++)
        sum += read_channel_intel(slowly);
    *out = sum;
}

channel int ping, pong;

__kernel void left(void)
{
    write_channel_intel(ping, read_channel_intel(pong)); // left waits
}

__kernel void right(void)
{
    write_channel_intel(pong, read_channel_intel(ping)); // right waits
}

// The body is sent before the header that the receiver wants first, so its channel must hold all of it.
#ifndef DEPTH
#define DEPTH 64
#endif
channel int body __attribute__((depth(DEPTH)));
channel int header;

__kernel void send_packet(int n)
{
    for (int i = 0; i < n; i++)
        write_channel_intel(body, i); // body is sent
    mem_fence(CLK_CHANNEL_MEM_FENCE);
    write_channel_intel(header, n);
}

__kernel void receive_packet(__global int *restrict out)
{
    int n = read_channel_intel(header), sum = 0; // header is awaited
    for (int i = 0; i < n; i++)
        sum += read_channel_intel(body);
    *out = sum;
}

channel int ids;

__kernel void send_ids(void)
{
    write_channel_intel(ids, get_global_id(0) * 10);
}

__kernel void store_ids(__global int *restrict out)
{
    out[get_global_id(0)] = read_channel_intel(ids);
}

typedef struct { int value; char4 tag; } Token;
channel Token stages[4];

__attribute__((max_global_work_dim(0), autorun, num_compute_units(3)))
__kernel void relay(void)
{
    int stage = get_compute_id(0);
    Token token = read_channel_intel(stages[stage]); // relay waits
    token.value = token.value * 10 + stage + token.tag.w;
    write_channel_intel(stages[stage + 1], token);
}

__kernel void ask(__global int *restrict out, int asked, int answered)
{
    for (int i = 0; i < answered; i++) {
        if (i < asked)
            write_channel_intel(stages[0], (Token){i, (char4)(1)});
        out[i] = read_channel_intel(stages[3]).value;
    }
}

channel int lanes[2] __attribute__((depth(4)));

__kernel void pick(int lane)
{
    write_channel_intel(lanes[lane], 1); // lane is picked
}

channel int early, late;

// One value is ready at once, and the other only after a load and a division.
__kernel void send_pairs(__global const int *restrict in, int n)
{
    for (int i = 0; i < n; i++) {
        write_channel_intel(early, i);
        write_channel_intel(late, in[i] / (i + 1));
    }
}

__kernel void add_pairs(__global int *restrict out, int n)
{
    int sum = 0;
    for (int i = 0; i < n; i++)
        sum += read_channel_intel(early) + read_channel_intel(late);
    *out = sum;
}
