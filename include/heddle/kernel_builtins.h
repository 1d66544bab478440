/* The types and built-in functions of the kernel language, in C. What C++ does otherwise is in
 * <heddle/kernel_overloads.hpp>. Include <heddle/kernel_language.h>. */
#ifndef HEDDLE_KERNEL_BUILTINS_H
#define HEDDLE_KERNEL_BUILTINS_H

#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#ifdef __cplusplus
#define HEDDLE_THREAD_LOCAL thread_local
namespace heddle::kernels
{
#else
#define HEDDLE_THREAD_LOCAL _Thread_local
#endif

/* For the loop over a kernel's items. */
// clang-format off
#ifdef __clang__
#define HEDDLE_FAST __attribute__((flatten, noinline))
#define HEDDLE_INDEPENDENT
#else
#define HEDDLE_FAST __attribute__((flatten, noinline, \
    optimize("tree-vectorize", "vect-cost-model=dynamic", "predictive-commoning")))
#define HEDDLE_INDEPENDENT _Pragma("GCC ivdep")
#endif
// clang-format on

#define __kernel __attribute__((unused)) static inline
#define __global
#define __local
#define __private
#define __constant const

typedef char heddle_c_char;
typedef signed char heddle_signed_char;
typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
#if LONG_MAX >> 62 != 1
#error "a kernel's long has 64 bits"
#endif

#ifndef M_PI
#define M_PI 3.14159265358979323846
#endif
#define M_PI_F 3.14159265358979323846f

/* Work items. No address of these escapes, so the compiler keeps them in registers and can vectorise. */

__attribute__((unused)) static HEDDLE_THREAD_LOCAL size_t heddle_item_i, heddle_item_j, heddle_item_k;
__attribute__((unused)) static HEDDLE_THREAD_LOCAL struct {
    size_t i, j, k;
} heddle_item_range, heddle_item_group;

#define heddle_item_begin(range, group)                                                                    \
    (heddle_item_range.i = (range)[0], heddle_item_range.j = (range)[1], heddle_item_range.k = (range)[2], \
     heddle_item_group.i = (group)[0], heddle_item_group.j = (group)[1], heddle_item_group.k = (group)[2])

#define HEDDLE_AXIS(axis, i, j, k) ((axis) == 0 ? (i) : (axis) == 1 ? (j) : (k))
#define get_global_id(axis) HEDDLE_AXIS(axis, heddle_item_i, heddle_item_j, heddle_item_k)
#define get_global_size(axis) HEDDLE_AXIS(axis, heddle_item_range.i, heddle_item_range.j, heddle_item_range.k)
#define get_local_size(axis) HEDDLE_AXIS(axis, heddle_item_group.i, heddle_item_group.j, heddle_item_group.k)
#define get_local_id(axis) (get_global_id(axis) % get_local_size(axis))
#define get_group_id(axis) (get_global_id(axis) / get_local_size(axis))
#define get_num_groups(axis) (get_global_size(axis) / get_local_size(axis))

/* CPU workers refuse a kernel that uses these. They are here so that the compiler checks its text. */

enum { CLK_LOCAL_MEM_FENCE = 1, CLK_GLOBAL_MEM_FENCE = 2 };
#define barrier(fences) ((void)(fences))
#define get_sub_group_size() 1U
#define get_sub_group_id() 0U
#define get_num_sub_groups() 1U
#define get_sub_group_local_id() 0U
#define sub_group_all(vote) ((vote) != 0)
#define sub_group_any(vote) ((vote) != 0)
#define sub_group_broadcast(value, from) ((void)(from), (value))
#define sub_group_shuffle(value, from) ((void)(from), (value))
#define sub_group_shuffle_xor(value, mask) ((void)(mask), (value))
#define sub_group_reduce_add(value) (value)

/* Short vectors. They need only their elements' alignment, as a program's arrays may have no more. */

#if defined(__VECTOR_TYPES_H__) && !defined(__cplusplus) /* CUDA's runtime API has structs of these names */
#define int2 heddle_int2
#define int4 heddle_int4
#define uint2 heddle_uint2
#define uint4 heddle_uint4
#define long2 heddle_long2
#define long4 heddle_long4
#define ulong2 heddle_ulong2
#define ulong4 heddle_ulong4
#define float2 heddle_float2
#define float4 heddle_float4
#define double2 heddle_double2
#define double4 heddle_double4
#endif

#define HEDDLE_VECTORS(type)                                                                               \
    typedef type type##2 __attribute__((vector_size(2 * sizeof(type)), aligned(sizeof(type)), may_alias)); \
    typedef type type##4 __attribute__((vector_size(4 * sizeof(type)), aligned(sizeof(type)), may_alias));
HEDDLE_VECTORS(int)
HEDDLE_VECTORS(uint)
HEDDLE_VECTORS(long)
HEDDLE_VECTORS(ulong)
HEDDLE_VECTORS(float)
HEDDLE_VECTORS(double)

/* <heddle/kernel_complex.h> gives these their names and functions. */
struct heddle_complex_float {
    float re, im;
};
struct heddle_complex_double {
    double re, im;
};

#define ELEMENT(vector, index) ((vector)[index])
#define vload2(index, from) HEDDLE_VECTOR_AT(2, (from) + 2 * (size_t)(index))
#define vload4(index, from) HEDDLE_VECTOR_AT(4, (from) + 4 * (size_t)(index))
#define vstore2(value, index, to) ((void)(vload2(index, to) = (value)))
#define vstore4(value, index, to) ((void)(vload4(index, to) = (value)))

#ifndef __cplusplus
#define VECTOR(type, ...) ((type){__VA_ARGS__})
// clang-format off
#define HEDDLE_VECTOR_AT(width, at)                                                                         \
    (*_Generic(+*(at), int: (int##width *)(at), uint: (uint##width *)(at), long: (long##width *)(at),       \
               ulong: (ulong##width *)(at), float: (float##width *)(at), double: (double##width *)(at)))
#define dot(a, b)                                                     \
    __extension__({                                                   \
        __auto_type heddle_terms = (a) * (b);                         \
        __typeof__(+heddle_terms[0]) heddle_sum = 0;                  \
        for (size_t heddle_n = 0; heddle_n < sizeof heddle_terms / sizeof heddle_sum; heddle_n++) \
            heddle_sum += heddle_terms[heddle_n];                     \
        heddle_sum;                                                   \
    })

/* Maths, in the precision of the first argument. Unlike <tgmath.h>, this leaves `I` and `complex` free. */

#define HEDDLE_REAL(name, x) _Generic((x), float: name##f, default: name)
// clang-format on
#define sqrt(x) HEDDLE_REAL(sqrt, x)(x)
#define cbrt(x) HEDDLE_REAL(cbrt, x)(x)
#define exp(x) HEDDLE_REAL(exp, x)(x)
#define exp2(x) HEDDLE_REAL(exp2, x)(x)
#define expm1(x) HEDDLE_REAL(expm1, x)(x)
#define log(x) HEDDLE_REAL(log, x)(x)
#define log2(x) HEDDLE_REAL(log2, x)(x)
#define log10(x) HEDDLE_REAL(log10, x)(x)
#define log1p(x) HEDDLE_REAL(log1p, x)(x)
#define sin(x) HEDDLE_REAL(sin, x)(x)
#define cos(x) HEDDLE_REAL(cos, x)(x)
#define tan(x) HEDDLE_REAL(tan, x)(x)
#define asin(x) HEDDLE_REAL(asin, x)(x)
#define acos(x) HEDDLE_REAL(acos, x)(x)
#define atan(x) HEDDLE_REAL(atan, x)(x)
#define sinh(x) HEDDLE_REAL(sinh, x)(x)
#define cosh(x) HEDDLE_REAL(cosh, x)(x)
#define tanh(x) HEDDLE_REAL(tanh, x)(x)
#define erf(x) HEDDLE_REAL(erf, x)(x)
#define erfc(x) HEDDLE_REAL(erfc, x)(x)
#define fabs(x) HEDDLE_REAL(fabs, x)(x)
#define floor(x) HEDDLE_REAL(floor, x)(x)
#define ceil(x) HEDDLE_REAL(ceil, x)(x)
#define trunc(x) HEDDLE_REAL(trunc, x)(x)
#define round(x) HEDDLE_REAL(round, x)(x)
#define rint(x) HEDDLE_REAL(rint, x)(x)
#define pow(x, y) HEDDLE_REAL(pow, x)(x, y)
#define atan2(x, y) HEDDLE_REAL(atan2, x)(x, y)
#define hypot(x, y) HEDDLE_REAL(hypot, x)(x, y)
#define fmod(x, y) HEDDLE_REAL(fmod, x)(x, y)
#define fmin(x, y) HEDDLE_REAL(fmin, x)(x, y)
#define fmax(x, y) HEDDLE_REAL(fmax, x)(x, y)
#define copysign(x, y) HEDDLE_REAL(copysign, x)(x, y)
#define ldexp(x, y) HEDDLE_REAL(ldexp, x)(x, y)
#define fma(x, y, z) HEDDLE_REAL(fma, x)(x, y, z)
#define rsqrt(x) (1 / sqrt(x))

#define HEDDLE_ORDERED(type)                             \
    static inline type heddle_min_##type(type a, type b) \
    {                                                    \
        return b < a ? b : a;                            \
    }                                                    \
    static inline type heddle_max_##type(type a, type b) \
    {                                                    \
        return a < b ? b : a;                            \
    }
HEDDLE_ORDERED(int)
HEDDLE_ORDERED(uint)
HEDDLE_ORDERED(long)
HEDDLE_ORDERED(ulong)
HEDDLE_ORDERED(float)
HEDDLE_ORDERED(double)

// clang-format off
#define HEDDLE_BY_TYPE(name, x)                                                                      \
    _Generic((x), int: name##_int, uint: name##_uint, long: name##_long, ulong: name##_ulong,        \
             float: name##_float, double: name##_double)
#undef min
#undef max
#define min(a, b) HEDDLE_BY_TYPE(heddle_min, (a) + (b))(a, b)
#define max(a, b) HEDDLE_BY_TYPE(heddle_max, (a) + (b))(a, b)
#define clamp(x, least, most) min(max(x, least), most)
#endif
#define mad(x, y, z) ((x) * (y) + (z))

/* Integers and bits */

static inline ulong heddle_magnitude(long x)
{
    return x < 0 ? -(ulong)x : (ulong)x;
}

static inline int heddle_leading_zeros(ulong x, int bits)
{
    return x << (64 - bits) ? __builtin_clzl(x << (64 - bits)) : bits;
}

#ifndef __cplusplus
#define abs(x) \
    _Generic(+(x), int: (uint)heddle_magnitude(x), long: heddle_magnitude(x), uint: (x), ulong: (x))
#define clz(x) heddle_leading_zeros((ulong)(x), 8 * (int)sizeof(x))
#define popcount(x) __builtin_popcountl((ulong)(x) << (64 - 8 * sizeof(x)))
#endif
#define mul_hi(a, b) \
    (__extension__(__typeof__((a) * (b)))((unsigned __int128)(a) * (unsigned __int128)(b) >> 8 * sizeof((a) * (b))))

#define HEDDLE_BIT_CAST(name, to, from)     \
    static inline to name(from value)       \
    {                                       \
        to same;                            \
        memcpy(&same, &value, sizeof same); \
        return same;                        \
    }
HEDDLE_BIT_CAST(heddle_bits_of_float, uint, float)
HEDDLE_BIT_CAST(heddle_bits_of_double, ulong, double)
HEDDLE_BIT_CAST(heddle_bits_of_integer, ulong, ulong)
HEDDLE_BIT_CAST(heddle_float_of_bits, float, uint)
HEDDLE_BIT_CAST(heddle_double_of_bits, double, ulong)
#ifndef __cplusplus
#define as_ulong(x) \
    ((ulong)_Generic((x), float: heddle_bits_of_float, double: heddle_bits_of_double, \
                     default: heddle_bits_of_integer)(x))
#endif
#define as_long(x) ((long)as_ulong(x))
#define as_uint(x) ((uint)as_ulong(x))
#define as_int(x) ((int)as_ulong(x))
#define as_float(x) heddle_float_of_bits(as_uint(x))
#define as_double(x) heddle_double_of_bits(as_ulong(x))

/* Atomics. Items of one task run in turn, but tasks with unordered access may overlap. */

#define HEDDLE_ATOMIC_UPDATE(name, type, update)                                                       \
    static inline type heddle_atomic_##name##_##type(volatile type *at, type by)                       \
    {                                                                                                  \
        type old, next;                                                                                \
        __atomic_load(at, &old, __ATOMIC_RELAXED);                                                     \
        do                                                                                             \
            next = (update);                                                                           \
        while (!__atomic_compare_exchange(at, &old, &next, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)); \
        return old;                                                                                    \
    }
#define HEDDLE_ATOMIC_ORDERED(type) \
    HEDDLE_ATOMIC_UPDATE(min, type, by < old ? by : old) HEDDLE_ATOMIC_UPDATE(max, type, old < by ? by : old)
HEDDLE_ATOMIC_ORDERED(int)
HEDDLE_ATOMIC_ORDERED(uint)
HEDDLE_ATOMIC_ORDERED(long)
HEDDLE_ATOMIC_ORDERED(ulong)
HEDDLE_ATOMIC_UPDATE(add, float, old + by)
HEDDLE_ATOMIC_UPDATE(add, double, old + by)
#define HEDDLE_BY_INTEGER(name, x) \
    _Generic((x), int: name##_int, uint: name##_uint, long: name##_long, ulong: name##_ulong)
// clang-format on
#define atomic_add(at, value) __atomic_fetch_add(at, value, __ATOMIC_RELAXED)
#define atomic_sub(at, value) __atomic_fetch_sub(at, value, __ATOMIC_RELAXED)
#define atomic_and(at, value) __atomic_fetch_and(at, value, __ATOMIC_RELAXED)
#define atomic_or(at, value) __atomic_fetch_or(at, value, __ATOMIC_RELAXED)
#define atomic_xor(at, value) __atomic_fetch_xor(at, value, __ATOMIC_RELAXED)
#define atomic_xchg(at, value) __atomic_exchange_n(at, value, __ATOMIC_RELAXED)
#define atomic_cmpxchg(at, expected, value) __sync_val_compare_and_swap(at, expected, value)
#define atomic_inc(at) atomic_add(at, 1)
#define atomic_dec(at) atomic_sub(at, 1)
#ifndef __cplusplus
#define atomic_min(at, value) HEDDLE_BY_INTEGER(heddle_atomic_min, *(at))(at, value)
#define atomic_max(at, value) HEDDLE_BY_INTEGER(heddle_atomic_max, *(at))(at, value)
#endif
#define atomic_add_float heddle_atomic_add_float
#define atomic_add_double heddle_atomic_add_double
#define atom_add atomic_add
#define atom_sub atomic_sub
#define atom_and atomic_and
#define atom_or atomic_or
#define atom_xor atomic_xor
#define atom_xchg atomic_xchg
#define atom_cmpxchg atomic_cmpxchg
#define atom_inc atomic_inc
#define atom_dec atomic_dec
#define atom_min atomic_min
#define atom_max atomic_max

#ifdef __cplusplus
}
#endif
#endif
