/* Bytes that grow. A failed allocation is remembered, so that a writer checks once, at the end. */
#ifndef HD_KERNEL_TEXT_H
#define HD_KERNEL_TEXT_H

#include <heddle.h>

typedef struct hd_text {
    char *bytes; /* ends with a zero byte that `length` leaves out; NULL until something is added */
    size_t length, room;
    bool failed;
} hd_text;

/* Lengthens the text and gives the new bytes to be filled, or NULL. */
char *hd_text_extend(hd_text *text, size_t count);
void hd_text_add(hd_text *text, const void *bytes, size_t count);
void hd_text_put(hd_text *text, const char *string);
void hd_text_print(hd_text *text, const char *format, ...) HEDDLE_PRINTF(2, 3);
void hd_text_free(hd_text *text);

/* Adds a whole file. Gives 0 or an errno value, which is EFBIG past `limit` bytes. */
int hd_text_read(hd_text *text, const char *path, size_t limit);

#endif
