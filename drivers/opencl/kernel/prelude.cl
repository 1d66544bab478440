/* What the kernel language adds to OpenCL C. It goes before each source. */

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#ifdef cl_khr_int64_base_atomics
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#endif
#ifdef cl_khr_int64_extended_atomics
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
#endif
#ifdef cl_khr_subgroups
#pragma OPENCL EXTENSION cl_khr_subgroups : enable
#endif

#if defined(cl_intel_subgroups) && !defined(cl_khr_subgroup_shuffle)
#define sub_group_shuffle intel_sub_group_shuffle
#define sub_group_shuffle_xor intel_sub_group_shuffle_xor
#endif

#define VECTOR(type, ...) ((type)(__VA_ARGS__))
#define ELEMENT(vector, index) ((vector).s##index)

/* NVIDIA's cards add in one instruction, where thousands of items would contend in the loop. */
#ifdef cl_nv_pragma_unroll
#define HEDDLE_ATOMIC_ADD(real, bits, swap, ptx, place)                                              \
    static inline real atomic_add_##real(volatile __global real *at, real by)                        \
    {                                                                                                \
        real old;                                                                                    \
        __asm__ volatile("atom.global.add." ptx " %0, [%1], %2;" : "=" place(old) : "l"(at), place(by) : "memory"); \
        return old;                                                                                  \
    }
#else
#define HEDDLE_ATOMIC_ADD(real, bits, swap, ptx, place)                                              \
    static inline real atomic_add_##real(volatile __global real *at, real by)                        \
    {                                                                                                \
        bits old, seen = 0;                                                                          \
        do {                                                                                         \
            old = seen;                                                                              \
            seen = swap((volatile __global bits *)at, old, as_##bits(as_##real(old) + by));          \
        } while (seen != old);                                                                       \
        return as_##real(old);                                                                       \
    }
#endif
HEDDLE_ATOMIC_ADD(float, uint, atomic_cmpxchg, "f32", "f")
#if defined(cl_khr_fp64) && defined(cl_khr_int64_base_atomics)
HEDDLE_ATOMIC_ADD(double, ulong, atom_cmpxchg, "f64", "d")
#endif
