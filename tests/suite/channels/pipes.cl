__kernel void put(write_only pipe int __attribute__((blocking)) to, int n)
{
    for (int i = 0; i < n; i++)
        write_pipe(to, &i);
}

__kernel void take(read_only pipe int from, __global int *restrict out, int n)
{
    for (int i = 0; i < n; i++) {
        int value;
        while (read_pipe(from, &value) != 0) {}
        out[i] = value;
    }
}
