// Three kernels in a row, of which the last is slow. <script>alert("this stays text")</script>
#pragma OPENCL EXTENSION cl_intel_channels : enable

channel int raw __attribute__((depth(16)));
channel int squared __attribute__((depth(64)));

__kernel void produce(__global int *out, int n)
{
    for (int i = 0; i < n; i++)
        write_channel_intel(raw, i);
}

__kernel void square(__global int *out, int n)
{
    for (int i = 0; i < n; i++) {
        int value = read_channel_intel(raw);
        write_channel_intel(squared, value * value);
    }
}

__kernel void consume(__global int *out, int n)
{
    float mean = 1.0f;
    for (int i = 0; i < n; i++)
        mean = (mean + read_channel_intel(squared)) / 3.0f;
    out[0] = mean;
}
