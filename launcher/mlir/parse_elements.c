/* Numbers and dense tensors, read into the bytes that shale_from_host takes. */
#include "launcher/mlir/parser.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* The bits of the nearest 16-bit float that has `fraction` bits after its point. */
static int64_t real_narrow(double value, int fraction)
{
    const int least_exponent = 2 - (1 << (14 - fraction));
    const int64_t infinity = 0x7FFF >> fraction << fraction, sign = signbit(value) ? 0x8000 : 0;
    if (isinf(value))
        return sign | infinity;
    int exponent = value == 0 || ilogb(value) < least_exponent ? least_exponent : ilogb(value);
    /* The leading one lands in the exponent's field, as does a carry from the rounding. */
    int64_t bits = ((int64_t)(exponent - least_exponent) << fraction) +
                   (int64_t)rint(ldexp(fabs(value), fraction - exponent));
    return sign | (bits < infinity ? bits : infinity);
}

static void real_store(const Element *element, double value, void *bytes)
{
    if (element->bits == 64)
        memcpy(bytes, &value, sizeof value);
    else if (element->bits == 32)
        memcpy(bytes, &(float){(float)value}, sizeof(float));
    else
        element_store(element, real_narrow(value, element->type == SHALE_FLOAT16 ? 10 : 7), bytes);
}

static void number_store(Parser *parser, const Number *number, const Element *element, void *bytes)
{
    if (number->is_real != (element->kind == REAL) && !number->is_hexadecimal)
        parser_refuse(parser, number->at, "a value of %s %s", element->name,
                      number->is_real ? "must be an integer" : "needs a point, as in 1.0");
    if (number->is_real) {
        real_store(element, number->real, bytes);
        return;
    }
    /* A signless integer may be spelled either way, and a float in hexadecimal is its bits. */
    const uint64_t half = (uint64_t)1 << (element->bits - 1);
    uint64_t most = element->kind & (SIGNED | INDEX) ? half - 1 : half - 1 + half;
    if (number->is_negative)
        most = element->kind & (UNSIGNED | REAL) ? 0 : half;
    if (number->magnitude > most)
        parser_refuse(parser, number->at, "this value does not fit %s", element->name);
    uint64_t value = number->is_negative ? -number->magnitude : number->magnitude;
    element_store(element, element_wrap(element, value), bytes);
}

static void parse_element_value(Parser *parser, const Element *element, char *bytes)
{
    if (element->kind == COMPLEX) {
        const Element *part = element_sized(REAL, element->bits / 2);
        lex_expect(parser, "(");
        parse_element_value(parser, part, bytes);
        lex_expect(parser, ",");
        parse_element_value(parser, part, bytes + part->bits / 8);
        lex_expect(parser, ")");
    } else if (element->kind == BOOLEAN && lex_accept(parser, "true")) {
        *bytes = 1;
    } else if (element->kind != BOOLEAN || !lex_accept(parser, "false")) {
        Number number = lex_number(parser);
        number_store(parser, &number, element, bytes);
    }
}

const Attribute *parse_scalar(Parser *parser, bool may_have_type)
{
    const char *start = lex_here(parser);
    const Element *element = element_of(SHALE_BOOL);
    if (lex_word(parser).length == 0) {
        element = element_of(lex_number(parser).is_real ? SHALE_FLOAT64 : SHALE_INT64);
        if (may_have_type && lex_accept(parser, ":")) {
            const MlirType *type = parse_type(parser);
            if (type->is_tensor)
                parser_refuse(parser, start, "a tensor's value is written dense<...>");
            element = type->element;
        }
    }
    const char *end = parser->at;
    char *bytes = module_take(parser->module, 1, (size_t)element_bytes(element));
    parser->at = start;
    parse_element_value(parser, element, bytes);
    parser->at = end;
    bool is_integer = element->kind & INTEGRAL;
    Attribute *scalar = attribute_new(parser, is_integer ? ATTRIBUTE_INTEGER : ATTRIBUTE_ELEMENTS);
    scalar->type = parser_scalar_type(parser, element);
    scalar->data = bytes;
    scalar->integer = is_integer ? element_load(element, bytes) : 0;
    return scalar;
}

/* Reads the lists from dimension `axis` inwards, and returns the end of what it stored. */
static char *parse_lists(Parser *parser, const MlirType *type, int axis, char *bytes)
{
    const char *at = lex_here(parser);
    if ((axis < type->shape.count) != (*at == '['))
        parser_refuse(parser, at, "these lists are not nested as %s is", type_phrase(type).text);
    if (!lex_accept(parser, "[")) {
        parse_element_value(parser, type->element, bytes);
        return bytes + element_bytes(type->element);
    }
    int count = 0;
    bool more = lex_next(parser, count, "]");
    for (; more && count < type->shape.at[axis]; more = lex_next(parser, ++count, "]"))
        bytes = parse_lists(parser, type, axis + 1, bytes);
    if (more || count < type->shape.at[axis])
        parser_refuse(parser, at, "this list should have %" PRId64 " entries for %s",
                      type->shape.at[axis], type_phrase(type).text);
    return bytes;
}

static unsigned char *parse_hexadecimal(Parser *parser, size_t *size)
{
    Span text = lex_string(parser);
    if (text.length % 2 || strncmp(text.start, "0x", 2) != 0 ||
        strspn(text.start + 2, "0123456789abcdefABCDEF") != text.length - 2)
        parser_refuse(parser, text.start, "expected \"0x\" and pairs of hexadecimal digits");
    *size = text.length / 2 - 1;
    unsigned char *bytes = module_take(parser->module, *size, 1);
    for (size_t i = 0; i < 2 * *size; i++) {
        char c = text.start[2 + i];
        bytes[i / 2] = (unsigned char)(bytes[i / 2] << 4 | ((c & 15) + (c > '9' ? 9 : 0)));
    }
    return bytes;
}

/* The string holds every element or just one. Booleans come as bytes or as bits. */
static void parse_raw(Parser *parser, Attribute *dense, size_t count)
{
    const char *at = parser->at;
    const Element *element = dense->type->element;
    size_t size = 0, element_size = (size_t)element_bytes(element);
    const unsigned char *bytes = parse_hexadecimal(parser, &size);
    bool is_packed = element->kind == BOOLEAN && size != count && size == (count + 7) / 8;
    dense->is_splat = !is_packed && size == element_size;
    if (!is_packed && !dense->is_splat && size != count * element_size)
        parser_refuse(parser, at, "these %zu bytes are not the elements of %s", size,
                      type_phrase(dense->type).text);
    dense->data = bytes;
    if (element->kind != BOOLEAN)
        return;
    count = dense->is_splat ? 1 : count;
    unsigned char *truths = module_take(parser->module, count, 1);
    for (size_t i = 0; i < count; i++)
        truths[i] = is_packed ? bytes[i / 8] >> i % 8 & 1 : bytes[i] != 0;
    dense->data = truths;
}

const Attribute *parse_dense(Parser *parser)
{
    /* The type comes last, but says how to read the rest. */
    const char *start = lex_here(parser);
    lex_skip_group(parser);
    const size_t length = (size_t)(parser->at - start);
    lex_expect(parser, ":");
    Attribute *dense = attribute_new(parser, ATTRIBUTE_ELEMENTS);
    const MlirType *type = dense->type = parse_type(parser);
    if (!type->is_tensor || !type_is_static(type))
        parser_refuse(parser, start, "a dense constant needs a tensor type of static shape");
    const char *end = parser->at;
    parser->at = start + 1;
    size_t count = (size_t)dims_product(&type->shape);
    size_t element_size = (size_t)element_bytes(type->element);
    if (lex_peek(parser) == '"') {
        parse_raw(parser, dense, count);
    } else if (*parser->at == '[') {
        /* However large the type, the text cannot hold more elements than it has bytes. */
        char *bytes = module_take(parser->module, count < length ? count : length, element_size);
        parse_lists(parser, type, 0, bytes);
        dense->data = bytes;
    } else {
        char *bytes = module_take(parser->module, 1, element_size);
        if (count > 0 || *parser->at != '>')
            parse_element_value(parser, type->element, bytes);
        dense->data = bytes;
        dense->is_splat = true;
    }
    lex_expect(parser, ">");
    parser->at = end;
    return dense;
}

void parse_constant(Parser *parser, Operation *op)
{
    const char *at = lex_here(parser);
    const Attribute *value = parse_attribute(parser);
    if (value->kind != ATTRIBUTE_INTEGER && value->kind != ATTRIBUTE_ELEMENTS)
        parser_refuse(parser, at, "expected a number or a dense tensor");
    operation_put(parser, op, "value", value);
    operation_add_result(parser, op, value->type);
}
