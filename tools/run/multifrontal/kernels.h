/* The kernels that assemble a tiled front. Rows and columns are numbered within a front, or within an update.
 */
#ifndef MULTIFRONTAL_KERNELS_H
#define MULTIFRONTAL_KERNELS_H

#include <heddle.h>

typedef struct front_entry {
    int row, col;
    double value;
} front_entry;

typedef struct assembly_kernels {
    /* tile, its first row and column, the front's entries: sets the tile to its part of A */
    heddle_codelet *load;
    /* tile, its first row and column; a tile of a child's update, its first row and column; the child's
     * places; the first row and column of the part of that update to add, and its height and width */
    heddle_codelet *extend_add;
} assembly_kernels;

int assembly_create_kernels(heddle_runtime *rt, assembly_kernels *kernels);

#endif
