/* The field types of heddle/trace.h, read from one chunk. After a fault every field reads as zero. */
#ifndef FORMATS_DECODE_H
#define FORMATS_DECODE_H

#include <heddle/trace.h>

#include <stddef.h>
#include <stdint.h>

typedef struct trace_cursor {
    const uint8_t *at, *end;
    enum { CURSOR_SOUND, CURSOR_RAN_OUT, CURSOR_OUT_OF_RANGE } fault;
} trace_cursor;

uint64_t decode_number(trace_cursor *cursor);
/* A number that must be less than `limit`. */
int decode_below(trace_cursor *cursor, int limit);
int64_t decode_signed(trace_cursor *cursor);
double decode_real(trace_cursor *cursor);
uint64_t decode_change(trace_cursor *cursor, uint64_t *last);
/* Bytes that are not UTF-8 become '?'. */
const char *decode_text(trace_cursor *cursor, char text[static HEDDLE_TRACE_MAX_TEXT + 1]);

#endif
