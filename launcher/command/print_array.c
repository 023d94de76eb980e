#include "launcher/command/print_array.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* As in NumPy: past this many elements, only so many at each end of an axis. */
enum { MOST_SHOWN = 1000, EDGE = 3 };

typedef struct {
    FILE *file;
    shale_type type; /* of `next` */
    int ndim;
    const int64_t *shape, *shown;
    const char *next;
} Printer;

/* With the fewest digits that read back the same. */
static void print_real(Printer *printer, bool is_single)
{
    float single = 0;
    double value = 0;
    const size_t size = is_single ? sizeof single : sizeof value;
    memcpy(is_single ? (void *)&single : (void *)&value, printer->next, size);
    printer->next += size;
    value = is_single ? single : value;
    char text[40];
    for (int digits = is_single ? 6 : 15; digits <= 17; digits++) {
        (void)snprintf(text, sizeof text, "%.*g", digits, value);
        if (value == (is_single ? strtof(text, NULL) : strtod(text, NULL)))
            break;
    }
    (void)fprintf(printer->file, "%s%s", value == value ? text : "nan",
                  strpbrk(text, ".en") ? "" : ".0");
}

static void print_element(Printer *printer)
{
    const shale_type type = printer->type;
    if (type == SHALE_BOOL) {
        (void)fputs(*printer->next++ ? "true" : "false", printer->file);
    } else if (type == SHALE_INT64 || type == SHALE_UINT64) {
        int64_t value = 0;
        memcpy(&value, printer->next, sizeof value);
        printer->next += sizeof value;
        (void)fprintf(printer->file, type == SHALE_INT64 ? "%" PRId64 : "%" PRIu64, value);
    } else if (type == SHALE_FLOAT32 || type == SHALE_FLOAT64) {
        print_real(printer, type == SHALE_FLOAT32);
    } else {
        for (int part = 0; part < 2; part++) {
            (void)fputs(part ? ", " : "(", printer->file);
            print_real(printer, type == SHALE_COMPLEX64);
        }
        (void)fputc(')', printer->file);
    }
}

static void print_separator(const Printer *printer, int axis)
{
    if (axis == printer->ndim - 1)
        (void)fputs(", ", printer->file);
    else
        (void)fprintf(printer->file, ",\n%*s", axis + 1, "");
}

static void print_lists(Printer *printer, int axis)
{
    if (axis == printer->ndim) {
        print_element(printer);
        return;
    }
    (void)fputc('[', printer->file);
    for (int64_t i = 0; i < printer->shown[axis]; i++) {
        if (i > 0)
            print_separator(printer, axis);
        if (i == EDGE && printer->shown[axis] < printer->shape[axis]) {
            (void)fputs("...", printer->file);
            print_separator(printer, axis);
        }
        print_lists(printer, axis + 1);
    }
    (void)fputc(']', printer->file);
}

/* What is shown of `a`, in one of the types that print_element knows. */
static shale_array array_abridge(shale_array a)
{
    const bool is_large = shale_element_count(a) > MOST_SHOWN;
    for (int axis = 0; is_large && shale_ok(a.context) && axis < shale_ndim(a); axis++) {
        if (shale_shape(a)[axis] <= (int64_t)2 * EDGE)
            continue;
        shale_array ends[] = {shale_slice_axis(a, axis, 0, EDGE, 1),
                              shale_slice_axis(a, axis, -EDGE, SHALE_OMITTED, 1)};
        a = shale_concatenate(2, ends, axis);
    }
    const shale_type type = shale_dtype(a);
    if (type == SHALE_FLOAT16 || type == SHALE_BFLOAT16)
        return shale_astype(a, SHALE_FLOAT32);
    return type > SHALE_BOOL && type < SHALE_UINT64 ? shale_astype(a, SHALE_INT64) : a;
}

void print_array(shale_array a, FILE *file)
{
    shale_context *cx = a.context;
    shale_scope scope = shale_enter(cx);
    shale_array shown = array_abridge(a);
    const size_t count = shale_ok(cx) ? (size_t)shale_element_count(shown) : 0;
    char *data = calloc(count + 1, (size_t)shale_type_size(SHALE_COMPLEX128));
    if (shale_any_rank(cx, !data))
        shale_raise(cx, SHALE_ERROR_MEMORY, "out of memory for printing an array");
    if (data && shale_to_host(shown, data) == SHALE_OK) {
        Printer printer = {file,           shale_dtype(shown), shale_ndim(a),
                           shale_shape(a), shale_shape(shown), data};
        if (count > 0)
            print_lists(&printer, 0);
        (void)fprintf(file, "%s : %s", count > 0 ? "" : "[]", shale_type_name(shale_dtype(a)));
        for (int axis = 0; axis < printer.ndim; axis++)
            (void)fprintf(file, "%s%" PRId64, axis ? ", " : "[", printer.shape[axis]);
        (void)fputs(printer.ndim ? "]\n" : "\n", file);
    }
    free(data);
    shale_leave(scope);
}
