#include "trace/streams.h"

#include "base/error.h"

#include <stdlib.h>

enum { PERIOD_MILLISECONDS = 50 };

static void write_chunk(hd_streams *streams, hd_stream *stream, size_t filled)
{
    if (filled == stream->written)
        return;
    size_t count = filled - stream->written;
    uint8_t head[2 * HD_MAX_NUMBER_BYTES];
    uint8_t *end = hd_put_number(hd_put_number(head, (uint64_t)(stream - streams->all)), count);
    struct iovec parts[] = {{head, (size_t)(end - head)}, {stream->bytes + stream->written, count}};
    hd_trace_file_write(&streams->file, parts, 2);
    stream->written = filled;
}

/* The graph goes first, as far as it had got after the stream's last record, so that no RUN in the file
 * comes before its SUBMIT. The caller holds the lock. */
static void write_out(hd_streams *streams, hd_stream *stream)
{
    size_t filled = hd_load(stream->filled, acquire);
    hd_stream *graph = &streams->all[HEDDLE_TRACE_GRAPH_STREAM];
    if (stream != graph && filled != stream->written)
        write_chunk(streams, graph, hd_load(graph->filled, acquire));
    write_chunk(streams, stream, filled);
}

static void empty_and_unlock(hd_streams *streams, hd_stream *stream)
{
    write_out(streams, stream);
    stream->written = 0;
    stream->emptied = true;
    hd_set(stream->filled, 0, relaxed);
    pthread_mutex_unlock(&streams->lock);
}

void hd_stream_empty(hd_streams *streams, hd_stream *stream)
{
    pthread_mutex_lock(&streams->lock);
    empty_and_unlock(streams, stream);
}

void hd_stream_try_to_empty(hd_streams *streams, hd_stream *stream)
{
    if (pthread_mutex_trylock(&streams->lock) == 0)
        empty_and_unlock(streams, stream);
}

/* This thread takes its core from a worker in the middle of a task, so it leaves busy streams to their
 * writers. */
static void write_out_slow_streams(void *argument)
{
    hd_streams *streams = argument;
    pthread_mutex_lock(&streams->lock);
    for (hd_stream *stream = streams->all; stream < streams->all + streams->count; stream++) {
        if (!stream->emptied)
            write_out(streams, stream);
        stream->emptied = false;
    }
    pthread_mutex_unlock(&streams->lock);
}

static int release(hd_streams *streams)
{
    pthread_mutex_destroy(&streams->lock);
    free(streams->all);
    return hd_trace_file_close(&streams->file);
}

int hd_streams_open(hd_streams *streams, const hd_options *options, int count, bool periodic)
{
    *streams = (hd_streams){.all = calloc((size_t)count, sizeof *streams->all), .count = count};
    if (!streams->all)
        return hd_no_memory();
    int status = hd_trace_file_open(&streams->file, options);
    if (status) {
        free(streams->all);
        return status;
    }
    pthread_mutex_init(&streams->lock, NULL);
    if (periodic &&
        !hd_ticker_start(&streams->ticker, PERIOD_MILLISECONDS, write_out_slow_streams, streams)) {
        release(streams);
        heddle_fail(HEDDLE_NO_MEMORY, "cannot create the thread that writes the trace");
        return HEDDLE_NO_MEMORY;
    }
    return 0;
}

int hd_streams_close(hd_streams *streams)
{
    hd_ticker_stop(&streams->ticker);
    for (int i = 0; i < streams->count; i++)
        write_out(streams, &streams->all[i]);
    hd_stream *graph = &streams->all[HEDDLE_TRACE_GRAPH_STREAM];
    hd_record_end(graph, hd_record_begin(streams, graph, HEDDLE_TRACE_END, 0));
    hd_stream_empty(streams, graph);
    return release(streams);
}
