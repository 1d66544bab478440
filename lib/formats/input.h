/* Input files as streams, through zlib, which passes on unchanged what is not compressed. */
#ifndef FORMATS_INPUT_H
#define FORMATS_INPUT_H

#include <stdio.h>

/* Opens a file, or with NULL standard input, and unpacks it if gzip made it. NULL with errno. It cannot seek
 * from the end. The second is strerror(errno) for a read that failed. */
FILE *input_open(const char *path);
const char *input_error(void);

#endif
