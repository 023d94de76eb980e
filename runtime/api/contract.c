#include "runtime/api/contract.h"

#include "runtime/api/reduction.h"

#include <math.h>

/* Up to this many terms every order is tried: 2,700 of them. */
enum { MAX_SEARCHED = 6 };

typedef uint64_t LabelSet;

typedef struct {
    int64_t extent[MAX_LABELS];
    LabelSet result;
} Contraction;

static LabelSet label_bit(int label)
{
    return (LabelSet)1 << label;
}

static LabelSet label_set(const Labels *labels)
{
    LabelSet set = 0;
    for (int d = 0; d < labels->ndim; d++)
        set |= label_bit(labels->label[d]);
    return set;
}

/* ---- Choosing the order ---- */

static double volume(const Contraction *contraction, LabelSet set)
{
    double product = 1;
    for (; set; set &= set - 1)
        product *= (double)contraction->extent[__builtin_ctzll(set)];
    return product;
}

/* The labels of terms i and j that the result or another term still needs. */
static LabelSet surviving(const Contraction *contraction, int count, const LabelSet *sets, int i,
                          int j)
{
    LabelSet needed = contraction->result;
    for (int k = 0; k < count; k++)
        needed |= k == i || k == j ? 0 : sets[k];
    return (sets[i] | sets[j]) & needed;
}

/* Picks the pair to contract first, and returns its cost: the step's multiplications, plus those of
 * the best order for the rest or, with many terms, just what the step adds to storage. */
static double choose_pair(const Contraction *contraction, int count, const LabelSet *sets,
                          int pair[2])
{
    double least = count > 1 ? INFINITY : 0;
    pair[0] = 0;
    pair[1] = 1;
    for (int j = 1; j < count; j++)
        for (int i = 0; i < j; i++) {
            if (__builtin_popcountll(sets[i] | sets[j]) > MAX_DIMS)
                continue;
            LabelSet made = surviving(contraction, count, sets, i, j);
            double cost = volume(contraction, sets[i] | sets[j]);
            if (count > MAX_SEARCHED) {
                cost += volume(contraction, made) - volume(contraction, sets[i]) -
                        volume(contraction, sets[j]);
            } else {
                LabelSet rest[MAX_SEARCHED];
                memcpy(rest, sets, sizeof *sets * (size_t)count);
                rest[i] = made;
                rest[j] = rest[count - 1];
                cost += choose_pair(contraction, count - 1, rest, (int[2]){0});
            }
            if (cost < least) {
                least = cost;
                pair[0] = i;
                pair[1] = j;
            }
        }
    return least;
}

/* ---- Recording one step ---- */

/* Appends the term's labels that are in `wanted` and not yet there. Fails if they do not fit. */
static bool append_labels(Labels *labels, const Labels *from, LabelSet wanted)
{
    for (int d = 0; d < from->ndim; d++) {
        if (!(wanted & ~label_set(labels) & label_bit(from->label[d])))
            continue;
        if (labels->ndim == MAX_DIMS)
            return false;
        labels->label[labels->ndim++] = from->label[d];
    }
    return true;
}

/* The term as a view over the whole loop nest. */
static shale_array view_in_nest(const Contraction *contraction, const Term *term,
                                const Labels *nest)
{
    const Shape *own = array_shape(term->array);
    int64_t extents[MAX_DIMS];
    shale_term steps[MAX_DIMS];
    int count = 0;
    for (int n = 0; own && n < nest->ndim; n++) {
        extents[n] = contraction->extent[nest->label[n]];
        for (int d = 0; d < own->ndim; d++)
            if (term->labels.label[d] == nest->label[n] && own->extent[d] != 1)
                steps[count++] = (shale_term){.axis = d, .view_axis = n, .step = 1};
    }
    return own ? shale_view(term->array, nest->ndim, extents, NULL, count, steps) : term->array;
}

/* Contracts `first`, and `second` if given, down to `kept`, whose order starts as `order`'s. */
static Term contract_step(const Contraction *contraction, const Term *first, const Term *second,
                          LabelSet kept, const Labels *order)
{
    shale_context *cx = first->array.context;
    const Labels *other = second ? &second->labels : &first->labels;
    Term made = {.labels = *order};
    bool fits = append_labels(&made.labels, &first->labels, kept) &&
                append_labels(&made.labels, other, kept);
    Labels nest = made.labels;
    if (!fits || !append_labels(&nest, &first->labels, ~kept) ||
        !append_labels(&nest, other, ~kept)) {
        made.array =
            context_fail(cx, ERROR_VALUE, "a product loops over at most %d dimensions", MAX_DIMS);
        return made;
    }
    made.array = view_in_nest(contraction, first, &nest);
    Type type = array_type(made.array);
    DimSet summed = (1U << nest.ndim) - (1U << made.labels.ndim);
    shale_array factor = second ? view_in_nest(contraction, second, &nest) : (shale_array){0};
    shale_array sum =
        second && summed ? record_small_contraction(made.array, factor, summed) : (shale_array){0};
    if (sum.context)
        return (Term){.array = sum, .labels = made.labels};
    made.array = second ? shale_multiply(made.array, factor) : record_cast(made.array, type);
    if (summed)
        made.array = array_reduce(type == TYPE_BOOL ? OP_bitwise_or : OP_add, made.array, summed);
    return made;
}

/* ---- The whole ---- */

static bool find_extents(Contraction *contraction, int count, const Term *terms)
{
    for (int label = 0; label < MAX_LABELS; label++)
        contraction->extent[label] = 1;
    for (int i = 0; i < count; i++) {
        const Shape *shape = array_shape(terms[i].array);
        for (int d = 0; shape && d < shape->ndim; d++) {
            int64_t *extent = &contraction->extent[terms[i].labels.label[d]];
            if (*extent != 1 && shape->extent[d] != 1 && *extent != shape->extent[d])
                context_fail(terms[i].array.context, ERROR_VALUE,
                             "operands could not be broadcast together: axis %d of operand %d, of "
                             "shape %s, meets an extent of %lld",
                             d, i, shape_text(shape).text, (long long)*extent);
            *extent = *extent == 1 ? shape->extent[d] : *extent;
        }
    }
    return context_active(terms[0].array.context);
}

shale_array contract(int count, Term *terms, const Labels *result)
{
    static const Labels any_order = {0};
    shale_context *cx = terms[0].array.context;
    Contraction contraction = {.result = label_set(result)};
    if (!find_extents(&contraction, count, terms))
        return failed_array(cx);
    Type type = TYPE_BOOL;
    LabelSet sets[SHALE_MAX_EINSUM_OPERANDS];
    for (int i = 0; i < count; i++) {
        type = type_promote(type, array_type(terms[i].array));
        sets[i] = label_set(&terms[i].labels);
    }
    for (int i = 0; i < count; i++) {
        terms[i].array = operand_convert(terms[i].array, type_widened(type));
        /* A label that no other term has is summed before anything is multiplied. */
        LabelSet kept = surviving(&contraction, count, sets, i, i);
        if (count == 1 || kept != sets[i])
            terms[i] = contract_step(&contraction, &terms[i], NULL, kept,
                                     count == 1 ? result : &any_order);
        sets[i] = kept;
    }
    for (; count > 1 && context_active(cx); count--) {
        int pair[2];
        choose_pair(&contraction, count, sets, pair);
        int i = pair[0];
        int j = pair[1];
        sets[i] = surviving(&contraction, count, sets, i, j);
        terms[i] = contract_step(&contraction, &terms[i], &terms[j], sets[i],
                                 count == 2 ? result : &any_order);
        sets[j] = sets[count - 1];
        terms[j] = terms[count - 1];
    }
    return context_active(cx) ? operand_convert(terms[0].array, type) : failed_array(cx);
}
