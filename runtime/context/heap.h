/* Memory for the library's own structures. A shortage becomes a local error. */
#ifndef RUNTIME_CONTEXT_HEAP_H
#define RUNTIME_CONTEXT_HEAP_H

#include <shale.h>

void *context_malloc(shale_context *cx, size_t size);

/* Makes room for `count` elements in a malloc'd array. */
bool context_reserve(shale_context *cx, void *array_address, int *capacity, int64_t count,
                     size_t size);

#endif
