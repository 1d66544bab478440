/* Fits NumPy's views to Heddle's tensors. Heddle's dimensions are NumPy's in reverse, so that the first is
 * the fastest in an array of C's order. */
#ifndef HP_COVER_H
#define HP_COVER_H

#include "strided.h"

typedef struct hp_axis {
    npy_intp extent, stride; /* the view's */
    int dimension;           /* of the cover; or -1, and the stride is then the same in every memory */
} hp_axis;

/* The tensor to register for a span of memory. Its shape follows `root`, the array that has all of the span,
 * or else `view`, the first that is used, so that tiles are boxes in it. */
heddle_tensor hp_shape_for(hp_span span, const hp_strided *root, const hp_strided *view);

/* A tensor that has all the bytes of a view, in the elements of `home`. That is the view itself, and the
 * result is true, unless it repeats elements, has others than the home's, or has too many dimensions. */
bool hp_cover(const hp_strided *view, const heddle_tensor *home, heddle_tensor *cover, hp_axis *axes);

#endif
