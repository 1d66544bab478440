/* Checks the driver's own declarations of the CUDA API against the toolkit's header. */
#include <cuda.h>

#include "cuda/api.h"
#include "suite.h"

START_TEST(constants_have_the_same_values)
{
#define CHECK_CONSTANT(name, value) \
    ck_assert_msg((long)name == (long)HD_##name, "%s is %ld", #name, (long)name);
    HD_CUDA_CONSTANTS(CHECK_CONSTANT)
    ck_assert_ptr_eq(HD_CU_STREAM_PER_THREAD, CU_STREAM_PER_THREAD);
    ck_assert_uint_eq(sizeof(hd_cu_uuid), sizeof(CUuuid));
}
END_TEST

#define CHECK_FIELD(ours, theirs)                                                   \
    ck_assert_uint_eq(offsetof(hd_cu_copy, ours), offsetof(CUDA_MEMCPY3D, theirs)); \
    ck_assert_uint_eq(sizeof((hd_cu_copy *)0)->ours, sizeof((CUDA_MEMCPY3D *)0)->theirs)

#define CHECK_END(ours, theirs)                        \
    CHECK_FIELD(ours.x, theirs##XInBytes);             \
    CHECK_FIELD(ours.y, theirs##Y);                    \
    CHECK_FIELD(ours.z, theirs##Z);                    \
    CHECK_FIELD(ours.level, theirs##LOD);              \
    CHECK_FIELD(ours.memory_type, theirs##MemoryType); \
    CHECK_FIELD(ours.host, theirs##Host);              \
    CHECK_FIELD(ours.address, theirs##Device);         \
    CHECK_FIELD(ours.array, theirs##Array);            \
    CHECK_FIELD(ours.pitch, theirs##Pitch);            \
    CHECK_FIELD(ours.rows_per_slice, theirs##Height)

START_TEST(a_copy_has_the_same_layout)
{
    ck_assert_uint_eq(sizeof(hd_cu_copy), sizeof(CUDA_MEMCPY3D));
    CHECK_END(from, src);
    CHECK_END(to, dst);
    CHECK_FIELD(width, WidthInBytes);
    CHECK_FIELD(height, Height);
    CHECK_FIELD(depth, Depth);
}
END_TEST

/* The layout is checked above, so from here on our struct may stand for theirs. */
#define hd_cu_copy CUDA_MEMCPY3D
#define hd_cu_uuid CUuuid
#define EXPANDED(name) QUOTED(name)
#define QUOTED(name) #name

/* cuda.h renames each function to its current version, so that is the one whose type is compared. */
#define CHECK_FUNCTION(name, suffix, parameters)                                                  \
    ck_assert_msg(__builtin_types_compatible_p(__typeof__(&cu##name), unsigned(*) parameters),    \
                  "cu%s has another type", #name);                                                \
    ck_assert_msg(strcmp(EXPANDED(cu##name), "cu" #name #suffix) == 0 || is_kept_old("cu" #name), \
                  "cu%s is now %s", #name, EXPANDED(cu##name));

/* The newer version has the same type, but would need a driver for CUDA 12.8. */
static bool is_kept_old(const char *name)
{
    return strcmp(name, "cuEventElapsedTime") == 0;
}

START_TEST(functions_have_the_same_symbols_and_types)
{
    HD_CUDA_FUNCTIONS(CHECK_FUNCTION)
#if CUDA_VERSION >= 12040
    HD_CUDA_OPTIONAL_FUNCTIONS(CHECK_FUNCTION)
#endif
}
END_TEST

DEFINE_SUITE("declarations", ONCE(constants_have_the_same_values), ONCE(a_copy_has_the_same_layout),
             ONCE(functions_have_the_same_symbols_and_types))
