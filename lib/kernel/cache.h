/* Compiled kernels and tuned groups on disk, one file an entry. Any thread or process may use it at any time.
 * Whatever goes wrong is a miss. */
#ifndef HD_KERNEL_CACHE_H
#define HD_KERNEL_CACHE_H

#include "base/options.h"
#include "kernel/text.h"

/* A store that takes the folder past this removes the entries that were used longest ago. */
enum { HD_CACHE_BYTES = 256 << 20 };

uint64_t hd_hash_bytes(const void *bytes, size_t count);

/* `key` holds all that the value depends on. `value` is empty beforehand, and after a miss. */
bool hd_cache_load(const hd_options *options, const hd_text *key, hd_text *value);
void hd_cache_store(const hd_options *options, const hd_text *key, const hd_text *value);

#endif
