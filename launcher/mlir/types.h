/* MLIR's types, as far as Shale has them: scalars and tensors of scalars. */
#ifndef LAUNCHER_MLIR_TYPES_H
#define LAUNCHER_MLIR_TYPES_H

#include "launcher/mlir/storage.h"

#include <shale.h>

/* A size, offset or stride that is not known yet. It is MLIR's own marker. */
#define DYNAMIC INT64_MIN
#define UNRANKED (-1)

/* The most that a size, or the product of a tensor's sizes, may be. Sums of a few cannot overflow.
 */
#define MAX_EXTENT ((int64_t)1 << 56)

typedef enum {
    BOOLEAN = 1,
    SIGNLESS = 2, /* these compute as signed unless the operation says otherwise */
    SIGNED = 4,
    UNSIGNED = 8,
    INDEX = 16,
    REAL = 32,
    COMPLEX = 64,
    INTEGER = SIGNLESS | SIGNED | UNSIGNED | INDEX,
    INTEGRAL = BOOLEAN | INTEGER,
    INEXACT = REAL | COMPLEX,
    NUMBER = INTEGER | INEXACT,
    ANY_KIND = BOOLEAN | NUMBER
} Kind;

/* There is one of each, so they compare by address. */
typedef struct {
    const char *name;
    shale_type type;
    Kind kind;
    int bits;
} Element;

const Element *element_named(Span name);
const Element *element_of(shale_type type);
const Element *element_index(void);

/* The element of `kind` with that many bits, or NULL. */
const Element *element_sized(Kind kind, int bits);

int element_bytes(const Element *element);

/* `value` as the element holds it: wrapped, and extended by its sign if it has one. */
int64_t element_wrap(const Element *element, uint64_t value);

/* Moves one integer, or one float's bits, between an int64_t and the element's own bytes. */
int64_t element_load(const Element *element, const void *bytes);
void element_store(const Element *element, int64_t value, void *bytes);

/* A shape, or another short list of integers. */
typedef struct {
    int count;
    int64_t at[SHALE_MAX_DIMS];
} Dims;

/* DYNAMIC if any size is, or if the product is past MAX_EXTENT. */
int64_t dims_product(const Dims *dims);

/* The first place of `value`, or -1. */
int dims_find(const Dims *dims, int64_t value);

/* Whether each entry is above the one before. */
bool dims_rise(const Dims *dims);
Dims dims_filled(int count, int64_t value);

/* The numbers below `count` that are not in `dims`, in order. */
Dims dims_others(const Dims *dims, int count);

/* The entries of `dims` at `places`. */
Dims dims_pick(const Dims *dims, const Dims *places);

/* Copies axis numbers to `axes`, as shale.h takes them, and returns that. */
const int *dims_narrow(const Dims *dims, int *axes);

/* Moves to the next point of a box in C order. False after the last. */
bool dims_advance(Dims *point, const Dims *extents);

/* Whether they are equal wherever both are known. */
bool sizes_agree(int64_t a, int64_t b);
bool shapes_agree(const Dims *a, const Dims *b);

typedef struct {
    const Element *element;
    bool is_tensor;
    Dims shape; /* its count may be UNRANKED */
} MlirType;

bool types_equal(const MlirType *a, const MlirType *b);
bool type_is_static(const MlirType *type);

/* Text for a message. It lasts until the end of the expression that asks for it. */
typedef struct {
    char text[300];
} Phrase;

Phrase type_phrase(const MlirType *type);
Phrase dims_phrase(const Dims *dims);

#endif
