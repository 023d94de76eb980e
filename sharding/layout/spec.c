#include "sharding/layout/spec.h"

#include <stdlib.h>

typedef struct {
    const char *text, *at;
    const Mesh *mesh;
    Spec *spec;
    unsigned whole_axes; /* named so far; one of size 1 has no factor to show it */
    Text *tidy;
    Error *error;
} SpecParser;

static bool accept(SpecParser *parser, char c)
{
    bool found = *parser->at == c;
    parser->at = after_spaces(parser->at + found);
    return found;
}

static long read_divisor(SpecParser *parser, char sign, long otherwise)
{
    if (!accept(parser, sign))
        return otherwise;
    char *end;
    long number = strtol(parser->at, &end, 10);
    parser->at = after_spaces(end);
    if (parser->tidy)
        text_add(parser->tidy, "%c%ld", sign, number);
    return number;
}

static bool read_axis(SpecParser *parser, int dim)
{
    const Mesh *mesh = parser->mesh;
    int length = name_length(parser->at), a = mesh_find_axis(mesh, parser->at, length);
    if (length == 0)
        return error_set(parser->error, ERROR_VALUE,
                         "spec \"%.200s\": expected an axis name, - or ? at \"%.40s\"",
                         parser->text, parser->at);
    if (a < 0)
        return error_set(parser->error, ERROR_VALUE,
                         "spec \"%.200s\": unknown axis \"%.*s\"; the mesh is \"%s\"", parser->text,
                         (int)min64(length, 64), parser->at, mesh->text);
    const MeshAxis *axis = &mesh->axes[a];
    if (parser->tidy)
        text_add(parser->tidy, "%s", axis->name);
    parser->at = after_spaces(parser->at + length);
    long below = read_divisor(parser, '/', 1);
    long size = read_divisor(parser, '%', below > 0 ? axis->size / below : 0);

    bool repeated = parser->whole_axes >> a & 1;
    parser->whole_axes |= (unsigned)(size == axis->size) << a;
    long taken = 1, left = axis->size, last = below;
    for (int f = axis->first_factor; f < axis->first_factor + axis->factor_count; f++) {
        left /= mesh->factors[f].size;
        if (below < 1 || left < below || left / below >= size)
            continue;
        repeated |= layout_factors(&parser->spec->layout) >> f & 1;
        if (!repeated)
            layout_split(&parser->spec->layout, dim, f);
        taken *= mesh->factors[f].size;
        last = left;
    }
    if (repeated)
        return error_set(parser->error, ERROR_VALUE, "spec \"%.200s\": axis \"%s\" is repeated",
                         parser->text, axis->name);
    return (taken == size && last == below) ||
           error_set(parser->error, ERROR_VALUE,
                     "spec \"%.200s\": axis \"%s\" of size %d has no such part; it divides into "
                     "its prime factors, largest first",
                     parser->text, axis->name, axis->size);
}

static bool read_entry(SpecParser *parser, int dim)
{
    char first = *parser->at;
    if (accept(parser, '-') || accept(parser, '?')) {
        parser->spec->open |= (unsigned)(first == '?') << dim;
        if (parser->tidy)
            text_add(parser->tidy, "%c", first);
        return true;
    }
    while (read_axis(parser, dim)) {
        if (!accept(parser, '*'))
            return true;
        if (parser->tidy)
            text_add(parser->tidy, "*");
    }
    return false;
}

bool spec_parse(Spec *spec, const char *text, const Mesh *mesh, int ndim, Text *tidy, Error *error)
{
    *spec = (Spec){0};
    SpecParser parser = {text, after_spaces(text), mesh, spec, 0, tidy, error};
    for (int dim = 0; dim < ndim; dim++) {
        if (tidy)
            text_add(tidy, "%s%s", dim ? ", " : "", *parser.at ? "" : "-");
        if (*parser.at && !read_entry(&parser, dim))
            return false;
        if (*parser.at && !accept(&parser, ','))
            return error_set(error, ERROR_VALUE, "spec \"%.200s\": expected a comma at \"%.40s\"",
                             text, parser.at);
    }
    return !*parser.at ||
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
