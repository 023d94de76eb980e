/* Chooses what an evaluation stores. Besides what was asked for, a named value is stored if it is
 * dear to make again, if it alone keeps as much memory alive (the old x of x += y), or if it keeps
 * being used. The rest stays pending, and fuses into whatever uses it next. */
#include "runtime/context/state.h"

enum {
    MOST_LAZY_WEIGHT = 48,      /* instructions */
    MOST_EXPANDED_WEIGHT = 256, /* for a value much larger than its sources */
    EXPANSION = 8,
    MOST_LAZY_USES = 2,
    MOST_EXPANDED_USES = 8,
    MOST_PENDING = 4096
};

static int64_t vertex_bytes(const Vertex *vertex)
{
    return saturating_multiply(shape_count(&vertex->node.shape), type_size(vertex->node.type));
}

static Vertex *operand_of(const Vertex *vertex, int i)
{
    return vertex_of(vertex->node.operands[i].node);
}

static bool is_source(const Vertex *vertex)
{
    const Node *call =
        vertex->node.kind == NODE_RESULT ? vertex->node.operands[0].node : &vertex->node;
    return (call->signature && call->signature->routine->is_source) || node_source(&vertex->node);
}

static bool is_cheap(const Vertex *vertex)
{
    const Node *node = &vertex->node;
    return (node_is_pointwise(node) || node->kind == NODE_RESHAPE) && !node->placement &&
           !node_uses(node, OP_check) && !node_uses(node, OP_lookup);
}

static void weigh(Vertex *vertex, SelectionMode mode)
{
    vertex->mark.weight = vertex->node.body.count - vertex->node.operand_count;
    vertex->mark.source = vertex->mark.pinned = vertex->mark.all_pinned = 0;
    for (int i = 0; i < vertex->node.operand_count; i++) {
        const Vertex *operand = operand_of(vertex, i);
        bool is_leaf = !vertex_is_pending(operand) || operand->mark.output || !is_cheap(operand);
        int64_t count = shape_count(&operand->node.shape);
        bool pins =
            !operand->names && count > 1 && !(vertex_is_pending(operand) && is_source(operand));
        /* A caller's buffer changes when it is assigned to, or after a flush. */
        vertex->mark.reads_home |=
            (operand->is_homed && (mode == SELECT_FLUSH || !operand->names)) ||
            (operand->mark.reads_home && !operand->mark.output);
        vertex->mark.weight += is_leaf ? 1 : (int)min64(operand->mark.weight, MOST_EXPANDED_WEIGHT);
        vertex->mark.source = max64(vertex->mark.source, is_leaf ? count : operand->mark.source);
        vertex->mark.pinned = max64(vertex->mark.pinned,
                                    is_leaf ? pins * vertex_bytes(operand) : operand->mark.pinned);
        vertex->mark.all_pinned =
            saturating_add(vertex->mark.all_pinned,
                           is_leaf ? pins * vertex_bytes(operand) : operand->mark.all_pinned);
    }
}

static bool is_worth_storing(const shale_context *cx, const Vertex *vertex, bool is_observation)
{
    if (vertex->mark.reads_home || vertex->is_homed)
        return true;
    if (vertex->is_shunned || is_source(vertex))
        return false;
    /* What an observation has no use for waits while that costs no memory. It may then share a pass
     * with later work, as x += a * p does with the next change to p. */
    bool may_wait = is_observation && !vertex->mark.feeds_asked &&
                    vertex->mark.all_pinned <= vertex_bytes(vertex);
    if (!is_cheap(vertex) || (!may_wait && vertex->mark.pinned > (vertex_bytes(vertex) - 1) / 2))
        return true;
    bool expands = vertex->mark.source > 1 &&
                   shape_count(&vertex->node.shape) / EXPANSION > vertex->mark.source;
    if (vertex->mark.weight > (expands ? MOST_EXPANDED_WEIGHT : MOST_LAZY_WEIGHT))
        return true;
    if (vertex_bytes(vertex) / cx->size > cx->settings.memory_limit / 8)
        return false;
    return (vertex->uses >= (expands ? MOST_EXPANDED_USES : MOST_LAZY_USES) &&
            vertex->mark.weight > (expands ? 3 : 1)) ||
           (!expands && cx->recording.pending_count > MOST_PENDING);
}

static void mark_feeders(const shale_context *cx)
{
    for (const Vertex *vertex = cx->recording.last; vertex; vertex = vertex->previous)
        for (int i = 0; i < vertex->node.operand_count; i++)
            operand_of(vertex, i)->mark.feeds_asked |=
                vertex->mark.asked || vertex->mark.feeds_asked;
}

/* Users come later, so going backwards each vertex knows already who needs it or keeps it. */
static void mark_needed(shale_context *cx, SelectionMode mode)
{
    for (Vertex *vertex = cx->recording.last; vertex; vertex = vertex->previous) {
        bool lives_on = mode != SELECT_ONLY_ASKED && (vertex->mark.kept || vertex->names);
        bool is_call = vertex->node.kind == NODE_CALL;
        /* What stays pending is made only of cheap steps, or of sources that have yet to run. */
        bool waits = is_source(vertex) || vertex->is_shunned;
        vertex->mark.output |=
            lives_on && !is_call && !is_cheap(vertex) && (!waits || vertex->mark.needed);
        vertex->mark.needed |= vertex->mark.output;
        vertex->mark.kept = lives_on && !vertex->mark.output;
        for (int i = 0; i < vertex->node.operand_count; i++) {
            Vertex *operand = operand_of(vertex, i);
            operand->mark.needed |= vertex->mark.needed;
            operand->mark.kept |= vertex->mark.kept;
            operand->is_shunned |= vertex->mark.kept && vertex->is_shunned;
        }
    }
}

static void add_node(Selection *selection, Vertex *vertex, bool may_donate)
{
    Graph *graph = &selection->graph;
    Node *node = &vertex->node;
    bool is_donated = may_donate && !vertex_is_pending(vertex) && !vertex->is_homed &&
                      vertex->storage && !vertex->names && !vertex->mark.kept &&
                      !vertex->mark.asked;
    node->number = graph->count++;
    graph->nodes[node->number] = node;
    graph->is_output[node->number] = vertex->mark.output;
    Given *given = &selection->given[node->number];
    *given = (Given){.layout = vertex_layout(vertex),
                     .is_donated = is_donated,
                     .berth = vertex->storage && vertex->is_homed ? &vertex->storage->berth : NULL,
                     .may_have_twin = may_donate && !is_donated && !vertex->is_homed,
                     .was_gathered = may_donate && vertex->was_gathered,
                     .twin = may_donate && vertex->twin ? &vertex->twin->layout : NULL};
    hash_hash(&selection->key, node->hash);
    if (given->twin)
        layout_hash(given->twin, &selection->key);
    uint64_t word =
        (uint64_t)given->was_gathered << 2 | (uint64_t)vertex->mark.output << 1 | is_donated;
    for (int i = 0; i < node->operand_count; i++) {
        word = word << 24 | (uint64_t)node->operands[i].node->number;
        if (i % 2) {
            hash_word(&selection->key, word);
            word = 0;
        }
    }
    hash_word(&selection->key, word);
}

void selection_send_home(Selection *selection, const Vertex *output, Vertex *resident)
{
    int number = resident->node.number;
    if (number < 0 || number >= selection->graph.count ||
        selection->graph.nodes[number] != &resident->node) {
        resident->mark.output = false; /* as it may still be, from the plan that wrote it */
        add_node(selection, resident, false);
    }
    selection->given[output->node.number].home = &resident->node;
    hash_word(&selection->key,
              (uint64_t)output->node.number << 32 | (uint64_t)resident->node.number);
}

bool selection_make(shale_context *cx, int count, Vertex *const *asked, SelectionMode mode)
{
    Selection *selection = &cx->selection;
    int64_t most = 1;
    for (Vertex *vertex = cx->recording.first; vertex; vertex = vertex->next) {
        most += 2 + vertex->node.operand_count;
        memset(&vertex->mark, 0, sizeof vertex->mark);
        for (int i = 0; i < vertex->node.operand_count; i++) {
            memset(&operand_of(vertex, i)->mark, 0, sizeof vertex->mark);
            operand_of(vertex, i)->node.number = NONE;
        }
    }
    selection->graph.count = 0;
    selection->key = (Hash){0};
    if (!context_reserve(cx, &selection->graph.nodes, &selection->capacities[0], most,
                         sizeof(Node *)) ||
        !context_reserve(cx, &selection->graph.is_output, &selection->capacities[1], most,
                         sizeof(bool)) ||
        !context_reserve(cx, &selection->given, &selection->capacities[2], most, sizeof(Given)))
        return false;

    for (int i = 0; i < count; i++)
        asked[i]->mark.asked = true;
    bool is_observation = mode == SELECT_WORTHWHILE && count > 0;
    if (is_observation)
        mark_feeders(cx);
    for (Vertex *vertex = cx->recording.first; vertex; vertex = vertex->next) {
        weigh(vertex, mode);
        vertex->mark.output = vertex->mark.asked || (mode != SELECT_ONLY_ASKED && vertex->names &&
                                                     is_worth_storing(cx, vertex, is_observation));
    }
    mark_needed(cx, mode);
    for (Vertex *vertex = cx->recording.first; vertex; vertex = vertex->next) {
        for (int i = 0; vertex->mark.needed && i < vertex->node.operand_count; i++)
            if (operand_of(vertex, i)->node.number == NONE)
                add_node(selection, operand_of(vertex, i), mode != SELECT_ONLY_ASKED);
        if (vertex->mark.needed)
            add_node(selection, vertex, false);
    }
    for (const Home *home = cx->homes; home && mode != SELECT_ONLY_ASKED; home = home->next)
        if (vertex_is_pending(home->cell->value))
            selection_send_home(selection, home->cell->value, home->resident);
    return true;
}
