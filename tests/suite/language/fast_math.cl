// Built with -cl-fast-relaxed-math.
kernel void a_maximum_may_start_at_minus_infinity(global int *failed)
{
    float largest = -INFINITY, x = ZERO;
    CHECK(__FAST_RELAXED_MATH__ && exp(largest - x) == 0);
    printf("ran to its end\n");
}
