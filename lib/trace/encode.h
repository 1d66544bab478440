/* The field types of heddle/trace.h. Each function returns the place after what it wrote. */
#ifndef HD_TRACE_ENCODE_H
#define HD_TRACE_ENCODE_H

#include <heddle/trace.h>

#include <stdint.h>
#include <string.h>

enum { HD_MAX_NUMBER_BYTES = 10 };

static inline uint8_t *hd_put_number(uint8_t *at, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at++ = (uint8_t)value;
    return at;
}

static inline uint8_t *hd_put_signed(uint8_t *at, int64_t value)
{
    return hd_put_number(at, (uint64_t)value << 1 ^ (value < 0 ? UINT64_MAX : 0));
}

/* Round numbers end in zero bytes, which reversing makes free. */
static inline uint8_t *hd_put_real(uint8_t *at, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return hd_put_number(at, __builtin_bswap64(bits));
}

static inline uint8_t *hd_put_change(uint8_t *at, uint64_t *last, uint64_t value)
{
    at = hd_put_signed(at, (int64_t)(value - *last));
    *last = value;
    return at;
}

static inline uint8_t *hd_put_text(uint8_t *at, const char *text)
{
    size_t length = text ? strlen(text) : 0;
    length = length < HEDDLE_TRACE_MAX_TEXT ? length : HEDDLE_TRACE_MAX_TEXT;
    at = hd_put_number(at, length);
    return length ? mempcpy(at, text, length) : at;
}

/* What is negative or not a number becomes 0, and what is past a century stops there. */
static inline uint64_t hd_nanoseconds(double seconds)
{
    return seconds > 0 ? (uint64_t)(int64_t)((seconds < 4e9 ? seconds : 4e9) * 1e9 + 0.5) : 0;
}

#endif
