/* An entry is a line with the format's version, two lengths and the value's hash; the whole key, so that
 * keys of one hash cannot be confused; and the value. It is written under another name and then renamed, so
 * readers never see half of one. After a power cut they might, which the hash catches. Its time of change is
 * that of its latest use. */
#include "kernel/cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/random.h"

enum { VERSION = 1, MAX_ENTRY = HD_CACHE_BYTES / 2, HEADER_ROOM = 128, NAME_DIGITS = 16, BLOCK = 4096 };
#define DRAFT_SUFFIX ".XXXXXX"

uint64_t hd_hash_bytes(const void *bytes, size_t count)
{
    uint64_t hash = count;
    for (size_t at = 0; at < count; at += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + at, count - at < sizeof word ? count - at : sizeof word);
        hash = hd_mix(hash ^ word) + at;
    }
    return hash;
}

static bool entry_path(const hd_options *options, const hd_text *key, bool create, char path[PATH_MAX])
{
    if (key->failed || !hd_cache_path(options, "kernels", create, path, PATH_MAX - 32))
        return false;
    snprintf(path + strlen(path), 32, "/%016" PRIx64, hd_hash_bytes(key->bytes, key->length));
    return true;
}

static size_t write_header(char header[HEADER_ROOM], const hd_text *key, const char *value, size_t bytes)
{
    return (size_t)snprintf(header, HEADER_ROOM, "heddle-kernel-cache %d %zu %zu %016" PRIx64 "\n", VERSION,
                            key->length, bytes, hd_hash_bytes(value, bytes));
}

static void take_value(const hd_text *entry, const hd_text *key, hd_text *value)
{
    const char *line_end = memchr(entry->bytes, '\n', entry->length);
    size_t start = line_end ? (size_t)(line_end - entry->bytes) + 1 : entry->length;
    if (entry->length - start < key->length || memcmp(entry->bytes + start, key->bytes, key->length) != 0)
        return;
    const char *stored = entry->bytes + start + key->length;
    size_t bytes = entry->length - start - key->length;
    char header[HEADER_ROOM];
    if (write_header(header, key, stored, bytes) == start && memcmp(header, entry->bytes, start) == 0)
        hd_text_add(value, stored, bytes);
}

bool hd_cache_load(const hd_options *options, const hd_text *key, hd_text *value)
{
    char path[PATH_MAX];
    hd_text entry = {0};
    if (entry_path(options, key, false, path) && hd_text_read(&entry, path, MAX_ENTRY) == 0)
        take_value(&entry, key, value);
    hd_text_free(&entry);
    if (value->length)
        utimensat(AT_FDCWD, path, NULL, 0);
    else
        hd_text_free(value);
    return value->length > 0;
}

static bool write_all(int file, const char *bytes, size_t count)
{
    while (count) {
        ssize_t written = write(file, bytes, count);
        if (written <= 0)
            return false;
        bytes += written;
        count -= (size_t)written;
    }
    return true;
}

typedef struct cached_file {
    char name[NAME_DIGITS + sizeof DRAFT_SUFFIX];
    double used;
    uint64_t bytes;
} cached_file;

/* An entry, or a draft that a crash left. Any other file is the user's. */
static bool is_ours(const char *name)
{
    if (strspn(name, "0123456789abcdef") != NAME_DIGITS)
        return false;
    const char *rest = name + NAME_DIGITS;
    return !*rest || (*rest == '.' && strlen(rest) == strlen(DRAFT_SUFFIX));
}

static int by_use(const void *a, const void *b)
{
    double first = ((const cached_file *)a)->used, second = ((const cached_file *)b)->used;
    return (first > second) - (first < second);
}

/* Once past the limit it makes a quarter free, so that a full cache is not sorted at every store. */
static void prune(const char *path)
{
    DIR *folder = opendir(path);
    if (!folder)
        return;
    HD_ARRAY(cached_file) files = {0};
    uint64_t total = 0;
    struct stat about;
    for (const struct dirent *file; (file = readdir(folder)) && hd_array_reserve(files, 1);) {
        if (!is_ours(file->d_name) || fstatat(dirfd(folder), file->d_name, &about, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        cached_file *found = &files.at[files.count++];
        *found = (cached_file){.used = (double)about.st_mtim.tv_sec + 1e-9 * (double)about.st_mtim.tv_nsec,
                               .bytes = ((uint64_t)about.st_size + BLOCK - 1) / BLOCK * BLOCK};
        memcpy(found->name, file->d_name, strlen(file->d_name) + 1);
        total += found->bytes;
    }
    if (total > HD_CACHE_BYTES) {
        qsort(files.at, files.count, sizeof *files.at, by_use);
        for (size_t i = 0; i < files.count && total > HD_CACHE_BYTES - HD_CACHE_BYTES / 4; i++)
            if (unlinkat(dirfd(folder), files.at[i].name, 0) == 0 || errno == ENOENT)
                total -= files.at[i].bytes;
    }
    free(files.at);
    closedir(folder);
}

void hd_cache_store(const hd_options *options, const hd_text *key, const hd_text *value)
{
    char path[PATH_MAX], draft[PATH_MAX + 8], header[HEADER_ROOM];
    if (value->failed || !value->length || HEADER_ROOM + key->length + value->length > MAX_ENTRY ||
        !entry_path(options, key, true, path))
        return;
    snprintf(draft, sizeof draft, "%s" DRAFT_SUFFIX, path);
    int file = mkostemp(draft, O_CLOEXEC);
    if (file < 0)
        return;
    bool whole = write_all(file, header, write_header(header, key, value->bytes, value->length)) &&
                 write_all(file, key->bytes, key->length) && write_all(file, value->bytes, value->length);
    if (close(file) != 0 || !whole || rename(draft, path) != 0)
        unlink(draft);
    *strrchr(path, '/') = '\0';
    prune(path);
}
