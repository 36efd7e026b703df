// A program's overloads join the built-in ones.
typedef struct { float re, im; } complex;

__attribute__((overloadable)) float fabs(complex z) { return hypot(z.re, z.im); }
__attribute__((overloadable)) int max(int a, int b, int c) { return max(a, max(b, c)); }

kernel void overloads_leave_the_built_in_functions_in_sight(global int *failed)
{
    CHECK(fabs((complex){3, 4 + ZERO}) == 5 && fabs(-2.0f + ZERO) == 2 && max(1, 7 + ZERO, 3) == 7);
}
