/* The layout of a trace file, for programs that read one. Recording needs only the `trace` option.
 *
 * A file is the magic, a byte of version, 8 bytes that tell the writing process from others, and then
 * chunks. A chunk is a stream's number, a count of bytes, and that many bytes of whole records. A record is
 * a tag and the fields listed beside it:
 *
 *   n  unsigned, as LEB128
 *   i  signed, as the n of (i << 1) ^ (i >> 63)
 *   r  a double, as the n of its bytes in reverse
 *   s  text, as an n of bytes and those bytes
 *   T, D, C  a task, a datum or the clock, as an i to add to that stream's last of the kind, at first 0
 *
 * Times are nanoseconds. MACHINE comes first, then each WORKER, then each MEMORY. A task's ACCESS and EDGE
 * records follow its SUBMIT, and all come before its RUN and its MEMBER records, which are in no order among
 * themselves. A file without END was cut short.
 *
 * A record has no length, so any new tag or field raises the version. Version 1 lacks only MEMBER and
 * ENERGY. */
#ifndef HEDDLE_TRACE_H
#define HEDDLE_TRACE_H

#define HEDDLE_TRACE_MAGIC "\211HEDDLE\r\n"
/* Under an MPI launcher, rank 0 writes the file that was named, and the others add this and their rank. */
#define HEDDLE_TRACE_RANK_SUFFIX ".rank"
/* The codelet of the internal task by which heddle_wait() brings a datum home. */
#define HEDDLE_TRACE_HAND_BACK "a wait's hand-back"

enum {
    HEDDLE_TRACE_VERSION = 2,
    HEDDLE_TRACE_MAX_CHUNK = 1 << 16,
    HEDDLE_TRACE_MAX_TEXT = 4095, /* longer text is cut */
    HEDDLE_TRACE_CODELET_SLOTS = 256
};

/* Worker w writes stream HEDDLE_TRACE_WORKER_STREAMS + w. */
enum { HEDDLE_TRACE_GRAPH_STREAM, HEDDLE_TRACE_SHARED_STREAM, HEDDLE_TRACE_WORKER_STREAMS };

enum heddle_trace_tag {
    /* n workers, n memories, n simulated, n rank, n ranks, n Unix time at clock 0, s policy, s host */
    HEDDLE_TRACE_MACHINE = 1,
    HEDDLE_TRACE_WORKER,  /* n kind, n memory, n lanes, r flops, s name, s identity */
    HEDDLE_TRACE_MEMORY,  /* n capacity + 1 or 0 if unlimited, s name */
    HEDDLE_TRACE_CODELET, /* n slot, s name; the slot stands for that name until it is set again */
    /* T, C, n task - parent or 0, n (barred * 256 + codelet slot) * 2 + internal, i priority, r flops, s
     * label. `barred` has bit k set if no worker of kind k could run the task, on any machine. */
    HEDDLE_TRACE_SUBMIT,
    HEDDLE_TRACE_ACCESS, /* D, n reads + 2 * writes, n bytes */
    HEDDLE_TRACE_EDGE,   /* i task - predecessor, n bytes */
    /* T, n worker + 1, n lane, i status, i queue, n batch * 2 + early, r key, n deciding, n predicted,
     * C ready, then an n each for the time on to placed, taken, reserved, fetched, start, end, finished */
    HEDDLE_TRACE_RUN,
    HEDDLE_TRACE_COPY,  /* D, n from, n to, n bytes, n demanded, C start, n duration */
    HEDDLE_TRACE_EVICT, /* D, C, n memory, n bytes */
    HEDDLE_TRACE_USED,  /* C, n memory, n bytes in use */
    HEDDLE_TRACE_NAME,  /* D, s name */
    HEDDLE_TRACE_END,
    /* T, n width, n worker, C start, n duration: a worker stood by for a task of `width` cores, which the
     * worker in its RUN led. A body that waits lets its members go, and then gathers new ones. */
    HEDDLE_TRACE_MEMBER,
    HEDDLE_TRACE_ENERGY /* n worker, r joules from the start to the stop; only where that is known */
};

#endif
