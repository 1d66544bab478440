/* Buffers that one thread each fills without a lock, and their way into the file.
 *
 * A stream's writer empties it when it is full, or earlier at a moment that suits it. A thread of our own
 * writes out the streams that fill slowly, so that a program which hangs or is killed leaves all but the last
 * tenth of a second. */
#ifndef HD_TRACE_STREAMS_H
#define HD_TRACE_STREAMS_H

#include "base/sync.h"
#include "base/ticker.h"
#include "trace/encode.h"
#include "trace/file.h"

#include <pthread.h>
#include <stdatomic.h>

/* No record is longer than this, apart from its text. */
enum { HD_MAX_RECORD = 24 * HD_MAX_NUMBER_BYTES };

typedef struct hd_stream {
    atomic_size_t filled;        /* whole records end here; the writer releases and write_out() acquires */
    size_t written;              /* the file has this much; under the lock */
    bool emptied;                /* since the thread last looked; likewise */
    uint64_t task, datum, clock; /* what the writer's next changes are counted from */
    uint8_t bytes[HEDDLE_TRACE_MAX_CHUNK];
} hd_stream;

typedef struct hd_streams {
    hd_stream *all;
    int count;
    hd_ticker ticker;     /* writes out the slow streams */
    pthread_mutex_t lock; /* guards what follows */
    hd_trace_file file;
} hd_streams;

/* Without `periodic`, what is written depends only on what is recorded. */
int hd_streams_open(hd_streams *streams, const hd_options *options, int count, bool periodic);
/* Writes what is left and the END record. */
int hd_streams_close(hd_streams *streams);

/* Writes a stream out and starts it afresh. Only its writer may. */
void hd_stream_empty(hd_streams *streams, hd_stream *stream);
/* The same, unless it would have to wait for another stream's turn at the file. */
void hd_stream_try_to_empty(hd_streams *streams, hd_stream *stream);

static inline bool hd_stream_nearly_full(hd_stream *stream)
{
    return hd_load(stream->filled, relaxed) > sizeof stream->bytes / 4 * 3;
}

/* Starts a record that has `texts` fields of text, and gives the place for its first field. */
static inline uint8_t *hd_record_begin(hd_streams *streams, hd_stream *stream, enum heddle_trace_tag tag,
                                       size_t texts)
{
    size_t filled = hd_load(stream->filled, relaxed);
    if (filled + HD_MAX_RECORD + texts * HEDDLE_TRACE_MAX_TEXT > sizeof stream->bytes) {
        hd_stream_empty(streams, stream);
        filled = 0;
    }
    stream->bytes[filled] = (uint8_t)tag;
    return stream->bytes + filled + 1;
}

static inline void hd_record_end(hd_stream *stream, const uint8_t *end)
{
    hd_set(stream->filled, (size_t)(end - stream->bytes), release);
}

#endif
