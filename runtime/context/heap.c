#include "runtime/context/heap.h"

#include "runtime/context/errors.h"

#include <stdlib.h>
#include <string.h>

void *context_malloc(shale_context *cx, size_t size)
{
    void *memory = malloc(size);
    if (!memory)
        context_out_of_memory(cx);
    return memory;
}

bool context_reserve(shale_context *cx, void *array_address, int *capacity, int64_t count,
                     size_t size)
{
    if (count <= *capacity)
        return true;
    void *array;
    memcpy(&array, array_address, sizeof array);
    if (count > INT32_MAX / 2 || !(array = realloc(array, 2 * (size_t)count * size))) {
        context_out_of_memory(cx);
        return false;
    }
    memcpy(array_address, &array, sizeof array);
    *capacity = 2 * (int)count;
    return true;
}
