/* A picture of how an array lies on the mesh. */
#include "sharding/layout/spec.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    MAX_SHOWN = 8, /* blocks along each side */
    CELL = 16,     /* characters across one */
    LABEL = 48
};

typedef struct {
    int dim, parts, shown;
} Side;

static Side side_of(const Layout *layout, const Mesh *mesh, int dim)
{
    int parts = dim < 0 ? 1 : layout_parts(layout, mesh, dim);
    return (Side){dim, parts, parts < MAX_SHOWN ? parts : MAX_SHOWN};
}

static void range_label(const Layout *layout, const Shape *shape, Side side, int part, char *label)
{
    *label = 0;
    if (side.dim >= 0)
        snprintf(label, LABEL, "%" PRId64 ":%" PRId64,
                 layout_cut(layout, side.dim, shape->extent[side.dim], side.parts, part),
                 layout_cut(layout, side.dim, shape->extent[side.dim], side.parts, part + 1));
}

static void draw_rule(Side across, Text *text)
{
    text_add(text, "%*s +", CELL, "");
    for (int column = 0; column < across.shown; column++)
        text_add(text, "%.*s+", CELL, "--------------------------------");
    text_add(text, "\n");
}

static void draw_cell(const Mesh *mesh, FactorSet sharing, int rank, Text *text)
{
    char label[LABEL];
    int count = mesh_group_size(mesh, sharing), length = 0;
    for (int i = 0; i < (count > 3 ? 1 : count); i++)
        length += snprintf(label + length, (size_t)(LABEL - length), i ? ",%d" : "%d",
                           mesh_group_member(mesh, sharing, rank, i));
    if (count > 3)
        snprintf(label + length, (size_t)(LABEL - length), " +%d more", count - 1);
    text_add(text, " %-*s|", CELL - 1, label);
}

void layout_draw(const Layout *layout, const Mesh *mesh, const Shape *shape, Text *text)
{
    int first = layout->count ? layout->dim[0] : 0,
        last = layout->count ? layout->dim[layout->count - 1] : 0;
    if (first == last && shape->ndim > 1) {
        first = 0;
        last = last == 0 ? 1 : last;
    }
    Side down = side_of(layout, mesh, shape->ndim > 1 ? first : -1);
    Side across = side_of(layout, mesh, shape->ndim > 0 ? last : -1);
    FactorSet sharing = mesh_all(mesh) & ~layout_factors_of(layout, 1U << first | 1U << last);

    text_add(text, "%s as \"", shape_text(shape).text);
    layout_print(layout, mesh, shape->ndim, text);
    text_add(text, "\" on %s; cells list ranks of the mesh\n%*s ", mesh->text, CELL, "");
    char label[LABEL];
    for (int column = 0; column < across.shown; column++) {
        range_label(layout, shape, across, column, label);
        text_add(text, "  %-*s", column + 1 < across.shown ? CELL - 1 : 0, label);
    }
    text_add(text, "\n");
    for (int row = 0; row < down.shown; row++) {
        draw_rule(across, text);
        range_label(layout, shape, down, row, label);
        text_add(text, "%*s |", CELL, label);
        int rank = layout_rank_with(layout, mesh, down.dim, row, 0);
        for (int column = 0; column < across.shown; column++)
            draw_cell(mesh, sharing, layout_rank_with(layout, mesh, across.dim, column, rank),
                      text);
        text_add(text, "\n");
    }
    draw_rule(across, text);
    if (down.shown < down.parts || across.shown < across.parts)
        text_add(text, "The first %d x %d of %d x %d blocks.\n", down.shown, across.shown,
                 down.parts, across.parts);
}
