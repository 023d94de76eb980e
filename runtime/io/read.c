#include "runtime/io/read.h"

#include "runtime/context/pool.h"

enum {
    BUFFER_BYTES = 1 << 20, /* more take fewer system calls, and more memory */
    MAX_GAP_BYTES = 512,    /* reading through a gap this small is cheaper than another call */
    MIN_TILE_WIDTH = 16     /* elements that a transposing copy should write side by side */
};

typedef struct {
    int64_t extent, in_file, in_memory; /* the strides are in elements */
} FileAxis;

/* Elements to read. Its steps go forwards through the file, and the longest is first. */
typedef struct {
    int count;
    FileAxis steps[MAX_DIMS];
    int64_t offset; /* in bytes */
    char *memory;
} FileRegion;

typedef struct {
    shale_context *context;
    const Input *input;
    const StoredArray *stored;
    int size;
    char *buffer; /* made when it is first needed */
    Error *error;
} FileReader;

static void region_insert(FileRegion *region, FileAxis step, int size)
{
    if (step.extent == 1)
        return;
    if (step.in_file < 0) {
        region->offset += (step.extent - 1) * step.in_file * size;
        region->memory += (step.extent - 1) * step.in_memory * size;
        step = (FileAxis){step.extent, -step.in_file, -step.in_memory};
    }
    int at = region->count++;
    for (; at > 0 && region->steps[at - 1].in_file < step.in_file; at--)
        region->steps[at] = region->steps[at - 1];
    region->steps[at] = step;
}

/* Joins steps that continue one another, in the file and in memory. */
static void region_merge(FileRegion *region)
{
    int last = 0;
    for (int s = 1; s < region->count; s++) {
        FileAxis outer = region->steps[last], inner = region->steps[s];
        if (outer.in_file == inner.extent * inner.in_file &&
            outer.in_memory == inner.extent * inner.in_memory)
            inner.extent *= outer.extent;
        else
            last++;
        region->steps[last] = inner;
    }
    if (region->count == 0)
        region->steps[0] = (FileAxis){1, 1, 1};
    region->count = last + 1;
}

static FileRegion region_of(const StoredArray *stored, const Map *map, const Box *part,
                            const Block *block)
{
    int size = type_size(stored->type), ndim = stored->shape.ndim;
    int64_t strides[MAX_DIMS], in_file[MAX_DIMS] = {0}, in_memory[MAX_DIMS], stride = 1;
    FileRegion region = {.offset = stored->offset, .memory = block->data};
    int64_t first = 0;
    for (int i = 0; i < ndim; i++) {
        int d = stored->fortran_order ? i : ndim - 1 - i;
        strides[d] = stride;
        stride *= stored->shape.extent[d];
        first += map->offset[d] * strides[d];
    }
    for (int t = 0; t < map->term_count; t++)
        in_file[map->from[t]] += map->step[t] * strides[map->to[t]];
    Shape held = box_shape(&block->box);
    shape_strides(&held, in_memory);
    for (int d = 0; d < part->ndim; d++) {
        first += part->start[d] * in_file[d];
        region.memory += (part->start[d] - block->box.start[d]) * in_memory[d] * size;
        region_insert(&region, (FileAxis){box_extent(part, d), in_file[d], in_memory[d]}, size);
    }
    region.offset += first * size;
    region_merge(&region);
    return region;
}

static bool read_elements(const FileReader *reader, char *data, int64_t count, int64_t offset)
{
    Type type = reader->stored->type;
    int64_t bytes = count * reader->size;
    if (!input_read(reader->input, data, bytes, offset, reader->error))
        return false;
    if (type == TYPE_BOOL) /* kernels count on 0 and 1 */
        for (int64_t i = 0; i < bytes; i++)
            data[i] = (char)(data[i] != 0);
    int width = type_size(type_part(type));
    if (reader->stored->swap_bytes)
        for (char *word = data; word < data + bytes; word += width)
            for (int i = 0; i < width / 2; i++) {
                char byte = word[i];
                word[i] = word[width - 1 - i];
                word[width - 1 - i] = byte;
            }
    return true;
}

/* A region as it lies in the buffer. The steps from `first_in_run` on are read as one run of
 * `run` elements, gaps and all, and the runs lie end to end. */
typedef struct {
    int first_in_run;
    int64_t run, runs;
} Packing;

static Packing region_packing(const FileRegion *region, int size)
{
    Packing packing = {.first_in_run = region->count, .run = 1, .runs = 1};
    for (; packing.first_in_run > 0; packing.first_in_run--) {
        FileAxis step = region->steps[packing.first_in_run - 1];
        if (step.extent > 1 && (step.in_file - packing.run) * size > MAX_GAP_BYTES)
            break;
        packing.run += (step.extent - 1) * step.in_file;
    }
    for (int s = 0; s < packing.first_in_run; s++)
        packing.runs *= region->steps[s].extent;
    return packing;
}

static bool read_through_buffer(FileReader *reader, const FileRegion *region, Packing packing)
{
    if (!reader->buffer && !(reader->buffer = context_allocate(reader->context, BUFFER_BYTES)))
        return error_set(reader->error, ERROR_MEMORY, "out of memory for a file buffer");
    for (int64_t run = 0; run < packing.runs; run++) {
        int64_t first = 0, rest = run;
        for (int s = packing.first_in_run - 1; s >= 0; rest /= region->steps[s--].extent)
            first += rest % region->steps[s].extent * region->steps[s].in_file;
        if (!read_elements(reader, reader->buffer + run * packing.run * reader->size, packing.run,
                           region->offset + first * reader->size))
            return false;
    }

    Shape shape = {.ndim = region->count};
    int64_t in_buffer[MAX_DIMS], in_memory[MAX_DIMS], stride = packing.run;
    for (int s = region->count - 1; s >= 0; s--) {
        FileAxis step = region->steps[s];
        shape.extent[s] = step.extent;
        in_memory[s] = step.in_memory;
        in_buffer[s] = s >= packing.first_in_run ? step.in_file : stride;
        stride *= s >= packing.first_in_run ? 1 : step.extent;
    }
    strided_copy(&shape, reader->size, region->memory, in_memory, reader->buffer, in_buffer);
    return true;
}

/* The longest step, so that runs stay long, but not the last few neighbours in memory. */
static int step_to_halve(const FileRegion *region)
{
    int fallback = 0;
    for (int s = 0; s < region->count; s++) {
        FileAxis step = region->steps[s];
        if (step.extent > (abs64(step.in_memory) == 1 ? MIN_TILE_WIDTH : 1))
            return s;
        if (step.extent > 1)
            fallback = s;
    }
    return fallback;
}

static bool read_region(FileReader *reader, const FileRegion *region)
{
    FileAxis inner = region->steps[0];
    if (region->count == 1 && inner.in_file == 1 && inner.in_memory == 1)
        return read_elements(reader, region->memory, inner.extent, region->offset);
    Packing packing = region_packing(region, reader->size);
    if (saturating_multiply(packing.runs, packing.run * reader->size) <= BUFFER_BYTES)
        return read_through_buffer(reader, region, packing);

    int s = step_to_halve(region);
    FileAxis step = region->steps[s];
    int64_t half = step.extent / 2;
    FileRegion low = *region, high = *region;
    low.steps[s].extent = half;
    high.steps[s].extent -= half;
    high.offset += half * step.in_file * reader->size;
    high.memory += half * step.in_memory * reader->size;
    return read_region(reader, &low) && read_region(reader, &high);
}

double read_workspace(const CallFrame *frame)
{
    (void)frame;
    return BUFFER_BYTES;
}

bool read_part(shale_context *cx, const Input *input, const StoredArray *stored, const Map *map,
               const Box *part, const Block *block, Error *error)
{
    FileReader reader = {cx, input, stored, type_size(stored->type), NULL, error};
    FileRegion region = region_of(stored, map, part, block);
    bool ok = read_region(&reader, &region);
    context_free(cx, reader.buffer);
    return ok;
}
