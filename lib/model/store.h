/* The stored models: a text file for each identity, in the `models` folder of the cache. */
#ifndef HD_STORE_H
#define HD_STORE_H

#include <heddle/model.h>
#include <stdio.h>

#define HD_STORE_FOLDER "models"
#define HD_STORE_SUFFIX ".txt"
enum { HD_STORE_TIMINGS = 1024, HD_STORE_NAME = 1024, HD_STORE_BYTES = 4 << 20 }; /* limits for one file */

/* One file's contents. Strings point into `text`. */
typedef struct hd_sheet {
    char *text;
    const char *identity;
    heddle_timing *timings;
    size_t count;
} hd_sheet;

typedef enum hd_sheet_state {
    HD_SHEET_GOOD,
    HD_SHEET_ABSENT,
    HD_SHEET_DAMAGED,
    HD_SHEET_FOREIGN,   /* of another version, so it must be left alone */
    HD_SHEET_UNREADABLE /* errno says why */
} hd_sheet_state;

/* Parses sheet->text, which ends with a NUL after `length` bytes. Unless it is good, no timing is kept. */
hd_sheet_state hd_sheet_parse(hd_sheet *sheet, size_t length);
void hd_sheet_print(FILE *file, const char *identity, const heddle_timing *timings, size_t count);

/* Call hd_sheet_free() whatever it returns. */
hd_sheet_state hd_sheet_read(hd_sheet *sheet, const char *path);
void hd_sheet_free(hd_sheet *sheet);
/* What is wrong with a file, to follow its name in a sentence. */
const char *hd_sheet_problem(hd_sheet_state state);

/* Sorts the timings and replaces the file atomically, or removes it if there are none. False with errno. */
bool hd_sheet_write(const char *path, const char *identity, heddle_timing *timings, size_t count);
/* Orders timings by what they are of, for qsort() and bsearch(). */
int hd_timing_compare(const void *a, const void *b);

/* False if the path does not fit in PATH_MAX bytes. */
bool hd_store_path(char *path, const char *folder, const char *identity);

/* Keeps other processes from rewriting the folder's files, so that none loses another's news. It gives up
 * after a moment: the files stay whole without it. Pass its result to hd_store_unlock(). */
int hd_store_lock(const char *folder);
void hd_store_unlock(int lock);

/* FNV-1a. File names depend on it. */
static inline uint64_t hd_text_hash(const char *text)
{
    uint64_t hash = 0xcbf29ce484222325U;
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * 0x100000001b3U;
    return hash;
}

#endif
