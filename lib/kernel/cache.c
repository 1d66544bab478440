/* An entry is a line with the format's version, two lengths and the value's hash; the whole key, so that
 * keys of one hash cannot be confused; and the value. It is written under another name and then renamed, so
 * readers never see half of one. After a power cut they might, which the hash catches. */
#include "kernel/cache.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/random.h"

enum { VERSION = 1, MAX_ENTRY = 1 << 29, HEADER_ROOM = 128 };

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
    if (!value->length)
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

void hd_cache_store(const hd_options *options, const hd_text *key, const hd_text *value)
{
    char path[PATH_MAX], draft[PATH_MAX + 8], header[HEADER_ROOM];
    if (value->failed || !value->length || !entry_path(options, key, true, path))
        return;
    snprintf(draft, sizeof draft, "%s.XXXXXX", path);
    int file = mkostemp(draft, O_CLOEXEC);
    if (file < 0)
        return;
    bool whole = write_all(file, header, write_header(header, key, value->bytes, value->length)) &&
                 write_all(file, key->bytes, key->length) && write_all(file, value->bytes, value->length);
    if (close(file) != 0 || !whole || rename(draft, path) != 0)
        unlink(draft);
}
