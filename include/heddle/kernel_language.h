/* Lets the program's own compiler (GCC or Clang) build kernels for CPU workers, from the text that devices
 * get. It defines OpenCL C's names, such as min and uint, so include it last.
 *
 * Inline, where the text cannot use the preprocessor or the program's own names:
 *
 *     HEDDLE_SOURCE(maths, static double square(double x) { return x * x; })
 *     HEDDLE_KERNEL(norm, (__global const double *x, long x_rows, __global double *sum), {
 *         for (long i = 0; i < x_rows; i++)
 *             *sum += square(x[i]);
 *     })
 *     static const heddle_kernel kernel = HEDDLE_KERNEL_OF(norm, .helpers = &maths, .launch = HEDDLE_SINGLE);
 *
 * In a file of plain OpenCL C:
 *
 *     #include "scale.cl"
 *     HEDDLE_EMBED(scale_source, "scale.cl")
 *     HEDDLE_NATIVE(scale, (__global float *x, float factor))
 *     static const heddle_kernel kernel = HEDDLE_KERNEL_OF(scale);
 *
 * In C++ the macros go outside any namespace, and that #include inside `namespace heddle::kernels`.
 */
#ifndef HEDDLE_KERNEL_LANGUAGE_H
#define HEDDLE_KERNEL_LANGUAGE_H

#include <heddle/kernel.h>

/* Defines the heddle_source `name` with the bytes of a file, which the assembler looks for in the working
 * directory and along the -I path. Link-time optimisation loses both, so give that C file -fno-lto. */
#define HEDDLE_EMBED(name, path)                                                           \
    __asm__(".pushsection .rodata\nheddle_text_" #name ": .incbin \"" path "\"\n.byte 0\n" \
            ".popsection");                                                                \
    extern const char heddle_text_##name[] __attribute__((visibility("hidden")));          \
    __attribute__((unused)) static const heddle_source name = {path, heddle_text_##name, 0, 0};

#define HEDDLE_TEXT(name, text) \
    __extension__ __attribute__((unused)) static const heddle_source name = {__FILE__, text, 0, __LINE__};

#ifdef __cplusplus
#include <heddle/kernel_overloads.hpp>
#else
#include <heddle/kernel_builtins.h>
#include <heddle/kernel_char.h>

/* HEDDLE_SOURCE() defines the heddle_source `name`, and compiles its text here. */
#define HEDDLE_DEFINE_SOURCE(name, ...) \
    __VA_ARGS__                         \
    HEDDLE_TEXT(name, #__VA_ARGS__)

/* HEDDLE_KERNEL() defines the function `name`, and name_source and name_native to describe it. */
#define HEDDLE_DEFINE_KERNEL(name, parameters, ...)                                                        \
    __kernel void name parameters __VA_ARGS__ HEDDLE_TEXT(name##_source,                                   \
                                                          "__kernel void " #name #parameters #__VA_ARGS__) \
        HEDDLE_LOOP(name, #parameters, HEDDLE_LIST parameters)

/* Defines the heddle_native name_native for an included kernel of up to 32 parameters. The compiler checks
 * them against its definition. */
#define HEDDLE_NATIVE(name, parameters) \
    __kernel void name parameters;      \
    HEDDLE_LOOP(name, #parameters, HEDDLE_LIST parameters)

/* The rest serves the macros above. */

#define HEDDLE_LIST(...) __VA_ARGS__

/* A parameter's declaration cannot be taken apart, but it can be made into the type of a function. */
#define HEDDLE_WHEN(type, place) void (*)(type) : *(type *)(place)
#define HEDDLE_WHEN_ANY(type, place) \
    HEDDLE_WHEN(type, place), HEDDLE_WHEN(type##2, place), HEDDLE_WHEN(type##4, place)
// clang-format off
#define HEDDLE_LOAD(n, parameter)                                                        \
    __extension__ __auto_type heddle_##n = _Generic((void (*)(parameter))0,              \
        HEDDLE_WHEN(heddle_c_char, heddle_end[-n]),                                      \
        HEDDLE_WHEN(heddle_signed_char, heddle_end[-n]), HEDDLE_WHEN(uchar, heddle_end[-n]), \
        HEDDLE_WHEN(short, heddle_end[-n]), HEDDLE_WHEN(ushort, heddle_end[-n]),         \
        HEDDLE_WHEN_ANY(int, heddle_end[-n]), HEDDLE_WHEN_ANY(uint, heddle_end[-n]),     \
        HEDDLE_WHEN_ANY(long, heddle_end[-n]), HEDDLE_WHEN_ANY(ulong, heddle_end[-n]),   \
        HEDDLE_WHEN_ANY(float, heddle_end[-n]), HEDDLE_WHEN_ANY(double, heddle_end[-n]), \
        HEDDLE_WHEN(struct heddle_complex_float, heddle_end[-n]),                        \
        HEDDLE_WHEN(struct heddle_complex_double, heddle_end[-n]),                       \
        default: heddle_pointer##n);
#define HEDDLE_APART(n, parameter) , __attribute__((unused)) void *restrict heddle_pointer##n
#define HEDDLE_ALIASED(n, parameter) , __attribute__((unused)) void *heddle_pointer##n
#define HEDDLE_POINTER(n, parameter) , *(void **)heddle_end[-n]
#define HEDDLE_PASS(n, parameter) , heddle_##n
#define HEDDLE_CALL(name, ...) HEDDLE_CALL_REST(name, __VA_ARGS__)
#define HEDDLE_CALL_REST(name, nothing, ...) name(__VA_ARGS__)

#define HEDDLE_ITEMS(name, function, pointers, ...)                                \
    static void function(void *const *heddle_end, const size_t heddle_range[3]     \
                         HEDDLE_EACH(pointers, __VA_ARGS__))                       \
    {                                                                              \
        HEDDLE_EACH(HEDDLE_LOAD, __VA_ARGS__)                                      \
        const size_t heddle_rows = heddle_range[0], heddle_cols = heddle_range[1]; \
        const size_t heddle_layers = heddle_range[2];                              \
        for (size_t heddle_k = 0; heddle_k < heddle_layers; heddle_k++)            \
            for (size_t heddle_j = 0; heddle_j < heddle_cols; heddle_j++) {        \
                heddle_item_j = heddle_j;                                          \
                heddle_item_k = heddle_k;                                          \
                HEDDLE_INDEPENDENT                                                 \
                for (size_t heddle_i = 0; heddle_i < heddle_rows; heddle_i++) {    \
                    heddle_item_i = heddle_i;                                      \
                    HEDDLE_CALL(name, HEDDLE_EACH(HEDDLE_PASS, __VA_ARGS__));      \
                }                                                                  \
            }                                                                      \
    }

/* A kernel's own `restrict` holds only within an item, so the loop has a version that says it of them all. */
#define HEDDLE_LOOP(name, text, ...)                                                 \
    HEDDLE_FAST HEDDLE_ITEMS(name, name##_items, HEDDLE_APART, __VA_ARGS__)          \
    HEDDLE_ITEMS(name, name##_aliased_items, HEDDLE_ALIASED, __VA_ARGS__)            \
    static void name##_loop(void *const *heddle_first, const size_t heddle_range[3], \
                            const size_t heddle_group[3], bool heddle_aliased)       \
    {                                                                                \
        void *const *heddle_end = heddle_first + HEDDLE_COUNT(__VA_ARGS__);          \
        heddle_item_begin(heddle_range, heddle_group);                               \
        (heddle_aliased ? name##_aliased_items : name##_items)(                      \
            heddle_end, heddle_range HEDDLE_EACH(HEDDLE_POINTER, __VA_ARGS__));      \
    }                                                                                \
    __attribute__((unused)) static const heddle_native name##_native = {name##_loop, text HEDDLE_CHAR_NOTE};

/* Applies m(n, parameter) to each, where n counts down to 1. */
#define HEDDLE_EACH(m, ...) HEDDLE_EACH_OF(HEDDLE_COUNT(__VA_ARGS__), m, __VA_ARGS__)
#define HEDDLE_COUNT(...) HEDDLE_33RD(__VA_ARGS__, 32, 31, 30, 29, 28, 27, 26, 25, 24, 23, 22, 21, 20, 19, \
    18, 17, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)
#define HEDDLE_33RD(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, y, z, \
    A, B, C, D, E, F, count, ...) count
#define HEDDLE_EACH_OF(count, m, ...) HEDDLE_EACH_PASTE(count, m, __VA_ARGS__)
#define HEDDLE_EACH_PASTE(count, m, ...) HEDDLE_EACH_##count(m, __VA_ARGS__)
#define HEDDLE_EACH_1(m, p) m(1, p)
#define HEDDLE_EACH_2(m, p, ...) m(2, p) HEDDLE_EACH_1(m, __VA_ARGS__)
#define HEDDLE_EACH_3(m, p, ...) m(3, p) HEDDLE_EACH_2(m, __VA_ARGS__)
#define HEDDLE_EACH_4(m, p, ...) m(4, p) HEDDLE_EACH_3(m, __VA_ARGS__)
#define HEDDLE_EACH_5(m, p, ...) m(5, p) HEDDLE_EACH_4(m, __VA_ARGS__)
#define HEDDLE_EACH_6(m, p, ...) m(6, p) HEDDLE_EACH_5(m, __VA_ARGS__)
#define HEDDLE_EACH_7(m, p, ...) m(7, p) HEDDLE_EACH_6(m, __VA_ARGS__)
#define HEDDLE_EACH_8(m, p, ...) m(8, p) HEDDLE_EACH_7(m, __VA_ARGS__)
#define HEDDLE_EACH_9(m, p, ...) m(9, p) HEDDLE_EACH_8(m, __VA_ARGS__)
#define HEDDLE_EACH_10(m, p, ...) m(10, p) HEDDLE_EACH_9(m, __VA_ARGS__)
#define HEDDLE_EACH_11(m, p, ...) m(11, p) HEDDLE_EACH_10(m, __VA_ARGS__)
#define HEDDLE_EACH_12(m, p, ...) m(12, p) HEDDLE_EACH_11(m, __VA_ARGS__)
#define HEDDLE_EACH_13(m, p, ...) m(13, p) HEDDLE_EACH_12(m, __VA_ARGS__)
#define HEDDLE_EACH_14(m, p, ...) m(14, p) HEDDLE_EACH_13(m, __VA_ARGS__)
#define HEDDLE_EACH_15(m, p, ...) m(15, p) HEDDLE_EACH_14(m, __VA_ARGS__)
#define HEDDLE_EACH_16(m, p, ...) m(16, p) HEDDLE_EACH_15(m, __VA_ARGS__)
#define HEDDLE_EACH_17(m, p, ...) m(17, p) HEDDLE_EACH_16(m, __VA_ARGS__)
#define HEDDLE_EACH_18(m, p, ...) m(18, p) HEDDLE_EACH_17(m, __VA_ARGS__)
#define HEDDLE_EACH_19(m, p, ...) m(19, p) HEDDLE_EACH_18(m, __VA_ARGS__)
#define HEDDLE_EACH_20(m, p, ...) m(20, p) HEDDLE_EACH_19(m, __VA_ARGS__)
#define HEDDLE_EACH_21(m, p, ...) m(21, p) HEDDLE_EACH_20(m, __VA_ARGS__)
#define HEDDLE_EACH_22(m, p, ...) m(22, p) HEDDLE_EACH_21(m, __VA_ARGS__)
#define HEDDLE_EACH_23(m, p, ...) m(23, p) HEDDLE_EACH_22(m, __VA_ARGS__)
#define HEDDLE_EACH_24(m, p, ...) m(24, p) HEDDLE_EACH_23(m, __VA_ARGS__)
#define HEDDLE_EACH_25(m, p, ...) m(25, p) HEDDLE_EACH_24(m, __VA_ARGS__)
#define HEDDLE_EACH_26(m, p, ...) m(26, p) HEDDLE_EACH_25(m, __VA_ARGS__)
#define HEDDLE_EACH_27(m, p, ...) m(27, p) HEDDLE_EACH_26(m, __VA_ARGS__)
#define HEDDLE_EACH_28(m, p, ...) m(28, p) HEDDLE_EACH_27(m, __VA_ARGS__)
#define HEDDLE_EACH_29(m, p, ...) m(29, p) HEDDLE_EACH_28(m, __VA_ARGS__)
#define HEDDLE_EACH_30(m, p, ...) m(30, p) HEDDLE_EACH_29(m, __VA_ARGS__)
#define HEDDLE_EACH_31(m, p, ...) m(31, p) HEDDLE_EACH_30(m, __VA_ARGS__)
#define HEDDLE_EACH_32(m, p, ...) m(32, p) HEDDLE_EACH_31(m, __VA_ARGS__)
// clang-format on

#endif
#endif
