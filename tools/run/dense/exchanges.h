/* The exchanges of rows that a panel's pivots stand for. They are defined one after another, so a device
 * first works out their joint effect, and can then move all rows at once. */
#ifndef DENSE_EXCHANGES_H
#define DENSE_EXCHANGES_H

#include <heddle.h>

typedef struct exchange_codelets {
    /* sources, pivots: for each row from the panel's first down, the row that ends up there, from 0 */
    heddle_codelet *trace;
    /* another panel, the first row, sources, pivots: makes the same exchanges there */
    heddle_codelet *apply;
} exchange_codelets;

int exchanges_create(heddle_runtime *rt, exchange_codelets *codelets);

#endif
