#include "runtime/context/timing.h"

#include "collectives/network.h"
#include "runtime/context/heap.h"
#include "runtime/context/settings.h"
#include "runtime/context/state.h"
#include "runtime/context/texts.h"

#include <stdlib.h>

/* A rank's timeline ends here, which bounds its memory. */
enum { MAX_EVENTS = 1 << 20 };

/* Like events that are closer than this are joined, which no viewer could tell apart. */
static const double JOINED_SECONDS = 1e-6;

const char *const phase_names[PHASE_COUNT] = {"compute", "communication", "waiting", "compiling",
                                              "I/O"};

Timings *context_timings(const shale_context *cx)
{
    return cx->timings;
}

void timings_free(Timings *timings)
{
    free(timings->lines);
    free(timings->step_lines);
    free(timings->events);
}

double timing_now(const shale_context *cx)
{
    return cx->timings->is_on ? network_time() : 0;
}

/* Adds the line if it is new; there must be room. */
static int find_line(Timings *timings, Location location)
{
    for (int line = timings->line_count; line--;) {
        Location known = timings->lines[line].location;
        if (known.file == location.file && known.line == location.line)
            return line;
    }
    timings->lines[timings->line_count] = (LineTotals){.location = location};
    return timings->line_count++;
}

static bool reserve(shale_context *cx, int lines, int events)
{
    Timings *timings = cx->timings;
    if (timings->origin == 0)
        timings->origin = timing_now(cx);
    int64_t event_count =
        context_options(cx)->trace[0] ? (int64_t)timings->event_count + events : 0;
    return context_reserve(cx, &timings->lines, &timings->line_capacity,
                           timings->line_count + lines, sizeof(LineTotals)) &&
           context_reserve(cx, &timings->events, &timings->event_capacity,
                           min64(MAX_EVENTS, event_count), sizeof(Event));
}

static double bytes_touched(const Plan *plan, const Stage *stage)
{
    int64_t points = stage->signature ? INT64_MAX : shape_count(&stage->domain);
    double bytes = 0;
    for (int a = 0; a < stage_access_count(stage); a++) {
        if (stage_access_value(stage, a) == NONE || !stage_is_first_access(stage, a))
            continue;
        const Value *value = plan_value(plan, stage_access_value(stage, a));
        bytes += (double)min64(shape_count(&value->shape), points) * type_size(value->type);
    }
    return bytes;
}

bool timing_begin_plan(shale_context *cx, const Plan *plan, const Graph *graph, int action_count)
{
    Timings *timings = cx->timings;
    if (!timings->is_on)
        return true;
    /* Agreeing and compiling are events too. */
    if (!reserve(cx, plan->steps.count, action_count + 2) ||
        !context_reserve(cx, &timings->step_lines, &timings->step_capacity, plan->steps.count,
                         sizeof(int)))
        return false;
    for (int s = 0; s < plan->steps.count; s++) {
        const Step *step = &plan->steps.at[s];
        timings->step_lines[s] = find_line(timings, graph->nodes[step->stage.node]->location);
        LineTotals *line = &timings->lines[timings->step_lines[s]];
        if (step->is_product)
            line->flops += 2 * (double)shape_count(&step->stage.domain);
        else
            line->bytes += bytes_touched(plan, &step->stage);
    }
    return true;
}

void timing_begin_line(shale_context *cx)
{
    enum { EVENTS = 8 }; /* compiling and computing, in turns */
    Timings *timings = cx->timings;
    if (timings->is_on && reserve(cx, 1, EVENTS) &&
        context_reserve(cx, &timings->step_lines, &timings->step_capacity, 1, sizeof(int)))
        timings->step_lines[0] = find_line(timings, *context_location(cx));
}

static void add_time(Timings *timings, int line, Phase phase, double began)
{
    double seconds = network_time() - began;
    timings->lines[line].seconds[phase] += seconds;
    Event *last = timings->event_count ? &timings->events[timings->event_count - 1] : NULL;
    if (last && last->line == line && last->phase == phase &&
        began - last->start - last->seconds < JOINED_SECONDS)
        last->seconds = began + seconds - last->start;
    else if (timings->event_count < min64(MAX_EVENTS, timings->event_capacity))
        timings->events[timings->event_count++] = (Event){began, seconds, line, phase};
}

void timing_add(shale_context *cx, int step, Phase phase, double began)
{
    if (cx->timings->is_on)
        add_time(cx->timings, cx->timings->step_lines[step], phase, began);
}

void timing_add_output(shale_context *cx, double began, double bytes)
{
    Timings *timings = cx->timings;
    if (!timings->is_on || !reserve(cx, 1, 1))
        return;
    int line = find_line(timings, *context_location(cx));
    timings->lines[line].bytes += bytes;
    add_time(timings, line, PHASE_IO, began);
}
