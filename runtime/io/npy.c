#include "runtime/io/npy.h"

#include <stdio.h>
#include <stdlib.h>

#define MAGIC "\x93NUMPY"
#define LITTLE (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__)

enum { MAGIC_SIZE = 6, ALIGNMENT = 64, MAX_WORD = 32 };

int64_t stored_bytes(const StoredArray *stored)
{
    int64_t bytes = type_size(stored->type);
    bool empty = false;
    for (int d = 0; d < stored->shape.ndim; d++) {
        bytes = saturating_multiply(bytes, max64(1, stored->shape.extent[d]));
        empty |= stored->shape.extent[d] == 0;
    }
    return empty && bytes < INT64_MAX ? 0 : bytes;
}

static char type_letter(Type type)
{
    if (type_is(type, KIND_INTEGER))
        return type_is(type, KIND_SIGNED) ? 'i' : 'u';
    if (type_is(type, KIND_FLOAT))
        return 'f';
    return type == TYPE_BOOL ? 'b' : 'c';
}

/* ---- The header's text is a Python dict of three keys ---- */

typedef struct {
    const char *at, *end;
} Cursor;

static bool take(Cursor *cursor, const char *token)
{
    while (cursor->at < cursor->end && *cursor->at && strchr(" \t\r\n", *cursor->at))
        cursor->at++;
    size_t size = strlen(token);
    if ((size_t)(cursor->end - cursor->at) < size || memcmp(cursor->at, token, size) != 0)
        return false;
    cursor->at += size;
    return true;
}

static bool take_string(Cursor *cursor, char word[MAX_WORD])
{
    if (!take(cursor, "'") && !take(cursor, "\""))
        return false;
    char quote = cursor->at[-1];
    for (int size = 0; size < MAX_WORD && cursor->at < cursor->end; size++) {
        word[size] = *cursor->at++;
        if (word[size] == quote) {
            word[size] = '\0';
            return true;
        }
        if (word[size] < ' ' || word[size] > '~')
            return false;
    }
    return false;
}

static bool take_extent(Cursor *cursor, int64_t *extent)
{
    take(cursor, "");
    const char *first = cursor->at;
    for (*extent = 0; cursor->at < cursor->end && *cursor->at >= '0' && *cursor->at <= '9';) {
        int digit = *cursor->at++ - '0';
        *extent = min64(saturating_multiply(*extent, 10), INT64_MAX - digit) + digit;
    }
    if (cursor->at == first)
        return false;
    take(cursor, "L"); /* Python 2 wrote long integers so */
    return true;
}

/* These return false with no error for bad syntax. */
static bool parse_shape(Cursor *cursor, StoredArray *stored, Error *error)
{
    Shape *shape = &stored->shape;
    if (!take(cursor, "("))
        return false;
    for (shape->ndim = 0; !take(cursor, ")");) {
        if (shape->ndim == MAX_DIMS)
            return error_set(error, ERROR_UNSUPPORTED, "the array has more than %d dimensions",
                             MAX_DIMS);
        if (!take_extent(cursor, &shape->extent[shape->ndim++]))
            return false;
        if (!take(cursor, ","))
            return take(cursor, ")");
    }
    return true;
}

static bool parse_order(Cursor *cursor, StoredArray *stored, Error *error)
{
    (void)error;
    stored->fortran_order = take(cursor, "True");
    return stored->fortran_order || take(cursor, "False");
}

static const char *lacking_type_name(char letter)
{
    static const struct {
        char letter;
        const char *name;
    } names[] = {{'O', "object"},     {'S', "bytes"},      {'U', "string"},
                 {'V', "void"},       {'M', "datetime64"}, {'m', "timedelta64"},
                 {'f', "longdouble"}, {'c', "clongdouble"}};
    for (int i = 0; i < COUNT_OF(names); i++)
        if (names[i].letter == letter)
            return names[i].name;
    return "unknown";
}

static bool parse_type(Cursor *cursor, StoredArray *stored, Error *error)
{
    char word[MAX_WORD];
    if (take(cursor, "[") || take(cursor, "("))
        return error_set(error, ERROR_TYPE,
                         "structured arrays are not supported; save each field on its own");
    if (!take_string(cursor, word) || !word[0])
        return false;
    const char *code = word + (strchr("<>|=", word[0]) != NULL);
    for (Type type = 0; type < TYPE_COUNT; type++) {
        char expected[MAX_WORD];
        snprintf(expected, sizeof expected, "%c%d", type_letter(type), type_size(type));
        if (type != TYPE_BFLOAT16 && strcmp(code, expected) == 0) {
            stored->type = type;
            stored->swap_bytes = word[0] == (LITTLE ? '>' : '<');
            return true;
        }
    }
    return error_set(error, ERROR_TYPE, "%s arrays ('%s') are not supported",
                     lacking_type_name(code[0]), word);
}

static bool parse_dict(Cursor *cursor, StoredArray *stored, Error *error)
{
    static const struct {
        const char *name;
        bool (*parse)(Cursor *cursor, StoredArray *stored, Error *error);
    } keys[] = {{"descr", parse_type}, {"fortran_order", parse_order}, {"shape", parse_shape}};
    unsigned seen = 0;
    if (!take(cursor, "{"))
        return false;
    for (int entry = 0; entry < COUNT_OF(keys); entry++) {
        char word[MAX_WORD];
        if ((entry > 0 && !take(cursor, ",")) || !take_string(cursor, word) || !take(cursor, ":"))
            return false;
        int key = 0;
        while (key < COUNT_OF(keys) && strcmp(word, keys[key].name) != 0)
            key++;
        if (key == COUNT_OF(keys) || seen >> key & 1 || !keys[key].parse(cursor, stored, error))
            return false;
        seen |= 1U << key;
    }
    take(cursor, ",");
    return take(cursor, "}") && take(cursor, "") && cursor->at == cursor->end;
}

static bool refuse_other_format(Cursor file, Error *error)
{
    const char *cause = "this is not a .npy file";
    if (file.at == file.end)
        cause = "the file is empty";
    else if (take(&file, "PK"))
        cause = "this is a zip or .npz archive, not a .npy file";
    else if (take(&file, "\x89HDF"))
        cause = "this is an HDF5 file, not a .npy file: load it with load_hdf5";
    return error_set(error, ERROR_VALUE, "%s", cause);
}

bool npy_parse(const void *bytes, int64_t size, StoredArray *stored, Error *error)
{
    const unsigned char *raw = bytes;
    const char *text = bytes;
    if (size == 0 || memcmp(bytes, MAGIC, (size_t)min64(size, MAGIC_SIZE)) != 0)
        return refuse_other_format((Cursor){text, text + size}, error);
    if (size < 12)
        return error_set(error, ERROR_VALUE, "the file is cut short in its header");
    if (raw[6] < 1 || raw[6] > 3 || raw[7] != 0)
        return error_set(error, ERROR_UNSUPPORTED, ".npy version %d.%d is not supported", raw[6],
                         raw[7]);

    int start = raw[6] == 1 ? 10 : 12;
    int64_t length = 0;
    for (int i = start - 1; i >= 8; i--)
        length = length << 8 | raw[i];
    *stored = (StoredArray){.offset = start + length};

    /* Parse even a header that is too long: it is a structured type's, and that is the news. */
    Cursor cursor = {text + start, text + min64(stored->offset, size)};
    bool parsed = parse_dict(&cursor, stored, error);
    if (stored->offset > NPY_MAX_HEADER)
        return error_set(error, ERROR_VALUE, "the header is longer than the limit of %d bytes",
                         NPY_MAX_HEADER);
    if (stored->offset > size)
        return error_set(error, ERROR_VALUE, "the file is cut short in its header");
    if (!parsed)
        return error_set(error, ERROR_VALUE, "the .npy header is malformed at byte %d",
                         (int)(cursor.at - text));
    if (stored_bytes(stored) == INT64_MAX)
        return error_set(error, ERROR_VALUE, "the header's shape is too large");
    return true;
}

int npy_format(Type type, const Shape *shape, char header[NPY_MAX_WRITTEN_HEADER])
{
    enum { START = 10 };
    const char *order = type_size(type) == 1 ? "|" : LITTLE ? "<" : ">";
    int end = START + snprintf(header + START, NPY_MAX_WRITTEN_HEADER - START,
                               "{'descr': '%s%c%d', 'fortran_order': False, 'shape': %s, }", order,
                               type_letter(type), type_size(type), shape_text(shape).text);
    int size = (int)ceil_div(end + 1, ALIGNMENT) * ALIGNMENT;
    const unsigned char prefix[START] = {
        0x93, 'N', 'U', 'M', 'P', 'Y', 1, 0, (size - START) & 0xff, (size - START) >> 8};
    memcpy(header, prefix, START);
    memset(header + end, ' ', (size_t)(size - end));
    header[size - 1] = '\n';
    return size;
}
