/* Element types. */
#ifndef OPS_SCALAR_TYPE_H
#define OPS_SCALAR_TYPE_H

#include <stdbool.h>
#include <stdint.h>

/* In the order of shale_type. */
typedef enum {
    TYPE_BOOL,
    TYPE_INT8,
    TYPE_INT16,
    TYPE_INT32,
    TYPE_INT64,
    TYPE_UINT8,
    TYPE_UINT16,
    TYPE_UINT32,
    TYPE_UINT64,
    TYPE_FLOAT16,
    TYPE_BFLOAT16,
    TYPE_FLOAT32,
    TYPE_FLOAT64,
    TYPE_COMPLEX64,
    TYPE_COMPLEX128,
    TYPE_COUNT
} Type;

/* Families of types, as bits so that a set of them is a mask. */
enum {
    KIND_BOOL = 1,
    KIND_SIGNED = 2,
    KIND_UNSIGNED = 4,
    KIND_HALF = 8, /* stored in 16 bits, computed in float32 */
    KIND_REAL = 16,
    KIND_COMPLEX = 32,
    KIND_INTEGER = KIND_SIGNED | KIND_UNSIGNED,
    KIND_FLOAT = KIND_HALF | KIND_REAL
};

typedef struct {
    const char *name;   /* NumPy's */
    const char *c_name; /* what holds one element in C */
    int size;
    unsigned kind;
} TypeInfo;

extern const TypeInfo type_info[TYPE_COUNT];

/* One element of any type, in its own representation from the first byte on. */
typedef union {
    unsigned char bytes[16];
    int64_t int64;
    uint64_t uint64;
    float float32;
    double float64;
    double parts[2];
} Scalar;

static inline int type_size(Type type)
{
    return type_info[type].size;
}

static inline bool type_is(Type type, unsigned kinds)
{
    return (type_info[type].kind & kinds) != 0;
}

/* The type of a complex number's parts; any other type is its own. */
Type type_part(Type type);

/* The signed integer type of a size. */
Type type_signed(int size);

#endif
