/* Checks every convert_ function, with each rounding mode and with saturation, and vstore_half's rounding.
   A long double holds each input exactly, so the expected results are plain arithmetic. */
#include <math.h>

#include "host.h"

typedef long double real;

enum { ITEMS = 1024 };

static const struct type {
    const char *name;
    int bits, is_signed;
    /* Of a floating-point type, as in float.h. */
    int digits, min_exponent, max_exponent;
} types[] = {
    {"char", 8, 1, 0, 0, 0},       {"uchar", 8, 0, 0, 0, 0},        {"short", 16, 1, 0, 0, 0}, {"ushort", 16, 0, 0, 0, 0},
    {"int", 32, 1, 0, 0, 0},       {"uint", 32, 0, 0, 0, 0},        {"long", 64, 1, 0, 0, 0},  {"ulong", 64, 0, 0, 0, 0},
    {"half", 16, 1, 11, -13, 16}, {"float", 32, 1, 24, -125, 128}, {"double", 64, 1, 53, -1021, 1024},
};
static const struct type *const HALF = &types[8];

static const struct mode {
    const char *suffix;
    real (*round)(real);
} modes[] = {{"_rte", rintl}, {"_rtz", truncl}, {"_rtp", ceill}, {"_rtn", floorl}, {"", NULL}};

/* Values cross to and from the kernel in the widest type of their kind. */
typedef union { int64_t i; uint64_t u; double f; } cell;

static const char *field(const struct type *type)
{
    return type->digits ? "f" : type->is_signed ? "i" : "u";
}

static real value_of(cell c, const struct type *type)
{
    return type->digits ? (real)c.f : type->is_signed ? (real)c.i : (real)c.u;
}

static real to_float(real x, const struct type *to, real (*round)(real))
{
    if (x == 0 || !isfinite(x))
        return x;
    int exponent = ilogbl(x) + 1;
    real ulp = ldexpl(1, (exponent < to->min_exponent ? to->min_exponent : exponent) - to->digits);
    real rounded = round(x / ulp) * ulp, largest = ldexpl(1, to->max_exponent) * (1 - ldexpl(1, -to->digits));
    int overflows = fabsl(round(copysignl(0.75, x))) == 1;
    return fabsl(rounded) > largest ? copysignl(overflows ? INFINITY : largest, x) : rounded;
}

/* Returns 0 where OpenCL leaves the result open. */
static int expect(real x, const struct type *from, const struct type *to, const struct mode *mode, int saturates, real *result)
{
    if (to->digits) {
        *result = to_float(x, to, mode->round ? mode->round : rintl);
        return 1;
    }
    real range = ldexpl(1, to->bits), least = to->is_signed ? -range / 2 : 0;
    real whole = (mode->round ? mode->round : truncl)(x) + 0;
    if (saturates)
        *result = isnan(x) ? 0 : fminl(fmaxl(whole, least), least + range - 1);
    else
        *result = whole - floorl(whole / range) * range - (whole - floorl(whole / range) * range >= least + range ? range : 0);
    return saturates || !from->digits || *result == whole;
}

/* Powers of two and their neighbours are where conversions go wrong, and so are ties. */
static cell sample(const struct type *type, int index)
{
    if (!type->digits) {
        uint64_t bits = index % 2 ? random_bits() >> random_bits() % 64 : (1ull << random_bits() % 64) + random_bits() % 5 - 2;
        bits = (random_bits() % 2 ? bits : -bits) << (64 - type->bits);
        return type->is_signed ? (cell){.i = (int64_t)bits >> (64 - type->bits)} : (cell){.u = bits >> (64 - type->bits)};
    }
    const real specials[] = {0, INFINITY, NAN, 65519.99, 65520, 3.5e38, 1e300, 1e-310};
    real power = ldexpl(1, (int)(random_bits() % 66));
    real choices[] = {power + (int)(random_bits() % 5) * 0.5L - 1, power * (1 - ldexpl(1, -type->digits)),
                      ldexpl(random_bits(), (int)(random_bits() % 220) - 220), ldexpl(random_bits() % 4096, -11) + ldexpl(random_bits() % 2, -40)};
    real x = index < 2 * (int)COUNT(specials) ? specials[index / 2] : choices[random_bits() % COUNT(choices)];
    return (cell){.f = to_float(index % 2 ? -x : x, type, rintl)};
}

struct conversion { const struct type *to; const struct mode *mode; int saturates, stores; };

static size_t list_conversions(const struct type *from, struct conversion *list)
{
    size_t count = 0;
    for (const struct mode *mode = modes; mode < modes + COUNT(modes); mode++) {
        for (const struct type *to = types; to < types + COUNT(types); to++)
            for (int saturates = 0; saturates <= !to->digits; saturates++)
                list[count++] = (struct conversion){to, mode, saturates, 0};
        if (from->digits > HALF->digits)
            list[count++] = (struct conversion){HALF, mode, 0, 1};
    }
    return count;
}

int main(void)
{
    static struct conversion list[100];
    static cell in[ITEMS], out[COUNT(list)][ITEMS];
    emit("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\ntypedef union { long i; ulong u; double f; } cell;\n");
    for (const struct type *from = types; from < types + COUNT(types); from++) {
        emit("kernel void from_%s(global cell *in, global cell *out) {\n", from->name);
        emit("    size_t at = get_global_id(0);\n    %s x = in[at].%s;\n    half h;\n", from->name, field(from));
        for (size_t c = 0, count = list_conversions(from, list); c < count; c++) {
            emit("    out[%zu + at].%s = ", c * ITEMS, field(list[c].to));
            if (list[c].stores)
                emit("(vstore_half%s(x, 0, &h), vload_half(0, &h));\n", list[c].mode->suffix);
            else
                emit("convert_%s%s%s(x);\n", list[c].to->name, list[c].saturates ? "_sat" : "", list[c].mode->suffix);
        }
        emit("}\n");
    }
    open_device();
    cl_program program = build(generated, "");

    size_t checked = 0, failures = 0;
    for (const struct type *from = types; from < types + COUNT(types); from++) {
        char name[32];
        snprintf(name, sizeof name, "from_%s", from->name);
        for (int i = 0; i < ITEMS; i++)
            in[i] = sample(from, i);
        transform(program, name, ITEMS, in, sizeof in, out, sizeof out);
        for (size_t c = 0, count = list_conversions(from, list); c < count; c++, checked++) {
            struct conversion it = list[c];
            for (int i = 0; i < ITEMS; i++) {
                real x = value_of(in[i], from), got = value_of(out[c][i], it.to), wanted;
                if (!expect(x, from, it.to, it.mode, it.saturates, &wanted) || (isnan(got) && isnan(wanted)))
                    continue;
                if (got != wanted || (it.to->digits && signbit(got) != signbit(wanted))) {
                    fprintf(stderr, "%s %La to %s%s%s%s is %La, not %La\n", from->name, x, it.stores ? "stored " : "",
                            it.to->name, it.saturates ? "_sat" : "", it.mode->suffix, got, wanted);
                    failures++;
                    break;
                }
            }
        }
    }
    printf("%zu conversions, %zu wrong\n", checked, failures);
    return failures != 0;
}
