#include "launcher/mlir/types.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* The first rows are in the order of shale_type. */
static const Element elements[] = {
    {"i1", SHALE_BOOL, BOOLEAN, 1},
    {"i8", SHALE_INT8, SIGNLESS, 8},
    {"i16", SHALE_INT16, SIGNLESS, 16},
    {"i32", SHALE_INT32, SIGNLESS, 32},
    {"i64", SHALE_INT64, SIGNLESS, 64},
    {"ui8", SHALE_UINT8, UNSIGNED, 8},
    {"ui16", SHALE_UINT16, UNSIGNED, 16},
    {"ui32", SHALE_UINT32, UNSIGNED, 32},
    {"ui64", SHALE_UINT64, UNSIGNED, 64},
    {"f16", SHALE_FLOAT16, REAL, 16},
    {"bf16", SHALE_BFLOAT16, REAL, 16},
    {"f32", SHALE_FLOAT32, REAL, 32},
    {"f64", SHALE_FLOAT64, REAL, 64},
    {"complex<f32>", SHALE_COMPLEX64, COMPLEX, 64},
    {"complex<f64>", SHALE_COMPLEX128, COMPLEX, 128},
    {"index", SHALE_INT64, INDEX, 64},
    {"si8", SHALE_INT8, SIGNED, 8},
    {"si16", SHALE_INT16, SIGNED, 16},
    {"si32", SHALE_INT32, SIGNED, 32},
    {"si64", SHALE_INT64, SIGNED, 64},
};
enum { ELEMENT_COUNT = sizeof elements / sizeof *elements };

const Element *element_named(Span name)
{
    for (int i = 0; i < ELEMENT_COUNT; i++)
        if (span_is(name, elements[i].name))
            return &elements[i];
    return NULL;
}

const Element *element_of(shale_type type)
{
    return &elements[type];
}

const Element *element_index(void)
{
    return &elements[SHALE_COMPLEX128 + 1];
}

const Element *element_sized(Kind kind, int bits)
{
    for (int i = 0; i < ELEMENT_COUNT; i++)
        if (elements[i].kind == kind && elements[i].bits == bits)
            return &elements[i];
    return NULL;
}

int element_bytes(const Element *element)
{
    return (element->bits + 7) / 8;
}

int64_t element_wrap(const Element *element, uint64_t value)
{
    uint64_t sign = (uint64_t)1 << (element->bits - 1);
    value &= sign | (sign - 1);
    return (int64_t)(element->kind & (SIGNLESS | SIGNED) ? (value ^ sign) - sign : value);
}

typedef union {
    uint8_t bits8;
    uint16_t bits16;
    uint32_t bits32;
    uint64_t bits64;
} ElementBits;

int64_t element_load(const Element *element, const void *bytes)
{
    ElementBits word = {.bits64 = 0};
    int size = element_bytes(element);
    memcpy(&word, bytes, (size_t)size);
    return element_wrap(element, size == 1   ? word.bits8
                                 : size == 2 ? word.bits16
                                 : size == 4 ? word.bits32
                                             : word.bits64);
}

void element_store(const Element *element, int64_t value, void *bytes)
{
    int size = element_bytes(element);
    ElementBits word = size == 1   ? (ElementBits){.bits8 = (uint8_t)value}
                       : size == 2 ? (ElementBits){.bits16 = (uint16_t)value}
                       : size == 4 ? (ElementBits){.bits32 = (uint32_t)value}
                                   : (ElementBits){.bits64 = (uint64_t)value};
    memcpy(bytes, &word, (size_t)size);
}

int64_t dims_product(const Dims *dims)
{
    int64_t product = 1;
    bool empty = false;
    for (int i = 0; i < dims->count; i++) {
        if (dims->at[i] == 0)
            empty = true;
        else if (dims->at[i] < 0 || __builtin_mul_overflow(product, dims->at[i], &product) ||
                 product > MAX_EXTENT)
            return DYNAMIC;
    }
    return dims->count == UNRANKED ? DYNAMIC : empty ? 0 : product;
}

int dims_find(const Dims *dims, int64_t value)
{
    for (int i = 0; i < dims->count; i++)
        if (dims->at[i] == value)
            return i;
    return -1;
}

bool dims_rise(const Dims *dims)
{
    for (int i = 1; i < dims->count; i++)
        if (dims->at[i - 1] >= dims->at[i])
            return false;
    return true;
}

Dims dims_filled(int count, int64_t value)
{
    Dims dims = {.count = count};
    for (int i = 0; i < count; i++)
        dims.at[i] = value;
    return dims;
}

Dims dims_others(const Dims *dims, int count)
{
    Dims others = {0};
    for (int i = 0; i < count; i++)
        if (dims_find(dims, i) < 0)
            others.at[others.count++] = i;
    return others;
}

Dims dims_pick(const Dims *dims, const Dims *places)
{
    Dims picked = {.count = places->count};
    for (int i = 0; i < places->count; i++)
        picked.at[i] = dims->at[places->at[i]];
    return picked;
}

const int *dims_narrow(const Dims *dims, int *axes)
{
    for (int i = 0; i < dims->count; i++)
        axes[i] = (int)dims->at[i];
    return axes;
}

bool dims_advance(Dims *point, const Dims *extents)
{
    for (int i = point->count; i-- > 0; point->at[i] = 0)
        if (++point->at[i] < extents->at[i])
            return true;
    return false;
}

bool sizes_agree(int64_t a, int64_t b)
{
    return a == b || a == DYNAMIC || b == DYNAMIC;
}

bool shapes_agree(const Dims *a, const Dims *b)
{
    if (a->count != b->count)
        return a->count == UNRANKED || b->count == UNRANKED;
    for (int i = 0; i < a->count; i++)
        if (!sizes_agree(a->at[i], b->at[i]))
            return false;
    return true;
}

bool types_equal(const MlirType *a, const MlirType *b)
{
    bool equal = a->element == b->element && a->is_tensor == b->is_tensor &&
                 a->shape.count == b->shape.count;
    for (int i = 0; equal && i < a->shape.count; i++)
        equal = a->shape.at[i] == b->shape.at[i];
    return equal;
}

bool type_is_static(const MlirType *type)
{
    return type->shape.count != UNRANKED && dims_find(&type->shape, DYNAMIC) < 0;
}

static void phrase_add(Phrase *phrase, const char *text)
{
    size_t length = strlen(phrase->text);
    (void)snprintf(phrase->text + length, sizeof phrase->text - length, "%s", text);
}

static void phrase_add_dims(Phrase *phrase, const Dims *dims, const char *separator)
{
    if (dims->count == UNRANKED)
        phrase_add(phrase, "*");
    for (int i = 0; i < dims->count; i++) {
        char number[24] = "?";
        if (dims->at[i] != DYNAMIC)
            (void)snprintf(number, sizeof number, "%" PRId64, dims->at[i]);
        phrase_add(phrase, i ? separator : "");
        phrase_add(phrase, number);
    }
}

Phrase type_phrase(const MlirType *type)
{
    Phrase phrase = {""};
    phrase_add(&phrase, type->is_tensor ? "tensor<" : "");
    phrase_add_dims(&phrase, &type->shape, "x");
    phrase_add(&phrase, type->shape.count ? "x" : "");
    phrase_add(&phrase, type->element->name);
    phrase_add(&phrase, type->is_tensor ? ">" : "");
    return phrase;
}

Phrase dims_phrase(const Dims *dims)
{
    Phrase phrase = {"["};
    phrase_add_dims(&phrase, dims, ", ");
    phrase_add(&phrase, "]");
    return phrase;
}
