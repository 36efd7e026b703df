// Built with -cl-denorms-are-zero.
kernel void results_are_flushed_and_copies_are_not(global int *failed)
{
    volatile global float *numbers = (global float *)failed + 2;
    numbers[0] = as_float(64 + ZERO);
    numbers[1] = numbers[0] * -2;
    CHECK(as_int(numbers[0]) == 64 && as_int(numbers[1]) == INT_MIN);
}
