#include "sharding/layout/spec.h"

#include <stdlib.h>

typedef struct {
    const char *text, *at;
    const Mesh *mesh;
    Spec *spec;
    unsigned whole_axes; /* named so far; one of size 1 has no factor to show it */
    Text *tidy;
    Error *error;
} Reader;

static bool accept(Reader *reader, char c)
{
    bool found = *reader->at == c;
    reader->at = after_spaces(reader->at + found);
    return found;
}

static long read_divisor(Reader *reader, char sign, long otherwise)
{
    if (!accept(reader, sign))
        return otherwise;
    char *end;
    long number = strtol(reader->at, &end, 10);
    reader->at = after_spaces(end);
    if (reader->tidy)
        text_add(reader->tidy, "%c%ld", sign, number);
    return number;
}

static bool read_axis(Reader *reader, int dim)
{
    const Mesh *mesh = reader->mesh;
    int length = name_length(reader->at), a = mesh_find_axis(mesh, reader->at, length);
    if (length == 0)
        return error_set(reader->error, ERROR_VALUE,
                         "spec \"%.200s\": expected an axis name, - or ? at \"%.40s\"",
                         reader->text, reader->at);
    if (a < 0)
        return error_set(reader->error, ERROR_VALUE,
                         "spec \"%.200s\": unknown axis \"%.*s\"; the mesh is \"%s\"", reader->text,
                         (int)min64(length, 64), reader->at, mesh->text);
    const MeshAxis *axis = &mesh->axes[a];
    if (reader->tidy)
        text_add(reader->tidy, "%s", axis->name);
    reader->at = after_spaces(reader->at + length);
    long below = read_divisor(reader, '/', 1);
    long size = read_divisor(reader, '%', below > 0 ? axis->size / below : 0);

    bool repeated = reader->whole_axes >> a & 1;
    reader->whole_axes |= (unsigned)(size == axis->size) << a;
    long taken = 1, left = axis->size, last = below;
    for (int f = axis->first_factor; f < axis->first_factor + axis->factor_count; f++) {
        left /= mesh->factors[f].size;
        if (below < 1 || left < below || left / below >= size)
            continue;
        repeated |= layout_factors(&reader->spec->layout) >> f & 1;
        if (!repeated)
            layout_split(&reader->spec->layout, dim, f);
        taken *= mesh->factors[f].size;
        last = left;
    }
    if (repeated)
        return error_set(reader->error, ERROR_VALUE, "spec \"%.200s\": axis \"%s\" is repeated",
                         reader->text, axis->name);
    return (taken == size && last == below) ||
           error_set(reader->error, ERROR_VALUE,
                     "spec \"%.200s\": axis \"%s\" of size %d has no such part; it divides into "
                     "its prime factors, largest first",
                     reader->text, axis->name, axis->size);
}

static bool read_entry(Reader *reader, int dim)
{
    char first = *reader->at;
    if (accept(reader, '-') || accept(reader, '?')) {
        reader->spec->open |= (unsigned)(first == '?') << dim;
        if (reader->tidy)
            text_add(reader->tidy, "%c", first);
        return true;
    }
    while (read_axis(reader, dim)) {
        if (!accept(reader, '*'))
            return true;
        if (reader->tidy)
            text_add(reader->tidy, "*");
    }
    return false;
}

bool spec_parse(Spec *spec, const char *text, const Mesh *mesh, int ndim, Text *tidy, Error *error)
{
    *spec = (Spec){0};
    Reader reader = {text, after_spaces(text), mesh, spec, 0, tidy, error};
    for (int dim = 0; dim < ndim; dim++) {
        if (tidy)
            text_add(tidy, "%s%s", dim ? ", " : "", *reader.at ? "" : "-");
        if (*reader.at && !read_entry(&reader, dim))
            return false;
        if (*reader.at && !accept(&reader, ','))
            return error_set(error, ERROR_VALUE, "spec \"%.200s\": expected a comma at \"%.40s\"",
                             text, reader.at);
    }
    return !*reader.at ||
           error_set(error, ERROR_VALUE,
                     "spec \"%.200s\" has more entries than the array has dimensions (%d)", text,
                     ndim);
}

static void print_entry(const Layout *layout, const Mesh *mesh, int dim, Text *text)
{
    const char *separator = "";
    for (int s = 0; s < layout->count; s++) {
        if (layout->dim[s] != dim)
            continue;
        int first = layout->factor[s], last = first, size = mesh->factors[first].size;
        const MeshAxis *axis = &mesh->axes[mesh->factors[first].axis];
        int end = axis->first_factor + axis->factor_count;
        for (; s + 1 < layout->count && layout->dim[s + 1] == dim &&
               layout->factor[s + 1] == last + 1 && last + 1 < end;
             s++)
            size *= mesh->factors[++last].size;
        text_add(text, "%s%s", separator, axis->name);
        if (last + 1 < end)
            text_add(text, "/%d", mesh->factors[last].stride / mesh->factors[end - 1].stride);
        if (first > axis->first_factor)
            text_add(text, "%%%d", size);
        separator = "*";
    }
    text_add(text, "%s", *separator ? "" : "-");
}

void layout_print(const Layout *layout, const Mesh *mesh, int ndim, Text *text)
{
    text_add(text, "%s", "");
    for (int d = 0; d < ndim; d++) {
        text_add(text, "%s", d ? ", " : "");
        print_entry(layout, mesh, d, text);
    }
}

void factors_print(FactorSet factors, const Mesh *mesh, Text *text)
{
    Layout layout = {0};
    for (int f = 0; f < mesh->factor_count; f++)
        if (factors >> f & 1)
            layout_split(&layout, 0, f);
    print_entry(&layout, mesh, 0, text);
}
