/* Measures the error of each mathematical function against the C library's long double, on special values and on
   random ones of every magnitude, and fails where it exceeds the limit in section 7.4 of OpenCL 1.2.
   usage: accuracy float|double|half [SAMPLES] */
#define _GNU_SOURCE
#include <float.h>
#include <math.h>

#include "host.h"

typedef long double real;

static const real PI = M_PIl;

static real sinpi_exact(real x)
{
    real r = remainderl(x, 2);
    r = fabsl(r) > 0.5L ? copysignl(1, r) - r : r;
    return r == 0 ? copysignl(0, x) : sinl(PI * r);
}

static real cospi_exact(real x)
{
    return sinl(PI * (0.5L - fabsl(remainderl(x, 2))));
}

static real powr_exact(real x, real y)
{
    int undefined = x < 0 || isnan(x) || isnan(y) || ((x == 0 || isinf(x)) && y == 0) || (x == 1 && isinf(y));
    return undefined ? NAN : powl(fabsl(x), y);
}

static real rootn_exact(real x, int n)
{
    if (n == 0 || (x < 0 && n % 2 == 0))
        return NAN;
    real root = powl(fabsl(x), 1.0L / n);
    return n % 2 ? copysignl(root, x) : root;
}

static real frexp_exact(real x, int want_exponent)
{
    int exponent;
    real fraction = frexpl(x, &exponent);
    return !want_exponent ? fraction : isfinite(x) ? exponent : 0;
}

/* The low seven bits of the quotient, with its sign. */
static real quotient_exact(real x, real y)
{
    real low = fmodl(fabsl(x), 256 * fabsl(y));
    int bits = isnan(remainderl(x, y)) || isinf(y) ? 0 : (int)roundl((low - remainderl(low, fabsl(y))) / fabsl(y)) & 127;
    return bits == 0 ? 0 : signbit(x) == signbit(y) ? bits : -bits;
}

/* The call in OpenCL C, the limit in ulps, and the exact value. x and y are numbers, and n is an int. */
#define FUNCTIONS(F) \
    F(acos(x), 4, acosl(x)) F(acosh(x), 4, acoshl(x)) F(acospi(x), 5, acosl(x) / PI) \
    F(asin(x), 4, asinl(x)) F(asinh(x), 4, asinhl(x)) F(asinpi(x), 5, asinl(x) / PI) \
    F(atan(x), 5, atanl(x)) F(atanh(x), 5, atanhl(x)) F(atanpi(x), 5, atanl(x) / PI) \
    F(atan2(x, y), 6, atan2l(x, y)) F(atan2pi(x, y), 6, atan2l(x, y) / PI) \
    F(cos(x), 4, cosl(x)) F(cosh(x), 4, coshl(x)) F(cospi(x), 4, cospi_exact(x)) \
    F(sin(x), 4, sinl(x)) F(sinh(x), 4, sinhl(x)) F(sinpi(x), 4, sinpi_exact(x)) \
    F(tan(x), 5, tanl(x)) F(tanh(x), 5, tanhl(x)) F(tanpi(x), 6, sinpi_exact(x) / cospi_exact(x)) \
    F(exp(x), 3, expl(x)) F(exp2(x), 3, exp2l(x)) F(exp10(x), 3, exp10l(x)) F(expm1(x), 3, expm1l(x)) \
    F(log(x), 3, logl(x)) F(log2(x), 3, log2l(x)) F(log10(x), 3, log10l(x)) F(log1p(x), 2, log1pl(x)) \
    F(erf(x), 16, erfl(x)) F(erfc(x), 16, erfcl(x)) F(tgamma(x), 16, tgammal(x)) \
    F(pow(x, y), 16, powl(x, y)) F(pown(x, n), 16, powl(x, n)) F(powr(x, y), 16, powr_exact(x, y)) \
    F(cbrt(x), 2, cbrtl(x)) F(rootn(x, n), 16, rootn_exact(x, n)) F(hypot(x, y), 4, hypotl(x, y)) \
    F(sqrt(x), 0.5, sqrtl(x)) F(rsqrt(x), 2, 1 / sqrtl(x)) F(x / y, 0.5, x / y) \
    F(fmod(x, y), 0, fmodl(x, y)) F(remainder(x, y), 0, remainderl(x, y)) \
    F(remquo(x, y, &i), 0, remainderl(x, y)) F((remquo(x, y, &i), i % 128), 0, quotient_exact(x, y)) \
    F(frexp(x, &i), 0, frexp_exact(x, 0)) F((frexp(x, &i), i), 0, frexp_exact(x, 1)) \
    F(logb(x), 0, logbl(x)) F(isfinite(x) && x != 0 ? ilogb(x) : 0, 0, isfinite(x) && x != 0 ? ilogbl(x) : 0) \
    F(ldexp(x, n), 0.5, ldexpl(x, n)) F(ldexp(x, 61 * n), 0.5, ldexpl(x, 61 * n)) \
    F(ceil(x), 0, ceill(x)) F(floor(x), 0, floorl(x)) F(trunc(x), 0, truncl(x)) \
    F(rint(x), 0, rintl(x)) F(round(x), 0, roundl(x)) F(fdim(x, y), 0.501, fdiml(x, y)) \
    F(modf(x, &t), 0, modfl(x, &y)) F((modf(x, &t), t), 0, truncl(x)) \
    F(fract(x, &t), 1, isinf(x) || x == 0 ? copysignl(0, x) : x - floorl(x)) F((fract(x, &t), t), 0, floorl(x)) \
    F(sincos(x, &t), 4, sinl(x)) F((sincos(x, &t), t), 4, cosl(x)) \
    F(degrees(x), 2, x * 180 / PI) F(radians(x), 2, x * PI / 180) \
    F(length((T2)(x, y)), 2.5, isnan(x) || isnan(y) ? NAN : hypotl(x, y))

#define REFERENCE(call, ulps, exact) if (function-- == 0) return exact;
static real reference(size_t function, real x, real y, int n)
{
    FUNCTIONS(REFERENCE)
    abort();
}

#define ENTRY(call, ulps, exact) {#call, ulps},
static const struct { const char *call; double ulps; } functions[] = {FUNCTIONS(ENTRY)};

static const struct format { const char *name; int digits, min_exponent, max_exponent; } formats[] = {
    {"half", 11, -13, 16}, {"float", FLT_MANT_DIG, FLT_MIN_EXP, FLT_MAX_EXP}, {"double", DBL_MANT_DIG, DBL_MIN_EXP, DBL_MAX_EXP},
};
static const struct format *format;

static real ulp_of(real x)
{
    int exponent = x == 0 ? format->min_exponent : ilogbl(x) + 1;
    return ldexpl(1, (exponent < format->min_exponent ? format->min_exponent : exponent) - format->digits);
}

static double representable(real x)
{
    real nearest = isfinite(x) ? rintl(x / ulp_of(x)) * ulp_of(x) : x;
    return fabsl(nearest) >= ldexpl(1, format->max_exponent) ? copysign(INFINITY, x) : nearest;
}

static double error_in_ulps(real got, real exact)
{
    if (isnan(got) || isnan(exact))
        return isnan(got) && isnan(exact) ? 0 : INFINITY;
    if (isinf(exact) || (isinf(got) && isinf(representable(exact))))
        return got == representable(exact) ? 0 : INFINITY;
    if (got == 0 && exact == 0)
        return signbit(got) == signbit(exact) ? 0 : INFINITY;
    return fabsl((isinf(got) ? copysignl(ldexpl(1, format->max_exponent), got) : got) - exact) / ulp_of(exact);
}

static double special(size_t index)
{
    real smallest = ulp_of(0), normal = ldexpl(1, format->min_exponent - 1);
    real largest = ldexpl(1, format->max_exponent) * (1 - ldexpl(1, -format->digits));
    const real values[16] = {0, INFINITY, NAN, 1, 0.5, 2, 3, 1.5, 2.5, 29 * PI / 2, smallest, normal - smallest, normal,
                             largest, 1 + ulp_of(1), 1 - ulp_of(0.5)};
    return representable(index & 1 ? -values[index / 2] : values[index / 2]);
}

/* A quarter of the values have any exponent; the others are where most functions are finite and interesting. */
static double random_value(void)
{
    int least = format->min_exponent - format->digits;
    int exponent = random_bits() % 4 ? (int)(random_bits() % 16) - 5 : least + (int)(random_bits() % (format->max_exponent - least));
    return representable(ldexpl((int64_t)random_bits(), exponent - 63));
}

int main(int argc, char **argv)
{
    for (size_t i = 0; argc > 1 && i < COUNT(formats); i++)
        format = strcmp(argv[1], formats[i].name) ? format : &formats[i];
    if (!format)
        return 2;
    enum { SPECIALS = 32 };
    size_t items = SPECIALS * SPECIALS + (argc > 2 ? strtoul(argv[2], NULL, 10) : 2048);
    double (*in)[3] = calloc(items, sizeof *in), *out = calloc(items, sizeof *out);
    for (size_t i = 0; i < items; i++) {
        in[i][0] = i < SPECIALS * SPECIALS ? special(i / SPECIALS) : random_value();
        in[i][1] = i < SPECIALS * SPECIALS ? special(i % SPECIALS) : random_value();
        in[i][2] = (int)(i % 32) - 16 + (i < SPECIALS * SPECIALS ? 0 : (int)(random_bits() % 49) - 24);
    }

    emit("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\ntypedef %s T;\ntypedef %s2 T2;\n", format->name, format->name);
    for (size_t f = 0; f < COUNT(functions); f++)
        emit("kernel void f%zu(global double *in, global double *out) {\n    size_t at = get_global_id(0);\n"
             "    T x = in[3 * at], y = in[3 * at + 1], t;\n    int n = in[3 * at + 2], i;\n    out[at] = %s;\n}\n",
             f, functions[f].call);
    open_device();
    cl_program program = build(generated, "");

    int failures = 0;
    for (size_t f = 0; f < COUNT(functions); f++) {
        char name[16];
        snprintf(name, sizeof name, "f%zu", f);
        transform(program, name, items, in, items * sizeof *in, out, items * sizeof *out);
        size_t worst = 0;
        double worst_error = 0;
        for (size_t i = 0; i < items; i++) {
            double error = error_in_ulps(out[i], reference(f, in[i][0], in[i][1], in[i][2]));
            if (error > worst_error)
                worst = i, worst_error = error;
        }
        printf("%-36s %6.2f ulp of %g\n", functions[f].call, worst_error, functions[f].ulps);
        if (worst_error > functions[f].ulps) {
            double *at = in[worst];
            fprintf(stderr, "%s %s is %a, not %La, for x = %a, y = %a, n = %g\n", format->name, functions[f].call,
                    out[worst], reference(f, at[0], at[1], at[2]), at[0], at[1], at[2]);
            failures++;
        }
    }
    return failures != 0;
}
