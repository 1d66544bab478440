/* The kernel language's types and built-in functions, in CUDA C++. It goes before each portable source, after
 * a definition of HEDDLE_GROUP_ITEMS. */

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;

#define CHAR_BIT 8
#define INT_MAX 2147483647
#define INT_MIN (-INT_MAX - 1)
#define UINT_MAX 4294967295U
#define LONG_MAX 9223372036854775807L
#define LONG_MIN (-LONG_MAX - 1)
#define ULONG_MAX 18446744073709551615UL
#define FLT_MAX 0x1.fffffep127f
#define FLT_MIN 0x1p-126f
#define FLT_EPSILON 0x1p-23f
#define DBL_MAX 0x1.fffffffffffffp1023
#define DBL_MIN 0x1p-1022
#define DBL_EPSILON 0x1p-52
#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fc00000)
#define M_PI 3.14159265358979323846
#define M_PI_F 3.14159265358979323846f

/* Keeps an argument from deciding a template's type, so that it is converted as in C. */
template <class T> struct heddle_same {
    typedef T type;
};
#define HEDDLE_LIKE(T) typename heddle_same<T>::type

/* Work items */

#define HEDDLE_AXIS(axis, x, y, z) ((size_t)((axis) == 0 ? (x) : (axis) == 1 ? (y) : (z)))
#define get_local_id(axis) HEDDLE_AXIS(axis, threadIdx.x, threadIdx.y, threadIdx.z)
#define get_local_size(axis) HEDDLE_AXIS(axis, blockDim.x, blockDim.y, blockDim.z)
#define get_group_id(axis) HEDDLE_AXIS(axis, blockIdx.x, blockIdx.y, blockIdx.z)
#define get_num_groups(axis) HEDDLE_AXIS(axis, gridDim.x, gridDim.y, gridDim.z)
#define get_global_size(axis) HEDDLE_AXIS(axis, heddle_range0, heddle_range1, heddle_range2)
#define get_global_id(axis)                                              \
    (HEDDLE_AXIS(axis, heddle_origin0, heddle_origin1, heddle_origin2) + \
     get_group_id(axis) * get_local_size(axis) + get_local_id(axis))

enum { CLK_LOCAL_MEM_FENCE = 1, CLK_GLOBAL_MEM_FENCE = 2 };
#define barrier(fences) __syncthreads()

struct heddle_local_at {
    size_t offset;
    template <class T> operator T *() const
    {
        extern __shared__ __align__(32) char heddle_local_memory[];
        return (T *)(heddle_local_memory + offset);
    }
};

/* Sub-groups are warps. A group's last one may be short. */

static inline uint heddle_place_in_group()
{
    return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
}
#define get_sub_group_id() (heddle_place_in_group() / 32)
#define get_sub_group_local_id() (heddle_place_in_group() % 32)
#define get_num_sub_groups() ((HEDDLE_GROUP_ITEMS + 31U) / 32)
#define get_sub_group_size()                                                                              \
    (HEDDLE_GROUP_ITEMS % 32 && get_sub_group_id() + 1 == get_num_sub_groups() ? HEDDLE_GROUP_ITEMS % 32U \
                                                                               : 32U)
#define HEDDLE_WARP (~0U >> (32 - get_sub_group_size()))
#define sub_group_all(vote) __all_sync(HEDDLE_WARP, vote)
#define sub_group_any(vote) __any_sync(HEDDLE_WARP, vote)
#define sub_group_broadcast(value, from) __shfl_sync(HEDDLE_WARP, value, from)
#define sub_group_shuffle(value, from) __shfl_sync(HEDDLE_WARP, value, from)
#define sub_group_shuffle_xor(value, mask) __shfl_xor_sync(HEDDLE_WARP, value, mask)

template <class T> T sub_group_reduce_add(T sum)
{
    for (uint step = 16; step; step /= 2) {
        T above = __shfl_down_sync(HEDDLE_WARP, sum, step);
        if (get_sub_group_local_id() + step < get_sub_group_size())
            sum += above;
    }
    return sub_group_broadcast(sum, 0);
}

/* Short vectors. CUDA's own have no arithmetic. */

template <class T> struct __align__(2 * sizeof(T)) heddle_vector2
{
    T x, y;
    heddle_vector2() = default;
    constexpr heddle_vector2(T a, T b) : x(a), y(b)
    {
    }
};

template <class T> struct __align__(16) heddle_vector4
{
    T x, y, z, w;
    heddle_vector4() = default;
    constexpr heddle_vector4(T a, T b, T c, T d) : x(a), y(b), z(c), w(d)
    {
    }
};

#define HEDDLE_OVER2(T, f, op) heddle_vector2<T>(f(op, x), f(op, y))
#define HEDDLE_OVER4(T, f, op) heddle_vector4<T>(f(op, x), f(op, y), f(op, z), f(op, w))
#define HEDDLE_BOTH(op, m) a.m op b.m
#define HEDDLE_LEFT(op, m) a.m op b
#define HEDDLE_RIGHT(op, m) a op b.m
#define HEDDLE_ALONE(op, m) op a.m
#define HEDDLE_BINARY(V, over, op)                                 \
    template <class T> V<T> operator op(V<T> a, V<T> b)            \
    {                                                              \
        return over(T, HEDDLE_BOTH, op);                           \
    }                                                              \
    template <class T> V<T> operator op(V<T> a, HEDDLE_LIKE(T) b)  \
    {                                                              \
        return over(T, HEDDLE_LEFT, op);                           \
    }                                                              \
    template <class T> V<T> operator op(HEDDLE_LIKE(T) a, V<T> b)  \
    {                                                              \
        return over(T, HEDDLE_RIGHT, op);                          \
    }                                                              \
    template <class T, class B> V<T> &operator op##=(V<T> &a, B b) \
    {                                                              \
        return a = a op b;                                         \
    }
#define HEDDLE_UNARY(V, over, op)               \
    template <class T> V<T> operator op(V<T> a) \
    {                                           \
        return over(T, HEDDLE_ALONE, op);       \
    }
#define HEDDLE_OPERATORS(V, over)                                                                           \
    HEDDLE_BINARY(V, over, +)                                                                               \
    HEDDLE_BINARY(V, over, -)                                                                               \
    HEDDLE_BINARY(V, over, *) HEDDLE_BINARY(V, over, /) HEDDLE_BINARY(V, over, %) HEDDLE_BINARY(V, over, &) \
        HEDDLE_BINARY(V, over, |) HEDDLE_BINARY(V, over, ^) HEDDLE_BINARY(V, over, <<)                      \
            HEDDLE_BINARY(V, over, >>) HEDDLE_UNARY(V, over, -) HEDDLE_UNARY(V, over, ~)
HEDDLE_OPERATORS(heddle_vector2, HEDDLE_OVER2)
HEDDLE_OPERATORS(heddle_vector4, HEDDLE_OVER4)

#define int2 heddle_vector2<int>
#define int4 heddle_vector4<int>
#define uint2 heddle_vector2<uint>
#define uint4 heddle_vector4<uint>
#define long2 heddle_vector2<long>
#define long4 heddle_vector4<long>
#define ulong2 heddle_vector2<ulong>
#define ulong4 heddle_vector4<ulong>
#define float2 heddle_vector2<float>
#define float4 heddle_vector4<float>
#define double2 heddle_vector2<double>
#define double4 heddle_vector4<double>

#define VECTOR(type, ...) type(__VA_ARGS__)
#define ELEMENT(vector, index) ((vector).HEDDLE_MEMBER##index)
#define HEDDLE_MEMBER0 x
#define HEDDLE_MEMBER1 y
#define HEDDLE_MEMBER2 z
#define HEDDLE_MEMBER3 w

template <class T> heddle_vector2<T> vload2(size_t i, const T *from)
{
    return heddle_vector2<T>(from[2 * i], from[2 * i + 1]);
}
template <class T> heddle_vector4<T> vload4(size_t i, const T *from)
{
    return heddle_vector4<T>(from[4 * i], from[4 * i + 1], from[4 * i + 2], from[4 * i + 3]);
}
template <class T> void vstore2(heddle_vector2<T> v, size_t i, T *to)
{
    to[2 * i] = v.x, to[2 * i + 1] = v.y;
}
template <class T> void vstore4(heddle_vector4<T> v, size_t i, T *to)
{
    to[4 * i] = v.x, to[4 * i + 1] = v.y, to[4 * i + 2] = v.z, to[4 * i + 3] = v.w;
}
template <class T> T dot(heddle_vector2<T> a, heddle_vector2<T> b)
{
    return a.x * b.x + a.y * b.y;
}
template <class T> T dot(heddle_vector4<T> a, heddle_vector4<T> b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;
}

/* Maths and bits, where CUDA lacks them or differs. */

#define mad(x, y, z) ((x) * (y) + (z))
#define clamp(x, least, most) min(max(x, least), most)

static inline uint heddle_abs(int x)
{
    return x < 0 ? -(uint)x : x;
}
static inline ulong heddle_abs(long x)
{
    return x < 0 ? -(ulong)x : x;
}
static inline uint heddle_abs(uint x)
{
    return x;
}
static inline ulong heddle_abs(ulong x)
{
    return x;
}
#define abs(x) heddle_abs(x)

template <class T> T clz(T x)
{
    return x ? __clzll((ulong)x << (64 - 8 * sizeof x)) : 8 * sizeof x;
}
template <class T> T popcount(T x)
{
    return __popcll((ulong)x << (64 - 8 * sizeof x));
}
static inline int mul_hi(int a, int b)
{
    return __mulhi(a, b);
}
static inline uint mul_hi(uint a, uint b)
{
    return __umulhi(a, b);
}
static inline long mul_hi(long a, long b)
{
    return __mul64hi(a, b);
}
static inline ulong mul_hi(ulong a, ulong b)
{
    return __umul64hi(a, b);
}

template <class To, class From> To heddle_bits_as(From from)
{
    static_assert(sizeof(To) == sizeof from, "as_type() needs types of one size");
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}
#define as_int heddle_bits_as<int>
#define as_uint heddle_bits_as<uint>
#define as_long heddle_bits_as<long>
#define as_ulong heddle_bits_as<ulong>
#define as_float heddle_bits_as<float>
#define as_double heddle_bits_as<double>

/* Atomics. CUDA has none for long, and only min and max for long long. */

#define HEDDLE_ATOMIC(name, type, word, call)           \
    static inline type name(volatile type *at, type by) \
    {                                                   \
        return (type)call((word *)at, (word)by);        \
    }
#define HEDDLE_ATOMICS(prefix, type, bits, ordered)                                                     \
    HEDDLE_ATOMIC(prefix##_add, type, bits, atomicAdd)                                                  \
    HEDDLE_ATOMIC(prefix##_and, type, bits, atomicAnd)                                                  \
    HEDDLE_ATOMIC(prefix##_or, type, bits, atomicOr) HEDDLE_ATOMIC(prefix##_xor, type, bits, atomicXor) \
        HEDDLE_ATOMIC(prefix##_xchg, type, bits, atomicExch)                                            \
            HEDDLE_ATOMIC(prefix##_min, type, ordered, atomicMin)                                       \
                HEDDLE_ATOMIC(prefix##_max, type, ordered,                                              \
                              atomicMax) static inline type prefix##_sub(volatile type *at, type by)    \
    {                                                                                                   \
        return prefix##_add(at, (type) - (bits)by);                                                     \
    }                                                                                                   \
    static inline type prefix##_inc(volatile type *at)                                                  \
    {                                                                                                   \
        return prefix##_add(at, (type)1);                                                               \
    }                                                                                                   \
    static inline type prefix##_dec(volatile type *at)                                                  \
    {                                                                                                   \
        return prefix##_sub(at, (type)1);                                                               \
    }                                                                                                   \
    static inline type prefix##_cmpxchg(volatile type *at, type expected, type by)                      \
    {                                                                                                   \
        return (type)atomicCAS((bits *)at, (bits)expected, (bits)by);                                   \
    }
HEDDLE_ATOMICS(atomic, int, uint, int)
HEDDLE_ATOMICS(atomic, uint, uint, uint)
HEDDLE_ATOMICS(atom, long, unsigned long long, long long)
HEDDLE_ATOMICS(atom, ulong, unsigned long long, unsigned long long)
HEDDLE_ATOMIC(atomic_add_float, float, float, atomicAdd)
#if __CUDA_ARCH__ >= 600
HEDDLE_ATOMIC(atomic_add_double, double, double, atomicAdd)
#else
static inline double atomic_add_double(volatile double *at, double by)
{
    ulong old, seen = 0;
    do {
        old = seen;
        seen = atom_cmpxchg((volatile ulong *)at, old, as_ulong(as_double(old) + by));
    } while (seen != old);
    return as_double(old);
}
#endif
