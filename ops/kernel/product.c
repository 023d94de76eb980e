/* Recognises a stage that is a matrix product. */
#include "ops/kernel/program.h"

/* With batches, a call to BLIS pays only from about this many multiplications in each. */
enum { SMALLEST_BATCHED_PRODUCT = 1024 };

static bool gather_factors(const Stage *stage, int at, Product *product)
{
    const Instruction *instruction = &stage->body.at[at];
    if (instruction->op == OP_multiply)
        return gather_factors(stage, instruction->in[0], product) &&
               gather_factors(stage, instruction->in[1], product);
    if (instruction->op == OP_negative) {
        product->negated = !product->negated;
        return gather_factors(stage, instruction->in[0], product);
    }
    if (instruction->op != OP_load)
        return false;
    int read = (int)instruction->immediate.number;
    const Map *map = &stage->reads.at[read].map;
    if (map->term_count == 0 && product->scale_count < MAX_SCALES)
        product->scales[product->scale_count++] = read;
    else if (map->term_count == 0 || product->b != NONE || map_overlaps_itself(map, &stage->domain))
        return false;
    else if (product->a == NONE)
        product->a = read;
    else
        product->b = read;
    return true;
}

bool stage_as_product(const Stage *stage, Product *product)
{
    *product = (Product){.a = NONE, .b = NONE};
    if (stage->writes.count != 1)
        return false;
    const Write *write = &stage->writes.at[0];
    if (!write->reducer || write->reducer->op != OP_add ||
        !type_is(write->reducer->types[0], KIND_REAL | KIND_COMPLEX) ||
        !gather_factors(stage, write->yield, product) || product->b == NONE)
        return false;

    DimSet in_a = map_dims_used(&stage->reads.at[product->a].map);
    DimSet in_b = map_dims_used(&stage->reads.at[product->b].map);
    product->rows = in_a & ~in_b;
    product->columns = in_b & ~in_a;
    product->inner = in_a & in_b & stage->reduced;
    int64_t work = 1;
    for (int d = 0; d < stage->domain.ndim; d++) {
        if (stage->domain.extent[d] != 1 && !((in_a | in_b) >> d & 1))
            return false;
        if ((product->rows | product->columns | product->inner) >> d & 1)
            work = saturating_multiply(work, stage->domain.extent[d]);
    }
    bool batched = in_a & in_b & ~stage->reduced;
    return product->rows && product->columns && product->inner && shape_count(&stage->domain) > 0 &&
           !((in_a ^ in_b) & stage->reduced) && (!batched || work >= SMALLEST_BATCHED_PRODUCT);
}
