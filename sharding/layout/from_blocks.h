/* Finds the layout in blocks that the caller has cut. */
#ifndef SHARDING_LAYOUT_FROM_BLOCKS_H
#define SHARDING_LAYOUT_FROM_BLOCKS_H

#include "sharding/layout/layout.h"

/* `blocks` has each rank's box. The layout's tables, with their hashes, are put in `tables`, which
 * has room for mesh->size + 3 * MAX_DIMS entries. Fails if the blocks leave a gap, overlap, or are
 * not a grid on the mesh. */
bool layout_from_blocks(Layout *layout, const Mesh *mesh, const Shape *shape, const Box *blocks,
                        int64_t *tables, Error *error);

#endif
