/* The arithmetic of every random task, as one text for C, CUDA and OpenCL C.
 *
 * A step digests all that it reads, then writes numbers made from that digest, so one stale word spoils all
 * that follows. Words wrap, which makes sums exact in any order. Define STEP_TEXT to get a string. */
#ifndef RANDOM_STEP_H
#define RANDOM_STEP_H

#if defined(STEP_TEXT)
#define STEP_SOURCE(...) static const char step_text[] = #__VA_ARGS__;
#undef RANDOM_STEP_H
#elif defined(__CUDACC__)
#define STEP_SOURCE(...) __VA_ARGS__
#define STEP_FUNCTION static __device__
#define STEP_GLOBAL
#define STEP_ATOMIC_ADD(word, amount) atomicAdd(word, amount)
#else
#define STEP_SOURCE(...) __VA_ARGS__
#define STEP_FUNCTION static inline
#define STEP_GLOBAL
#define STEP_ATOMIC_ADD(word, amount) __atomic_fetch_add(word, amount, __ATOMIC_RELAXED)
#endif

// clang-format off
STEP_SOURCE(
enum { MAX_USES = 4, MAX_DIMS = 5 };
enum use_mode { USE_READ, USE_WRITE, USE_UPDATE, USE_COMMUTE, USE_REDUCE, USE_SCRATCH, USE_UNORDERED,
                USE_ZERO, USE_MERGE }; /* the last two serve a reduction's identity and combination */

/* All in words. */
typedef struct step_use {
    unsigned mode, element, dims, extent[MAX_DIMS];
    int offset, stride[MAX_DIMS];
} step_use;

typedef struct step {
    unsigned salt, count;
    step_use uses[MAX_USES];
} step;

STEP_FUNCTION unsigned step_mix(unsigned x, unsigned y)
{
    x = (x ^ y) * 0x9e3779b1U;
    return x ^ (x >> 15);
}

STEP_FUNCTION unsigned step_words(step_use use)
{
    unsigned words = use.element;
    for (unsigned d = 0; d < use.dims; d++)
        words *= use.extent[d];
    return words;
}

STEP_FUNCTION int step_place(const step_use *use, unsigned word)
{
    unsigned element = use->element > 1 ? use->element : 1;
    int place = use->offset + (int)(word % element);
    word /= element;
    for (unsigned d = 0; d < use->dims && word; word /= use->extent[d++])
        place += (int)(word % use->extent[d]) * use->stride[d];
    return place;
}

/* Returns the digest. Scratch memory is filled first and digested later, which shows if it is shared. */
STEP_FUNCTION unsigned step_run(const step *s, STEP_GLOBAL unsigned *const *data)
{
    unsigned digest = s->salt;
    for (unsigned u = 0; u < s->count; u++)
        for (unsigned i = 0; s->uses[u].mode == USE_SCRATCH && i < step_words(s->uses[u]); i++)
            data[u][step_place(&s->uses[u], i)] = s->salt + u + i;
    for (unsigned u = 0; u < s->count; u++) {
        unsigned mode = s->uses[u].mode;
        if (mode == USE_READ || mode == USE_UPDATE || mode == USE_SCRATCH)
            for (unsigned i = 0; i < step_words(s->uses[u]); i++)
                digest = step_mix(digest, data[u][step_place(&s->uses[u], i)]);
    }
    for (unsigned u = 0; u < s->count; u++) {
        unsigned mode = s->uses[u].mode;
        for (unsigned i = 0; mode != USE_READ && i < step_words(s->uses[u]); i++) {
            STEP_GLOBAL unsigned *word = data[u] + step_place(&s->uses[u], i);
            unsigned fresh = step_mix(digest + u, i);
            if (mode == USE_ZERO)
                *word = 0;
            else if (mode == USE_MERGE)
                *word += data[u + 1][step_place(&s->uses[u + 1], i)];
            else if (mode == USE_COMMUTE || mode == USE_REDUCE)
                *word += fresh;
            else if (mode == USE_UNORDERED)
                STEP_ATOMIC_ADD(word, fresh);
            else
                *word = fresh;
        }
    }
    return digest;
}
)
// clang-format on
#undef STEP_SOURCE

#endif
