/* Kernels that between them use the whole subset. Most write one column of results for each item. */

#define SPAN 64
#define PUT(value) (out[n++] = (value))
#define TOTAL(of) sum_##of

typedef unsigned int word;

typedef struct pair {
    int low, high;
} pair;

static __constant int primes[4] = {2, 3, 5, 7};

static word scramble(word x)
{
    x = (x ^ x >> 16) * 0x45d9f3bU;
    return x ^ x >> 13;
}

static pair ordered(int a, int b)
{
    pair new = {min(a, b), max(a, b)};
    return new;
}

static int sum_of(__global const int *restrict values, int count)
{
    int this = 0;
    while (count-- > 0)
        this += values[count];
    return this;
}

__kernel void integers(__global long *results, long results_ld, __global const int *in, char tiny, ushort small,
                       unsigned middle, long large, int4 offsets)
{
    size_t item = get_global_id(1);
    __global long *out = results + item * results_ld;
    int n = 0, a = in[item], b = in[(item + 1) % get_global_size(1)];
    uint u = scramble((word)a);
    long wide = a * 1000003L + large;
    ulong huge = (ulong)wide * 0x9e3779b97f4a7c15UL;
    PUT(tiny * 1L), PUT(small), PUT(middle), PUT(large);
    PUT(a / 7 + a % 7), PUT(u >> 3), PUT((long)(huge >> 1)), PUT((uchar)a + (short)u);
    PUT(abs(a)), PUT((long)abs(wide)), PUT(clamp(a, -100, 100));
    PUT(min(u, 1U << 31)), PUT(max(wide, 0L)), PUT((long)(min(huge, ULONG_MAX / 3)));
    PUT(clz(u >> (item % 32))), PUT((long)clz(huge >> (item % 64))), PUT(clz(a - a));
    PUT(popcount(a)), PUT((long)popcount(huge));
    PUT(mul_hi(a, INT_MAX)), PUT(mul_hi(u, u)), PUT(mul_hi(wide, LONG_MIN + 5)), PUT((long)mul_hi(huge, huge));
    PUT(as_int((float)a)), PUT(as_uint(as_float(0x3f800000U | (u >> 9)))), PUT((int)((float)a / 4));
    PUT(primes[item % 4]), PUT(ordered(a, b).high - ordered(a, b).low), PUT(sum_of(in, (int)item % 5));

    int4 v = VECTOR(int4, a, b, 3, -4) * 2 + offsets;
    v -= vload4(0, in + item % 3);
    uint2 bits = (VECTOR(uint2, u, 9U) << 2U ^ ~VECTOR(uint2, 1U, u)) & 0xffffffU;
    long2 halves = VECTOR(long2, wide, -wide) / 3L;
    ulong4 mixed = VECTOR(ulong4, huge, 1UL, 2UL, 3UL) % 7UL | 8UL;
    ELEMENT(v, 2) = 11;
    PUT(ELEMENT(v, 0)), PUT(ELEMENT(v, 1)), PUT(ELEMENT(v, 2)), PUT(ELEMENT(-v, 3));
    PUT(ELEMENT(bits, 0)), PUT(ELEMENT(bits, 1)), PUT((long)ELEMENT(mixed, 0));
    vstore2(halves, 0, out + n);
    vstore4(VECTOR(long4, wide, 1L, 2L, 3L) >> 1L, 0, out + n + 2);
}

#define REAL_FUNCTIONS(real, real2, real4, x, y)                                                             \
    PUT(sqrt(x)), PUT(rsqrt(x)), PUT(cbrt(x)), PUT(exp(x)), PUT(exp2(x)), PUT(expm1(x)), PUT(log(x));        \
    PUT(log2(x)), PUT(log10(x)), PUT(log1p(x)), PUT(sin(x)), PUT(cos(x)), PUT(tan(x)), PUT(asin(x));         \
    PUT(acos(x)), PUT(atan(x)), PUT(sinh(x)), PUT(cosh(x)), PUT(tanh(x)), PUT(erf(x)), PUT(erfc(x));         \
    PUT(fabs(y)), PUT(floor(y)), PUT(ceil(y)), PUT(trunc(y)), PUT(round(y)), PUT(rint(y));                   \
    PUT(pow(x, y)), PUT(atan2(y, x)), PUT(hypot(x, y)), PUT(fmod(y, (real)1.5f)), PUT(fmin(x, y));           \
    PUT(fmax(x, y)), PUT(copysign(x, y)), PUT(ldexp(x, 3)), PUT(fma(x, y, x)), PUT(mad(x, y, x));            \
    PUT(min(x, y)), PUT(max(x, y)), PUT(clamp(y, -x, x)), PUT(x / (y - 9));                                  \
    PUT(isnan(x * NAN) && isinf(x * INFINITY) && isfinite(x) ? x : -x);                                      \
    PUT(dot(VECTOR(real2, x, y), VECTOR(real2, y, y) * x));                                                  \
    PUT(dot(VECTOR(real4, x, y, x, y) / (real)2, (real)1 - VECTOR(real4, y, x, x, y)))

__kernel void floats(__global float *results, long results_ld, float scale, float2 shift)
{
    size_t item = get_global_id(1);
    __global float *out = results + item * results_ld;
    int n = 0;
    float x = (float)(item + 1) * scale, y = (float)item / 8 + ELEMENT(shift, 1);
    REAL_FUNCTIONS(float, float2, float4, x, y);
    PUT(M_PI_F), PUT(FLT_EPSILON * 8388608), PUT(log(FLT_MAX) + log(FLT_MIN));
}

__kernel void doubles(__global double *results, long results_ld, double scale, double4 shift)
{
    size_t item = get_global_id(1);
    __global double *out = results + item * results_ld;
    int n = 0;
    double x = (double)(item + 1) * scale, y = (double)item / 8 + ELEMENT(shift, 3);
    REAL_FUNCTIONS(double, double2, double4, x, y);
    PUT(M_PI), PUT(DBL_EPSILON * 4503599627370496), PUT(log(DBL_MAX) + log(DBL_MIN));
    PUT(as_double(as_long(x) + 1) > x && as_ulong(x) >> 63 == 0);
}

#define ALL_ATOMICS(prefix, type, cells, value)                                             \
    prefix##_add(cells, value), prefix##_sub(cells + 1, value), prefix##_inc(cells + 2);    \
    prefix##_dec(cells + 3), prefix##_min(cells + 4, value), prefix##_max(cells + 5, value); \
    prefix##_and(cells + 6, value | ~(type)0xff0), prefix##_or(cells + 7, value);           \
    prefix##_xor(cells + 8, value);                                                         \
    prefix##_add(cells + 10, prefix##_xchg(cells + 9, (type)5));                            \
    prefix##_add(cells + 12, (type)(prefix##_cmpxchg(cells + 11, (type)1000, (type)7) == 1000))

__kernel void atomics(__global const int *in, __global int *signeds, __global uint *unsigneds,
                      __global float *sum)
{
    int value = in[get_global_id(0)];
    ALL_ATOMICS(atomic, int, signeds, value);
    ALL_ATOMICS(atomic, uint, unsigneds, (uint)value);
    atomic_add_float(sum, (float)(value % 64));
}

__kernel void wide_atomics(__global const int *in, __global long *signeds, __global ulong *unsigneds,
                           __global double *sum)
{
    long value = in[get_global_id(0)] * 100000007L;
    ALL_ATOMICS(atom, long, signeds, value);
    ALL_ATOMICS(atom, ulong, unsigneds, (ulong)value);
    atomic_add_double(sum, (double)in[get_global_id(0)]);
}

/* Adds, so that an item which ran twice shows. */
__kernel void places(__global long *x, long x_ld, long x_plane, size_t x_first_row, int x_first_col,
                     uint x_first_layer, long x_rows, long x_cols, long x_layers)
{
    size_t i = get_global_id(0), j = get_global_id(1), k = get_global_id(2);
    bool sized = (long)get_global_size(0) == x_rows && (long)get_global_size(1) == x_cols &&
                 (long)get_global_size(2) == x_layers;
    x[i + j * x_ld + k * x_plane] +=
        sized ? (long)(1 + x_first_row + i + ((x_first_col + j) << 20) + ((x_first_layer + k) << 40)) : -1;
}

__kernel void total(__global const int *in, int in_rows, __global int *sum)
{
    *sum += TOTAL(of)(in, in_rows);
}

/* In groups of 4 by 2. */
__kernel void group_ids(__global int *x, int x_rows, int x_cols, int x_ld)
{
    int i = (int)get_global_id(0), j = (int)get_global_id(1);
    if (i < x_rows && j < x_cols)
        x[i + j * x_ld] = (int)(get_local_id(0) + 10 * get_local_id(1) + 100 * get_group_id(0) +
                                1000 * get_group_id(1) + 10000 * get_num_groups(0) +
                                100000 * get_local_size(1) + 1000000 * get_global_size(0));
}

static void fold(__local int *values, uint item)
{
    for (uint step = SPAN / 2; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (item < step)
            values[item] += values[item + step];
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
}

/* Each item gets its group's sum, the count of its odd values, and the value of the item opposite. */
__kernel void shared(__global int *out, __global const int *in, __local uchar *odd, __local long *mirror)
{
    __local int sums[SPAN], odd_count;
    uint item = (uint)get_local_id(0);
    sums[item] = in[get_global_id(0)];
    odd[item] = sums[item] & 1;
    mirror[SPAN - 1 - item] = sums[item];
    if (item == 0)
        odd_count = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&odd_count, (int)odd[SPAN - 1 - item]);
    fold(sums, item);
    out[get_global_id(0)] = sums[0] + 3 * odd_count + 5 * (int)mirror[item];
}

/* Gives the sub-group's shape, since that is the device's to choose, and then what it computed. */
__kernel void votes(__global int *results, long results_ld, __global const int *in)
{
    __global int *out = results + get_global_id(0) * results_ld;
    int n = 0, value = in[get_global_id(0)];
    PUT((int)get_sub_group_size()), PUT((int)get_sub_group_local_id());
    PUT(get_sub_group_id() < get_num_sub_groups());
    PUT(sub_group_all(value % 29 != 0) != 0), PUT(sub_group_any(value % 29 == 0) != 0);
    PUT(sub_group_broadcast(value, get_sub_group_size() - 1)), PUT(sub_group_reduce_add(value));
    PUT((int)sub_group_reduce_add((float)(value % 64)));
}

__kernel void shuffles(__global int *results, long results_ld, __global const int *in)
{
    __global int *out = results + get_global_id(0) * results_ld;
    int n = 0, value = in[get_global_id(0)];
    uint size = get_sub_group_size(), place = get_sub_group_local_id();
    PUT((int)size), PUT((int)place);
    PUT(sub_group_shuffle(value, size - 1 - place)), PUT((int)sub_group_shuffle_xor((float)value, 1U));
}
