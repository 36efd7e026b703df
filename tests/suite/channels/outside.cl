#pragma OPENCL EXTENSION cl_intel_channels : enable

channel int input __attribute__((io("port_in")));
channel int output __attribute__((io("port_out")));

__kernel void double_up(int n)
{
    for (int i = 0; i < n; i++)
        write_channel_intel(output, 2 * read_channel_intel(input));
}

channel int sent __attribute__((io("wire_out")));
channel int received __attribute__((io("wire_in")));

__kernel void transmit(int n, int base)
{
    for (int i = 0; i < n; i++)
        write_channel_intel(sent, base + i);
}

__kernel void receive(__global int *restrict out, int n)
{
    for (int i = 0; i < n;) {
        bool valid;
        int value = read_channel_nb_intel(received, &valid);
        if (valid)
            out[i++ > 0] = value;
    }
}

channel int notes;

__attribute__((max_global_work_dim(0), autorun))
__kernel void announce(void)
{
    printf("heard %d\n", read_channel_intel(notes));
}

__kernel void whisper(int note)
{
    write_channel_intel(notes, note);
}
