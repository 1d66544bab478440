// The part of the kernel language that C picks by _Generic, as C++ overloads, and the loop over a kernel's
// items. Kernels are compiled in heddle::kernels, whose names hide the program's there, and so need no macros
// that would break std::min or std::sqrt. Include <heddle/kernel_language.h>.
#ifndef HEDDLE_KERNEL_OVERLOADS_HPP
#define HEDDLE_KERNEL_OVERLOADS_HPP

#include <heddle/kernel.h>
#include <heddle/kernel_builtins.h>

#include <string_view>
#include <tuple>
#include <type_traits>

#define restrict __restrict__
#define VECTOR(type, ...) (heddle_vector_of((type *)nullptr, __VA_ARGS__).value)
#define HEDDLE_VECTOR_AT(width, at) (*heddle_vector##width##_at(at))

namespace heddle::kernels
{

// clang-format off
// A vector is returned inside a larger struct, since returning one itself depends on the instruction set.
#define HEDDLE_VECTOR_FUNCTIONS(type, width, parameters, ...)                                         \
    struct heddle_##type##width##_holder { type##width value; char unused; };                         \
    inline heddle_##type##width##_holder heddle_vector_of parameters { return {type##width{__VA_ARGS__}, 0}; } \
    inline type##width *heddle_vector##width##_at(const type *at) { return (type##width *)at; }       \
    inline type dot(const type##width &a, const type##width &b)                                       \
    {                                                                                                 \
        type sum = 0;                                                                                 \
        for (int i = 0; i < (width); i++)                                                             \
            sum += a[i] * b[i];                                                                       \
        return sum;                                                                                   \
    }
#define HEDDLE_FUNCTIONS_OF(type)                                                                     \
    HEDDLE_VECTOR_FUNCTIONS(type, 2, (type##2 *, type a, type b), a, b)                               \
    HEDDLE_VECTOR_FUNCTIONS(type, 4, (type##4 *, type a, type b, type c, type d), a, b, c, d)
HEDDLE_FUNCTIONS_OF(int)
HEDDLE_FUNCTIONS_OF(uint)
HEDDLE_FUNCTIONS_OF(long)
HEDDLE_FUNCTIONS_OF(ulong)
HEDDLE_FUNCTIONS_OF(float)
HEDDLE_FUNCTIONS_OF(double)

// <math.h> has the other functions of reals.
template <class T> auto rsqrt(T x) { return 1 / sqrt(x); }
template <class A, class B> auto (min)(A a, B b) { decltype(a + b) x = a, y = b; return y < x ? y : x; }
template <class A, class B> auto (max)(A a, B b) { decltype(a + b) x = a, y = b; return x < y ? y : x; }
template <class T, class A, class B> auto clamp(T x, A least, B most) { return (min)((max)(x, least), most); }

template <class T> auto abs(T x)
{
    using magnitude = std::make_unsigned_t<decltype(+x)>;
    return magnitude(std::is_signed_v<decltype(+x)> ? heddle_magnitude(x) : x);
}
template <class T> int clz(T x) { return heddle_leading_zeros(ulong(x), 8 * int(sizeof x)); }
template <class T> int popcount(T x) { return __builtin_popcountl(ulong(x) << (64 - 8 * sizeof x)); }
template <class T> ulong as_ulong(T x) { return ulong(x); }
inline ulong as_ulong(float x) { return heddle_bits_of_float(x); }
inline ulong as_ulong(double x) { return heddle_bits_of_double(x); }

#define HEDDLE_ATOMICS_OF(type)                                                                       \
    inline type atomic_min(volatile type *at, type by) { return heddle_atomic_min_##type(at, by); }   \
    inline type atomic_max(volatile type *at, type by) { return heddle_atomic_max_##type(at, by); }
HEDDLE_ATOMICS_OF(int)
HEDDLE_ATOMICS_OF(uint)
HEDDLE_ATOMICS_OF(long)
HEDDLE_ATOMICS_OF(ulong)
// clang-format on

// Each file has its own variables for the current item, and so needs its own loops.
namespace
{

template <auto kernel> struct heddle_loop;
template <class... Parameter, void (*kernel)(Parameter...)> struct heddle_loop<kernel> {
    template <bool aliased, size_t... n>
    HEDDLE_FAST static void items(void *const *arguments, const size_t range[3], std::index_sequence<n...>)
    {
        std::tuple<Parameter...> values;
        (memcpy(&std::get<n>(values), arguments[n], sizeof(Parameter)), ...);
        const size_t rows = range[0], cols = range[1], layers = range[2];
        for (size_t k = 0; k < layers; k++)
            for (size_t j = 0; j < cols; j++) {
                heddle_item_j = j;
                heddle_item_k = k;
                if constexpr (aliased) {
                    for (size_t i = 0; i < rows; i++)
                        heddle_item_i = i, kernel(std::get<n>(values)...);
                } else {
                    HEDDLE_INDEPENDENT
                    for (size_t i = 0; i < rows; i++)
                        heddle_item_i = i, kernel(std::get<n>(values)...);
                }
            }
    }

    static void run(void *const *arguments, const size_t range[3], const size_t group[3], bool aliased)
    {
        heddle_item_begin(range, group);
        if (aliased)
            items<true>(arguments, range, std::index_sequence_for<Parameter...>());
        else
            items<false>(arguments, range, std::index_sequence_for<Parameter...>());
    }
};

} // namespace
} // namespace heddle::kernels

// In C++ these are used outside any namespace.
#define HEDDLE_COMPILE(text, ...)                                                                \
    static_assert(CHAR_MIN < 0 || std::string_view(text).find("char") == std::string_view::npos, \
                  "a kernel's char is signed, so compile this file with -fsigned-char");         \
    namespace heddle::kernels                                                                    \
    {                                                                                            \
    __VA_ARGS__                                                                                  \
    }
#define HEDDLE_LOOP(name, text)                                   \
    [[maybe_unused]] static const heddle_native name##_native = { \
        heddle::kernels::heddle_loop<heddle::kernels::name>::run, \
        CHAR_MIN < 0 ? text : text " unsigned char"};

#define HEDDLE_SOURCE(name, ...) HEDDLE_COMPILE(#__VA_ARGS__, __VA_ARGS__) HEDDLE_TEXT(name, #__VA_ARGS__)
#define HEDDLE_KERNEL(name, parameters, ...)                                            \
    HEDDLE_COMPILE(#parameters #__VA_ARGS__, __kernel void name parameters __VA_ARGS__) \
    HEDDLE_TEXT(name##_source, "__kernel void " #name #parameters #__VA_ARGS__)         \
    HEDDLE_LOOP(name, #parameters)
#define HEDDLE_NATIVE(name, parameters) \
    HEDDLE_COMPILE("", __kernel void name parameters;) HEDDLE_LOOP(name, #parameters)

#endif
