/* Gives each value a buffer. */
#include "sharding/schedule/binder.h"

typedef struct {
    int slot, value, run; /* what it last held, and in which run that died */
} Vacancy;

typedef struct {
    Binder *binder;
    LIST(Vacancy) vacancies;
    bool *lasts; /* for each value: an output ends up in its buffer */
    bool *is_overwritten;
} Assigner;

static void measure_store(const Binder *binder, const Run *run, int value)
{
    const Holding *holding = &binder->plan->holdings.at[value];
    Store *store = &binder->schedule->stores[value];
    store->box = plan_held(binder->plan, value, binder->rank);
    Shape shape = box_shape(&store->box);
    for (int j = 0; holding->is_tile && j < holding->tile_axes; j++)
        shape.extent[holding->tile_dims[j]] =
            min64(shape.extent[holding->tile_dims[j]], run->tile[j]);
    shape_strides(&shape, store->strides);
    store->count = shape_count(&shape);
    if (holding->berth) {
        memcpy(store->strides, holding->berth->strides, sizeof store->strides);
        store->count = holding->berth->count;
    }
}

static int64_t store_bytes(const Binder *binder, int value)
{
    return saturating_multiply(binder->schedule->stores[value].count,
                               type_size(plan_value(binder->plan, value)->type));
}

static int add_slot(const Binder *binder, int64_t size, int input)
{
    *LIST_PUSH(binder->plan->arena, binder->schedule->slots) = (Slot){size, input, NONE};
    return binder->schedule->slots.count - 1;
}

/* Within a wave a buffer passes only between values with the same rows, taken row by row: then
 * the lags keep the writer behind the last reader. */
static bool is_safe(const Binder *binder, const Vacancy *vacancy, int run, int value)
{
    const Plan *plan = binder->plan;
    const Value *old = plan_value(plan, vacancy->value), *new = plan_value(plan, value);
    return vacancy->run < run ||
           (binder->runs.at[run].is_wave && binder->loose_in[value] != run + 1 &&
            binder->loose_in[vacancy->value] != run + 1 && shape_equal(&old->shape, &new->shape) &&
            type_size(old->type) == type_size(new->type) &&
            plan_layout(plan, value) == plan_layout(plan, vacancy->value));
}

static int take_slot(Assigner *assigner, int run, int value)
{
    Binder *binder = assigner->binder;
    Slot *slots = binder->schedule->slots.at;
    int64_t size = store_bytes(binder, value), least = INT64_MAX;
    int best = NONE;
    for (int v = assigner->vacancies.count; v--;) {
        const Vacancy *vacancy = &assigner->vacancies.at[v];
        const Slot *slot = &slots[vacancy->slot];
        int64_t misfit = abs64(slot->size - size);
        /* An input's buffer cannot grow, and an output keeps no more than it needs. */
        bool fits =
            slot->size < size ? slot->input == NONE : !assigner->lasts[value] || misfit == 0;
        if (fits && misfit < least && is_safe(binder, vacancy, run, value)) {
            best = v;
            least = misfit;
        }
    }
    if (best == NONE)
        return add_slot(binder, size, NONE);
    int slot = assigner->vacancies.at[best].slot;
    assigner->vacancies.at[best] = assigner->vacancies.at[--assigner->vacancies.count];
    slots[slot].size = max64(slots[slot].size, size);
    return slot;
}

static void vacate(Assigner *assigner, int run, int s, int value)
{
    const Plan *plan = assigner->binder->plan;
    if (value == NONE || assigner->is_overwritten[value] ||
        plan->holdings.at[value].last_use != s || plan_value(plan, value)->is_output ||
        plan->holdings.at[value].is_settled ||
        (plan_value(plan, value)->is_input && !plan->holdings.at[value].is_donated))
        return;
    assigner->is_overwritten[value] = true;
    *LIST_PUSH(plan->scratch, assigner->vacancies) =
        (Vacancy){assigner->binder->schedule->stores[value].slot, value, run};
}

static void assign_step(Assigner *assigner, int run, int s)
{
    Binder *binder = assigner->binder;
    const Stage *stage = &binder->plan->steps.at[s].stage;
    Store *stores = binder->schedule->stores;
    for (int w = 0; w < stage->writes.count; w++) {
        int value = stage->writes.at[w].value, old = binder->plan->holdings.at[value].overwrites;
        measure_store(binder, &binder->runs.at[run], value);
        if (old == NONE)
            stores[value].slot = take_slot(assigner, run, value);
        else
            stores[value] = stores[old];
        if (plan_value(binder->plan, value)->is_output)
            binder->schedule->slots.at[stores[value].slot].output = value;
    }
    for (int a = 0; a < stage_access_count(stage); a++)
        vacate(assigner, run, s, stage_access_value(stage, a));
    for (int w = 0; w < stage->writes.count; w++)
        vacate(assigner, run, s, stage->writes.at[w].base);
}

void binder_assign_slots(Binder *binder)
{
    const Plan *plan = binder->plan;
    int values = plan->program.values.count;
    Assigner assigner = {.binder = binder,
                         .lasts = ARENA_NEW(plan->scratch, bool, values),
                         .is_overwritten = ARENA_NEW(plan->scratch, bool, values)};
    for (int v = 0; v < values; v++) {
        int old = plan->holdings.at[v].overwrites;
        if (old != NONE)
            assigner.is_overwritten[old] = true;
        for (int w = v; plan_value(plan, v)->is_output && w != NONE;
             w = plan->holdings.at[w].overwrites)
            assigner.lasts[w] = true;
    }
    binder->schedule->stores = ARENA_NEW(plan->arena, Store, values);
    for (int turn = 0; turn < STAGING_SLOTS; turn++)
        add_slot(binder, 0, NONE);
    for (int v = 0; v < values; v++)
        if (plan_value(plan, v)->is_input) {
            measure_store(binder, NULL, v);
            binder->schedule->stores[v].slot = add_slot(binder, store_bytes(binder, v), v);
        }
    for (int run = 0; run < binder->runs.count; run++)
        for (int i = 0; i < binder->runs.at[run].length; i++)
            assign_step(&assigner, run, binder->runs.at[run].first + i);
}

int64_t schedule_bytes(const Schedule *schedule)
{
    int64_t bytes = 0;
    for (int s = 0; s < schedule->slots.count; s++)
        if (schedule->slots.at[s].input == NONE)
            bytes = saturating_add(bytes, schedule->slots.at[s].size);
    return bytes;
}
