/* Traces written through the recorder's own calls, so that every figure in them is known. */
#ifndef TESTS_STORY_H
#define TESTS_STORY_H

#include "trace/trace.h"

/* Text that would break out of each format, or act in it, if it were not escaped. */
#define HOSTILE_LABEL \
    "=1+1,\"q\" </script><script>document.title='run'</script> <!-- \\N &amp; #\n\033[2J \xc3\xa9"

/* Opens a trace of two CPU workers and a two-lane device, "gpu", with a memory of its own. */
hd_trace *story_open(const char *path, bool simulated);

/* Six tasks in ten seconds:
 *
 *   1 load   cpu0  1..3               2 left  cpu0  3..5, after 1
 *   3 right  gpu   5..8, after 1      4 join  cpu1  9..10, after 2 and 3; fails
 *   5 after  skipped, after 4         6 the runtime's own acquire, after 2
 *
 * Task 3 has HOSTILE_LABEL. It waits for the policy until 3.5, in a queue until 3.75, for memory until 4,
 * for a copy until 4.75 and for its launch until 5. */
void story_write(const char *path);

/* Writes `path` and `path`.rank1. Rank 0 works for 0..2 and sends at 2; the message takes a second; rank 1
 * works for 4 more. Rank 1's clock reads `behind` seconds less, which is at most 3. */
void story_write_ranks(const char *path, double behind);

/* Two chains of tasks of a microsecond, one on each CPU worker. */
void story_write_chains(const char *path, uint64_t tasks);

#endif
