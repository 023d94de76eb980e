#include "runtime/record/external.h"

#include <stdlib.h>

ExternalBuffer *external_of(const shale_context *cx, const Cell *cell)
{
    ExternalBuffer *adopted = context_handles(cx)->externals;
    while (adopted && adopted->cell != cell)
        adopted = adopted->next;
    return adopted;
}

void externals_collect(shale_context *cx, bool all)
{
    for (ExternalBuffer **link = &context_handles(cx)->externals; *link;) {
        ExternalBuffer *adopted = *link;
        Cell *cell = adopted->cell;
        if (!vertex_is_pending(cell->value) && cell->value->storage) {
            vertex_release(cx, adopted->resident);
            adopted->resident = vertex_retain(cell->value);
        }
        if (!all && (cell->handles || cell->children > 1 ||
                     (vertex_is_pending(cell->value) && !cell->value->is_deferred))) {
            link = &adopted->next;
            continue;
        }
        *link = adopted->next;
        /* Pending values and compiled functions may still read the block. */
        adopted->resident->storage->release = adopted->buffer.release;
        adopted->resident->storage->user = adopted->buffer.user;
        vertex_release(cx, adopted->resident);
        cell->children--;
        cell_collect(cx, cell);
        if (adopted->halo)
            adopted->free_halo(cx, adopted->halo);
        free(adopted);
    }
}
