/* Runs a CPU body and logs hashes of its data, for `heddle explore` to compare between runs.
 *
 * After the line "heddle-digests 1", each line is: a verb, a hash, an argument's number, and the task's name.
 * For `reads`, the hash is of the task's name and that input. For `writes`, it is of the name, all inputs and
 * that output. `spoils` marks an argument that was declared read-only and has changed. */
#ifndef HD_SIM_DIGEST_H
#define HD_SIM_DIGEST_H

#include <heddle.h>
#include <stdio.h>

/* Appends, so that all the runtimes of a program end up in one log. */
int hd_digest_open(FILE **log, const char *path);

/* What the task declares write-only is first filled from `seed`, so that any use of it shows. */
int hd_digest_run(FILE *log, heddle_call *call, uint64_t seed);

#endif
