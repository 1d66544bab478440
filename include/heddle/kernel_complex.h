/* Complex numbers for portable kernels. Include it in place of <heddle/kernel_language.h>; devices get this
 * same text wherever a kernel's source names one of the two types.
 *
 *     HEDDLE_KERNEL(rotate, (__global complex_double *z, double angle), {
 *         size_t i = get_global_id(0);
 *         z[i] = complex_mul(z[i], complex_exp(COMPLEX(complex_double, 0, angle)));
 *     })
 *
 * complex_float and complex_double have the members `re` and `im`, and are laid out as C's and Fortran's
 * complex types. OpenCL C has no operators for them, so all arithmetic is by functions that take either. */
#ifndef HEDDLE_KERNEL_COMPLEX_H
#define HEDDLE_KERNEL_COMPLEX_H

// clang-format off
#if defined(__CUDACC_RTC__)
#define HEDDLE_COMPLEX_TYPE(real)                                 \
    struct complex_##real {                                       \
        real re, im;                                              \
        complex_##real() = default;                               \
        constexpr complex_##real(real x, real y) : re(x), im(y) {} \
    };
#define HEDDLE_COMPLEX_FUNCTION(name, real) complex_##name
#define COMPLEX(type, re, im) type(re, im)
#elif defined(__OPENCL_VERSION__)
#define HEDDLE_COMPLEX_TYPE(real) typedef struct { real re, im; } complex_##real;
#define HEDDLE_COMPLEX_FUNCTION(name, real) __attribute__((overloadable)) complex_##name
#define COMPLEX(type, re, im) ((type){re, im})
#elif defined(__cplusplus)
#include <heddle/kernel_language.h>
#define HEDDLE_COMPLEX_TYPE(real) using complex_##real = heddle_complex_##real;
#define HEDDLE_COMPLEX_FUNCTION(name, real) complex_##name
#define COMPLEX(type, x, y) (type{decltype(type::re)(x), decltype(type::im)(y)})
#define HEDDLE_COMPLEX_NAMESPACE
#else
#include <heddle/kernel_language.h>
#define HEDDLE_COMPLEX_TYPE(real) typedef struct heddle_complex_##real complex_##real;
#define HEDDLE_COMPLEX_FUNCTION(name, real) heddle_complex_##name##_##real
#define COMPLEX(type, re, im) ((type){re, im})

#define HEDDLE_COMPLEX_CALL(name, first, ...)                                                      \
    _Generic((first), complex_float: heddle_complex_##name##_float,                                \
             complex_double: heddle_complex_##name##_double)(__VA_ARGS__)
#define complex_add(a, b) HEDDLE_COMPLEX_CALL(add, a, a, b)
#define complex_sub(a, b) HEDDLE_COMPLEX_CALL(sub, a, a, b)
#define complex_mul(a, b) HEDDLE_COMPLEX_CALL(mul, a, a, b)
#define complex_div(a, b) HEDDLE_COMPLEX_CALL(div, a, a, b)
#define complex_scale(z, factor) HEDDLE_COMPLEX_CALL(scale, z, z, factor)
#define complex_conj(z) HEDDLE_COMPLEX_CALL(conj, z, z)
#define complex_norm(z) HEDDLE_COMPLEX_CALL(norm, z, z)
#define complex_abs(z) HEDDLE_COMPLEX_CALL(abs, z, z)
#define complex_arg(z) HEDDLE_COMPLEX_CALL(arg, z, z)
#define complex_exp(z) HEDDLE_COMPLEX_CALL(exp, z, z)
#define complex_log(z) HEDDLE_COMPLEX_CALL(log, z, z)
#define complex_sqrt(z) HEDDLE_COMPLEX_CALL(sqrt, z, z)
#endif

/* Division scales by the divisor's larger part, and the root halves before it adds, so that neither overflows
 * where its result does not. */
#define HEDDLE_COMPLEX_OF(real, type)                                                                 \
    HEDDLE_COMPLEX_TYPE(real)                                                                         \
    static inline type HEDDLE_COMPLEX_FUNCTION(add, real)(type a, type b)                             \
    { return COMPLEX(type, a.re + b.re, a.im + b.im); }                                               \
    static inline type HEDDLE_COMPLEX_FUNCTION(sub, real)(type a, type b)                             \
    { return COMPLEX(type, a.re - b.re, a.im - b.im); }                                               \
    static inline type HEDDLE_COMPLEX_FUNCTION(mul, real)(type a, type b)                             \
    { return COMPLEX(type, a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re); }                   \
    static inline type HEDDLE_COMPLEX_FUNCTION(div, real)(type a, type b)                             \
    {                                                                                                 \
        real larger = fmax(fabs(b.re), fabs(b.im)), c = b.re / larger, d = b.im / larger;             \
        real norm = c * c + d * d;                                                                    \
        c /= norm, d /= norm;                                                                         \
        return COMPLEX(type, (a.re * c + a.im * d) / larger, (a.im * c - a.re * d) / larger);         \
    }                                                                                                 \
    static inline type HEDDLE_COMPLEX_FUNCTION(scale, real)(type z, real factor)                      \
    { return COMPLEX(type, z.re * factor, z.im * factor); }                                           \
    static inline type HEDDLE_COMPLEX_FUNCTION(conj, real)(type z) { return COMPLEX(type, z.re, -z.im); } \
    static inline real HEDDLE_COMPLEX_FUNCTION(norm, real)(type z) { return z.re * z.re + z.im * z.im; }  \
    static inline real HEDDLE_COMPLEX_FUNCTION(abs, real)(type z) { return hypot(z.re, z.im); }       \
    static inline real HEDDLE_COMPLEX_FUNCTION(arg, real)(type z) { return atan2(z.im, z.re); }       \
    static inline type HEDDLE_COMPLEX_FUNCTION(exp, real)(type z)                                     \
    {                                                                                                 \
        real length = exp(z.re);                                                                      \
        return COMPLEX(type, length * cos(z.im), z.im == 0 ? z.im : length * sin(z.im));              \
    }                                                                                                 \
    static inline type HEDDLE_COMPLEX_FUNCTION(log, real)(type z)                                     \
    { return COMPLEX(type, log(hypot(z.re, z.im)), atan2(z.im, z.re)); }                              \
    static inline type HEDDLE_COMPLEX_FUNCTION(sqrt, real)(type z)                                    \
    {                                                                                                 \
        real larger = sqrt(fabs(z.re) / 2 + hypot(z.re / 2, z.im / 2));                               \
        real smaller = larger == 0 ? larger : fabs(z.im) / (2 * larger);                              \
        return COMPLEX(type, z.re < 0 ? smaller : larger, copysign(z.re < 0 ? larger : smaller, z.im)); \
    }
// clang-format on

#ifdef HEDDLE_COMPLEX_NAMESPACE
namespace heddle::kernels
{
#endif
HEDDLE_COMPLEX_OF(float, complex_float)
#if !defined(__OPENCL_VERSION__) || defined(cl_khr_fp64)
HEDDLE_COMPLEX_OF(double, complex_double)
#endif
#ifdef HEDDLE_COMPLEX_NAMESPACE
}
#endif

#endif
