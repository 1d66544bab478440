/* A kernel's char is signed, as in OpenCL C. Where the C compiler's is not, as on Arm, this makes it so
 * inside HEDDLE_KERNEL() and HEDDLE_SOURCE(), and nowhere else. Include <heddle/kernel_language.h>. */
#ifndef HEDDLE_KERNEL_CHAR_H
#define HEDDLE_KERNEL_CHAR_H

#ifndef __cplusplus
#include <limits.h>

#if CHAR_MIN < 0
#define HEDDLE_KERNEL HEDDLE_DEFINE_KERNEL
#define HEDDLE_SOURCE HEDDLE_DEFINE_SOURCE
#define HEDDLE_CHAR_NOTE
#else
#pragma GCC system_header

/* Follows a native form's parameters, so that the library can refuse text that is outside those macros. */
#define HEDDLE_CHAR_NOTE " unsigned char"

/* The first form can also follow `unsigned`. */
#if !defined(__clang__) && __GNUC__ >= 10 && !defined(__STRICT_ANSI__)
#define HEDDLE_SIGNED_CHAR int [[gnu::mode(QI)]]
#else
#define HEDDLE_SIGNED_CHAR signed char
#endif

/* A macro does not expand within itself, which is how `char` can tell that it is inside HEDDLE_IN_KERNEL. The
 * ## keeps the text from being expanded before it gets there. */
#define HEDDLE_KERNEL(name, ...) HEDDLE_IN_KERNEL(HEDDLE_DEFINE_KERNEL, name, ##__VA_ARGS__)
#define HEDDLE_SOURCE(name, ...) HEDDLE_IN_KERNEL(HEDDLE_DEFINE_SOURCE, name, ##__VA_ARGS__)
#define HEDDLE_IN_KERNEL(define, name, ...) define(name, ##__VA_ARGS__)
#define HEDDLE_PLAIN_CHAR(...) ~, char
#define HEDDLE_SECOND(...) HEDDLE_SECOND_OF(__VA_ARGS__, ~)
#define HEDDLE_SECOND_OF(first, second, ...) second
#define char HEDDLE_SECOND(HEDDLE_IN_KERNEL(HEDDLE_PLAIN_CHAR, ~, ~), HEDDLE_SIGNED_CHAR)
#endif

#endif
#endif
