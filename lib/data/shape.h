/* Where an array's elements lie: at home, in a dense copy of the whole array, or in a block of their own. */
#ifndef HD_SHAPE_H
#define HD_SHAPE_H

#include "base/boxes.h"

enum hd_lie { HD_AT_HOME, HD_IN_DENSE_ROOT, HD_IN_OWN_BLOCK, HD_LIES };

typedef struct hd_axis {
    size_t extent, first;      /* as in a tensor */
    size_t length;             /* the extent of a resizable array's present value */
    ptrdiff_t stride[HD_LIES]; /* in elements */
} hd_axis;

/* What a view cannot say of a slice or a tensor. Where there is no home, a dense one stands in for it. */
typedef struct hd_form {
    hd_box box;               /* around a slice, in the axes of its root's hd_grid */
    bool exact;               /* it has every element of that box */
    bool flat;                /* a view can describe it */
    bool resizable;           /* the flag */
    bool strays;              /* of a slice: its bodies cope with the root's strides in any memory */
    ptrdiff_t start[HD_LIES]; /* of its first element, in elements from the lowest address */
    hd_axis axes[];
} hd_form;

/* An array's shape, which never changes but for a form's `length`. */
typedef struct hd_shape {
    heddle_view view; /* at home. Unless it is flat, all its elements count as rows. */
    hd_form *form;    /* NULL if the view says all */
    uint32_t dims;
} hd_shape;

/* A root's elements in the order of memory: its dimensions that are longer than 1, the fastest first. */
typedef struct hd_grid {
    hd_box box;                    /* all of it */
    size_t pitch[HEDDLE_MAX_DIMS]; /* at home, in elements */
} hd_grid;

static inline size_t hd_least(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t hd_shape_bytes(const hd_shape *shape)
{
    return shape->view.rows * shape->view.cols * shape->view.layers * shape->view.element_size;
}

static inline bool hd_is_flat(const hd_shape *shape)
{
    return !shape->form || shape->form->flat;
}

static inline bool hd_is_resizable(const hd_shape *shape)
{
    return shape->form && shape->form->resizable;
}

/* The same extents with no address and no padding. */
static inline heddle_view hd_dense_view(const heddle_view *view)
{
    return (heddle_view){.element_size = view->element_size,
                         .rows = view->rows,
                         .cols = view->cols,
                         .layers = view->layers,
                         .ld = view->rows,
                         .plane = view->rows * view->cols,
                         .first_row = view->first_row,
                         .first_col = view->first_col,
                         .first_layer = view->first_layer};
}

/* shape.c */

/* These check what the program gave, and fill in strides of 0. The caller frees the form. */
int hd_shape_of_view(hd_shape *shape, const heddle_view *given, uint32_t dims);
int hd_shape_of_tensor(hd_shape *shape, const heddle_tensor *given);
/* Gives the bytes of its elements. */
int hd_check_tensor(const heddle_tensor *tensor, size_t *bytes);
/* The shape of `home`, which lies in a dense copy of its root as `in_root` says, counting in elements. */
int hd_shape_with_form(hd_shape *shape, const heddle_tensor *home, ptrdiff_t start, const ptrdiff_t *in_root,
                       ptrdiff_t start_in_root);

/* At home it has its address. Elsewhere `offset` counts from the start of the block. */
heddle_tensor hd_shape_tensor(const hd_shape *shape, enum hd_lie lie);
/* The same in its own block, with a resizable array's present extents. */
heddle_tensor hd_present_tensor(const hd_shape *shape);
/* For one that is flat. */
heddle_view hd_view_of_tensor(const heddle_tensor *tensor);
/* Lists the dimensions that are longer than 1 by the length of their strides, and gives how many. */
int hd_axes_in_order(const heddle_tensor *tensor, int axes[HEDDLE_MAX_DIMS]);
/* How many elements its lowest address lies before its first element. */
ptrdiff_t hd_lead_of(const heddle_tensor *tensor);
/* Adds to its `ptr`, or if it has none to its `offset`. */
void hd_shift_tensor(heddle_tensor *tensor, ptrdiff_t elements);
void hd_make_dense(heddle_tensor *tensor); /* with the first dimension fastest */

/* cut.c */

hd_grid hd_grid_of(const hd_shape *root);
/* Checks a slice's arguments, and gives it as a view of its parent's home. `step` may be NULL. */
int hd_cut_slice(const hd_shape *parent, const size_t *first, const size_t *extent, const ptrdiff_t *step,
                 heddle_tensor *view);
/* The arguments of the slice that is a box of a root's grid. */
void hd_cut_box(const hd_shape *root, const hd_box *box, size_t *first, size_t *extent);
/* The shape of a view of a root's home. It fails if that has elements which the root lacks. */
int hd_shape_of_subview(hd_shape *shape, const hd_shape *root, const heddle_tensor *view);

#endif
