/* Reading einsum's subscripts. */
#include "runtime/api/contract.h"

/* Letters take the first labels, in the order that an implicit result sorts them. The axes under
 * "..." take the last, counted from the right so that they broadcast. */
static const char letters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
enum { LETTER_COUNT = sizeof letters - 1 };
_Static_assert(LETTER_COUNT + MAX_DIMS <= MAX_LABELS, "every axis under an ellipsis needs a label");

/* One operand's subscripts, as written. */
typedef struct {
    Labels named;
    int ellipsis; /* how many letters come before it, or -1 */
} OperandLabels;

/* Reads up to a comma, an arrow or the end. Returns NULL after an error. */
static const char *read_word(shale_context *cx, const char *text, OperandLabels *word)
{
    *word = (OperandLabels){.ellipsis = -1};
    for (; *text && *text != ',' && strncmp(text, "->", 2) != 0; text++) {
        const char *letter = strchr(letters, *text);
        if (letter && word->named.ndim < MAX_DIMS) {
            word->named.label[word->named.ndim++] = (int)(letter - letters);
        } else if (strncmp(text, "...", 3) == 0 && word->ellipsis < 0) {
            word->ellipsis = word->named.ndim;
            text += 2;
        } else if (*text != ' ') {
            context_fail(cx, ERROR_VALUE,
                         "einsum subscripts are up to %d letters and one '...' for each operand, "
                         "but \"%.40s\" follows",
                         MAX_DIMS, text);
            return NULL;
        }
    }
    return text;
}

/* Gives the ellipsis `hidden` axes. The caller has checked that they fit. */
static Labels expand(const OperandLabels *word, int hidden)
{
    Labels labels = {0};
    for (int d = 0; d <= word->named.ndim; d++) {
        for (int h = 0; d == word->ellipsis && h < hidden; h++)
            labels.label[labels.ndim++] = MAX_LABELS - hidden + h;
        if (d < word->named.ndim)
            labels.label[labels.ndim++] = word->named.label[d];
    }
    return labels;
}

/* Counts each label's uses. A label that repeats within a term takes a diagonal. */
static void count_uses(int count, const Term *terms, int *uses)
{
    for (int i = 0; i < count; i++) {
        const Shape *shape = array_shape(terms[i].array);
        for (int d = 0; shape && d < shape->ndim; d++) {
            uses[terms[i].labels.label[d]]++;
            for (int e = 0; e < d; e++)
                if (terms[i].labels.label[e] == terms[i].labels.label[d] &&
                    shape->extent[e] != shape->extent[d])
                    context_fail(
                        terms[i].array.context, ERROR_VALUE,
                        "einsum operand %d has shape %s, so axes %d and %d have no diagonal", i,
                        shape_text(shape).text, e, d);
        }
    }
}

/* One term with nothing summed is a transpose or a diagonal. */
static shale_array view_of_term(const Term *term, const Labels *result)
{
    const Shape *shape = array_shape(term->array);
    int64_t extents[MAX_DIMS];
    shale_term steps[MAX_DIMS];
    for (int d = 0; shape && d < shape->ndim; d++) {
        int place = 0;
        while (place < result->ndim && result->label[place] != term->labels.label[d])
            place++;
        if (place == result->ndim)
            return (shale_array){0};
        extents[place] = shape->extent[d];
        steps[d] = (shale_term){.axis = d, .view_axis = place, .step = 1};
    }
    return shape && shape->ndim > 0
               ? shale_view(term->array, result->ndim, extents, NULL, shape->ndim, steps)
               : (shale_array){0};
}

static shale_array run(int count, Term *terms, const Labels *result)
{
    shale_context *cx = terms[0].array.context;
    int uses[MAX_LABELS] = {0};
    count_uses(count, terms, uses);
    for (int d = 0; d < result->ndim; d++) {
        int *use = &uses[result->label[d]];
        if (*use <= 0)
            return context_fail(cx, ERROR_VALUE, "subscript %d of einsum's output %s", d,
                                *use ? "repeats an earlier one" : "is in no input");
        *use = -1;
    }
    shale_array view = count == 1 ? view_of_term(terms, result) : (shale_array){0};
    if (view.context)
        return view;
    shale_scope scope = record_begin(cx);
    return record_end(scope, contract(count, terms, result));
}

static bool check_operands(int count, const shale_array *operands)
{
    if (!operands_ready("einsum", count, operands))
        return false;
    if (count > SHALE_MAX_EINSUM_OPERANDS)
        context_fail(operands[0].context, ERROR_VALUE, "einsum takes at most %d operands",
                     SHALE_MAX_EINSUM_OPERANDS);
    return count <= SHALE_MAX_EINSUM_OPERANDS;
}

/* Fills the terms, and gives the most axes that an ellipsis hides. Returns the rest of the text. */
static const char *read_inputs(const char *text, int count, const shale_array *operands,
                               Term *terms, int *most_hidden)
{
    shale_context *cx = operands[0].context;
    for (int i = 0; i < count; i++) {
        OperandLabels word;
        text = read_word(cx, text, &word);
        int hidden = shale_ndim(operands[i]) - word.named.ndim;
        if (text && (*text == ',') != (i < count - 1))
            context_fail(cx, ERROR_VALUE, "einsum has %s operands than its subscripts name",
                         *text == ',' ? "fewer" : "more");
        if (hidden < 0 || (hidden > 0 && word.ellipsis < 0))
            context_fail(cx, ERROR_VALUE, "einsum operand %d has %d dimensions, but %d subscripts",
                         i, word.named.ndim + hidden, word.named.ndim);
        if (!text || !context_active(cx))
            return NULL;
        terms[i] = (Term){operands[i], expand(&word, hidden)};
        *most_hidden = hidden > *most_hidden ? hidden : *most_hidden;
        text += *text == ',';
    }
    return text;
}

shale_array shale_einsum(const char *subscripts, int count, const shale_array *operands)
{
    shale_context *cx = operands_context(count, operands);
    Term terms[SHALE_MAX_EINSUM_OPERANDS];
    int hidden = 0;
    if (!check_operands(count, operands))
        return failed_array(cx);
    const char *text = read_inputs(subscripts ? subscripts : "", count, operands, terms, &hidden);
    if (!text)
        return failed_array(cx);

    OperandLabels word = {.ellipsis = 0};
    int named = 0;
    if (*text) {
        text = read_word(cx, text + 2, &word);
        named = word.named.ndim;
        if (!text || *text || (hidden > 0 && word.ellipsis < 0))
            return context_fail(
                cx, ERROR_VALUE,
                "einsum has one output, which needs '...' if the inputs' hides axes");
    } else {
        int uses[MAX_LABELS] = {0};
        count_uses(count, terms, uses);
        for (int label = 0; label < LETTER_COUNT; label++)
            if (uses[label] == 1 && named++ < MAX_DIMS)
                word.named.label[word.named.ndim++] = label;
    }
    if (named + hidden > MAX_DIMS)
        return context_fail(cx, ERROR_VALUE, "einsum's output has over %d dimensions", MAX_DIMS);
    Labels result = expand(&word, hidden);
    return run(count, terms, &result);
}

static Labels labels_from(shale_context *cx, int ndim, const int *given)
{
    Labels labels = {0};
    for (int d = 0; d < ndim; d++) {
        if (!given || d == MAX_DIMS || given[d] < 0 || given[d] >= MAX_LABELS) {
            context_fail(cx, ERROR_VALUE,
                         "einsum needs a label from 0 to %d for each of up to %d axes",
                         MAX_LABELS - 1, MAX_DIMS);
            break;
        }
        labels.label[labels.ndim++] = given[d];
    }
    return labels;
}

shale_array shale_einsum_by(int count, const shale_array *operands, const int *const *labels,
                            int result_ndim, const int *result_labels)
{
    shale_context *cx = operands_context(count, operands);
    if (!check_operands(count, operands))
        return failed_array(cx);
    Term terms[SHALE_MAX_EINSUM_OPERANDS] = {0};
    for (int i = 0; i < count; i++)
        terms[i] = (Term){operands[i],
                          labels_from(cx, shale_ndim(operands[i]), labels ? labels[i] : NULL)};
    Labels result = labels_from(cx, result_ndim, result_labels);
    return context_active(cx) ? run(count, terms, &result) : failed_array(cx);
}
