// Kernels for the register-level hosts of this folder. Each takes one pointer, unless it uses pipes or prints.
#pragma OPENCL EXTENSION cl_intel_channels : enable
#define TASK __attribute__((max_global_work_dim(0))) __kernel void
#define HOST __attribute__((intel_host_accessible, blocking))

channel uint words;
channel ulong16 lines __attribute__((depth(64)));

TASK bump(__global uint *counter) { *counter += 1; }

TASK spin(__global volatile uint *flag)
{
    flag[1] = 1;
    while (!flag[0]) {}
}

TASK wild(__global uint *data) { data[1ul << 32] = 1; }

TASK slow(__global uint *data)
{
    uint x = *data;
    for (uint i = 0; i < 1000000; i++) x = x * x + i;
    *data = x;
}

TASK produce(__global uint *data) { write_channel_intel(words, *data); }

TASK consume(__global uint *data) { *data = read_channel_intel(words); }

TASK greet(void)
{
    for (int i = 0; i < 5; i++) printf("%d\n", 100 + i);
}

TASK negate(read_only pipe int HOST down, write_only pipe int HOST up, int count)
{
    for (int i = 0; i < count; i++) {
        int x;
        read_pipe(down, &x);
        x = -x;
        write_pipe(up, &x);
    }
}

// Each could keep all of the board's banks busy.
#define LINES 16384

TASK pour(__global const ulong16 *from)
{
    for (int i = 0; i < LINES; i++) write_channel_intel(lines, from[i]);
}

TASK drain(__global ulong16 *to)
{
    for (int i = 0; i < LINES; i++) to[i] = read_channel_intel(lines);
}

// Touches a word in every 8 MiB of 8 GiB.
TASK stride(__global uint *data)
{
    for (ulong i = 0; i < 1024; i++) data[i << 21] = 1;
}

// Keeps its board until the host writes the flag, since a volatile bound of a count is not taken for a wait.
TASK dally(__global volatile uint *flag)
{
    flag[1] = 1;
    for (ulong i = 0; flag[0] * i == 0; i++) {}
}
