/* The one mechanism behind every product: a sum of products over labelled axes. */
#ifndef RUNTIME_API_CONTRACT_H
#define RUNTIME_API_CONTRACT_H

#include "runtime/api/operand.h"

enum { MAX_LABELS = 64 };

/* Axes with the same label run together. One of extent 1 is broadcast. */
typedef struct {
    int ndim;
    int label[MAX_DIMS];
} Labels;

typedef struct {
    shale_array array;
    Labels labels;
} Term;

/* Multiplies the terms, and sums over every label that `result` lacks. It overwrites `terms`, and
 * leaves its temporaries in the caller's scope. */
shale_array contract(int count, Term *terms, const Labels *result);

#endif
