/* Each rank packs the elements that it keeps, and hands them on to their places in the result. */
#include "runtime/routines/line.h"
#include "runtime/routines/routines.h"
#include "runtime/routines/scratch.h"

/* Without branches, as masks are hard to predict. It stops at the last element that it keeps. */
static inline __attribute__((always_inline)) void
pack_sized(char *out, const char *in, const uint8_t *mask, int64_t kept, size_t size)
{
    for (const char *end = out + kept * size; out < end; in += size, out += size * (*mask++ != 0))
        memcpy(out, in, size);
}

static void pack(const CallFrame *frame, int64_t kept, void *out)
{
    const Block *values = &frame->operands[0];
    if (*(const bool *)frame->payload) {
        const uint8_t *mask = values->data;
        for (int64_t i = 0, done = 0; done < kept; done += mask[i++] != 0)
            ((int64_t *)out)[done] = values->box.start[0] + i;
    } else if (type_size(values->type) == 8) {
        pack_sized(out, values->data, frame->operands[1].data, kept, 8);
    } else {
        pack_sized(out, values->data, frame->operands[1].data, kept,
                   (size_t)type_size(values->type));
    }
}

static void run_compress(const CallFrame *frame)
{
    bool gives_positions = *(const bool *)frame->payload;
    const Block *mask = &frame->operands[gives_positions ? 0 : 1], *result = &frame->results[0];
    Line from = line_open(frame, mask, 0), to = line_open(frame, result, 0);
    int64_t kept = 0, size = type_size(result->type), parts = from.parts;
    for (int64_t i = 0; i < from.length; i++)
        kept += ((const uint8_t *)mask->data)[i] != 0;
    if (parts == 1) {
        pack(frame, min64(kept, to.length), result->data);
        return;
    }
    Scratch scratch = {.frame = frame};
    void *packed = scratch_take(&scratch, kept, size);
    int64_t *out_cuts = scratch_take(&scratch, 4 * parts + 2, sizeof *out_cuts);
    if (scratch_agree(&scratch)) {
        int64_t *in_cuts = out_cuts + parts + 1, *spare = in_cuts + parts + 1, before = kept;
        Combiner add = combiner_make(OP_add, TYPE_INT64);
        pack(frame, kept, packed);
        line_scan(&from, &add, 1, &before, spare);
        for (int part = 0; part <= parts; part++)
            out_cuts[part] = clamp64(line_cut(&to, part) - before, 0, kept);
        line_match_cuts(&from, out_cuts, in_cuts, spare);
        line_exchange(&from, size, packed, out_cuts, result->data, in_cuts);
    }
    scratch_release(&scratch);
}

static double compress_workspace(const CallFrame *frame)
{
    const Block *source = &frame->operands[0], *result = &frame->results[0];
    int64_t parts = line_parts(frame, source, 0);
    int64_t kept = min64(box_extent(&source->box, 0), result->shape.extent[0]);
    return parts == 1 ? 0
                      : (double)kept * type_size(result->type) +
                            4 * (double)parts * sizeof(int64_t) + SCRATCH_SLACK;
}

shale_array record_compress(shale_array values, shale_array mask, int64_t count)
{
    static const Routine routine = {.name = "compress",
                                    .collective = "all-to-all",
                                    .can_fail = true,
                                    .run = run_compress,
                                    .workspace = compress_workspace};
    bool gives_positions = !values.context;
    CallRequest request = {
        .routine = &routine,
        .operand_count = gives_positions ? 1 : 2,
        .operands = {gives_positions ? mask : values, mask},
        .operand_ports = {{.across = ALL_DIMS}, {.follows = true}},
        .result_count = 1,
        .result_types = {gives_positions ? TYPE_INT64 : array_type(values)},
        .result_shapes = {{1, {count}}},
        .result_ports = {{.follows = true}},
        .payload = &gives_positions,
        .payload_size = sizeof gives_positions,
    };
    shale_array result = failed_array(mask.context);
    record_call(mask.context, &request, &result);
    return result;
}
