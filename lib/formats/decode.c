#include "decode.h"

#include <string.h>

static int give_up(trace_cursor *cursor, int fault)
{
    if (!cursor->fault)
        cursor->fault = fault;
    cursor->at = cursor->end;
    return 0;
}

uint64_t decode_number(trace_cursor *cursor)
{
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
        if (cursor->at == cursor->end)
            return give_up(cursor, CURSOR_RAN_OUT);
        uint8_t byte = *cursor->at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    return give_up(cursor, CURSOR_OUT_OF_RANGE);
}

int decode_below(trace_cursor *cursor, int limit)
{
    uint64_t value = decode_number(cursor);
    return value < (uint64_t)limit ? (int)value : give_up(cursor, CURSOR_OUT_OF_RANGE);
}

int64_t decode_signed(trace_cursor *cursor)
{
    uint64_t value = decode_number(cursor);
    return (int64_t)(value >> 1 ^ (value & 1 ? UINT64_MAX : 0));
}

double decode_real(trace_cursor *cursor)
{
    uint64_t bits = __builtin_bswap64(decode_number(cursor));
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

uint64_t decode_change(trace_cursor *cursor, uint64_t *last)
{
    return *last += (uint64_t)decode_signed(cursor);
}

/* The length of the well-formed character at the start of a terminated text, or 0. */
static size_t character_length(const uint8_t *text)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    if (*text < 0x80)
        return *text != 0;
    if (*text < 0xc0 || *text >= 0xf8)
        return 0;
    size_t length = *text < 0xe0 ? 2 : *text < 0xf0 ? 3 : 4;
    uint32_t point = *text & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        point = point << 6 | (text[i] & 0x3fU);
    }
    return point >= least[length] && point <= 0x10ffff && (point < 0xd800 || point > 0xdfff) ? length : 0;
}

const char *decode_text(trace_cursor *cursor, char text[static HEDDLE_TRACE_MAX_TEXT + 1])
{
    size_t length = (size_t)decode_below(cursor, HEDDLE_TRACE_MAX_TEXT + 1);
    if (length > (size_t)(cursor->end - cursor->at))
        length = (size_t)give_up(cursor, CURSOR_RAN_OUT);
    memcpy(text, cursor->at, length);
    text[length] = '\0';
    cursor->at += length;
    for (size_t i = 0; i < length;) {
        size_t step = character_length((const uint8_t *)text + i);
        if (!step)
            text[i++] = '?';
        i += step;
    }
    return text;
}
