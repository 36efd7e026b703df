kernel void step_up(global int *restrict x, int n) {
    for (int i = 0; i < n; i++)
        x[i] += STEP;
}
