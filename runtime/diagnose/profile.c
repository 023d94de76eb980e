#include "runtime/context/state.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

/* A rank's timeline ends after this many events, and is sent in batches. */
enum { MOST_EVENTS = 1 << 20, BATCH = 1024 };

static const char *const phase_names[PHASE_COUNT] = {"compute", "communication", "waiting",
                                                     "compiling", "I/O"};

double profile_now(const shale_context *cx)
{
    return cx->profile.is_on && !cx->is_planning ? MPI_Wtime() : 0;
}

/* Adds the line if it is new; there must be room. */
static int find_line(Profile *profile, Location location)
{
    int line = profile->line_count;
    while (line-- && (profile->lines[line].location.file != location.file ||
                      profile->lines[line].location.line != location.line)) {
    }
    if (line < 0)
        profile->lines[line = profile->line_count++] = (LineTotals){.location = location};
    return line;
}

static bool reserve_lines(shale_context *cx, int more)
{
    Profile *profile = &cx->profile;
    if (profile->origin == 0)
        profile->origin = profile_now(cx);
    return context_reserve(cx, &profile->lines, &profile->capacities[0], profile->line_count + more,
                           sizeof(LineTotals));
}

static bool reserve_events(shale_context *cx, int more)
{
    Profile *profile = &cx->profile;
    return !cx->options.trace[0] ||
           context_reserve(cx, &profile->events, &profile->capacities[2],
                           min64(MOST_EVENTS, (int64_t)profile->event_count + more), sizeof(Event));
}

bool profile_begin_plan(shale_context *cx, const Prepared *prepared)
{
    Profile *profile = &cx->profile;
    const Plan *plan = &prepared->plan;
    if (!profile->is_on)
        return true;

    if (!reserve_lines(cx, plan->steps.count) ||
        !context_reserve(cx, &profile->step_lines, &profile->capacities[1], plan->steps.count,
                         sizeof(int)) ||
        !reserve_events(cx, prepared->schedule.actions.count + 2))
        return false;
    for (int s = 0; s < plan->steps.count; s++) {
        const Stage *stage = &plan->steps.at[s].stage;
        LineTotals *line =
            &profile->lines[profile->step_lines[s] =
                                find_line(profile, prepared->graph->nodes[stage->node]->location)];
        line->flops += plan->steps.at[s].is_product ? 2 * (double)shape_count(&stage->domain) : 0;
        for (int a = 0; a < stage_access_count(stage) && !plan->steps.at[s].is_product; a++) {
            int value = stage_access_value(stage, a), first = 0;
            while (stage_access_value(stage, first) != value)
                first++;
            if (value != NONE && first == a)
                line->bytes +=
                    (double)min64(shape_count(&plan_value(plan, value)->shape),
                                  stage->signature ? INT64_MAX : shape_count(&stage->domain)) *
                    type_size(plan_value(plan, value)->type);
        }
    }
    return true;
}

static void add_time(Profile *profile, int line, Phase phase, double began)
{
    double seconds = MPI_Wtime() - began;
    profile->lines[line].seconds[phase] += seconds;
    Event *last = profile->event_count ? &profile->events[profile->event_count - 1] : NULL;
    if (last && last->line == line && last->phase == (int)phase &&
        began - last->start - last->seconds < 1e-6)
        last->seconds = began + seconds - last->start;
    else if (profile->event_count < min64(MOST_EVENTS, profile->capacities[2]))
        profile->events[profile->event_count++] = (Event){began, seconds, line, (int)phase};
}

void profile_add(shale_context *cx, int step, Phase phase, double began)
{
    if (cx->profile.is_on && !cx->is_planning)
        add_time(&cx->profile, cx->profile.step_lines[step], phase, began);
}

void profile_add_output(shale_context *cx, double began, double bytes)
{
    Profile *profile = &cx->profile;
    if (!profile->is_on || cx->is_planning || !reserve_lines(cx, 1) || !reserve_events(cx, 1))
        return;
    int line = find_line(profile, cx->recording.location);
    profile->lines[line].bytes += bytes;
    add_time(profile, line, PHASE_IO, began);
}

void profile_keep_plan(shale_context *cx, const char *text, const char *json)
{
    Profile *profile = &cx->profile;
    for (int form = 0; form < 2; form++) {
        const char *added = form ? json : text, *separator = !profile->plan_lengths[form] ? ""
                                                             : form                       ? ",\n"
                                                                                          : "\n";
        int64_t length = profile->plan_lengths[form] + (int64_t)(strlen(separator) + strlen(added));
        if (!context_reserve(cx, &profile->plans[form], &profile->capacities[3 + form], length + 1,
                             1))
            return;
        stpcpy(stpcpy(profile->plans[form] + profile->plan_lengths[form], separator), added);
        profile->plan_lengths[form] = (int)length;
    }
}

typedef struct {
    LineTotals mean;
    double total, most, least; /* the last two of the time spent working, over the ranks */
} Row;

static int compare_rows(const void *a, const void *b)
{
    return (((const Row *)a)->total < ((const Row *)b)->total) -
           (((const Row *)a)->total > ((const Row *)b)->total);
}

static Row summarise(shale_context *cx, int line)
{
    Row row = {0};
    if (line < cx->profile.line_count)
        row.mean = cx->profile.lines[line];
    double *seconds = row.mean.seconds, busy = seconds[PHASE_COMPUTE] + seconds[PHASE_IO],
           extremes[] = {busy, -busy};
    MPI_Allreduce(MPI_IN_PLACE, seconds, PHASE_COUNT, MPI_DOUBLE, MPI_SUM, cx->network.comm);
    MPI_Allreduce(MPI_IN_PLACE, extremes, 2, MPI_DOUBLE, MPI_MAX, cx->network.comm);
    for (int phase = 0; phase < PHASE_COUNT; phase++)
        row.total += seconds[phase] /= cx->size;
    row.most = extremes[0];
    row.least = -extremes[1];
    return row;
}

static void print_rows(shale_context *cx, Text *text, const void *user)
{
    text_add(
        text,
        "profile: seconds, as means over %d rank%s; max/min compares their compute and I/O\n%9s",
        cx->size, cx->size == 1 ? "" : "s", "total");
    for (int phase = 0; phase < PHASE_COUNT; phase++)
        text_add(text, " %*s", phase == PHASE_COMMUNICATION ? 13 : 9, phase_names[phase]);
    text_add(text, " %7s %15s  line\n", "max/min", "rate");
    for (const Row *row = user; row->total > 0; row++) {
        double running = row->total - row->mean.seconds[PHASE_COMPILING];
        text_add(text, "%9.4f", row->total);
        for (int phase = 0; phase < PHASE_COUNT; phase++)
            text_add(text, " %*.4f", phase == PHASE_COMMUNICATION ? 13 : 9,
                     row->mean.seconds[phase]);
        text_add(text, row->least > 0 ? " %7.2f" : "       -", row->most / row->least);
        text_add(text, " %7.1f %-7s  ",
                 (row->mean.flops > 0 ? row->mean.flops : row->mean.bytes) / running / 1e9,
                 row->mean.flops > 0 ? "GFLOP/s" : "GB/s");
        location_print(row->mean.location, text);
        text_add(text, "\n");
    }
}

const char *profile_report(shale_context *cx)
{
    int count = cx->profile.line_count;
    MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_MAX, cx->network.comm);
    Row *rows = context_malloc(cx, ((size_t)count + 1) * sizeof *rows);
    const char *text = "";
    if (context_agree(cx, NULL)) {
        for (int line = 0; line < count; line++)
            rows[line] = summarise(cx, line);
        qsort(rows, (size_t)count, sizeof *rows, compare_rows);
        rows[count].total = 0;
        text = context_write(cx, print_rows, rows);
    }
    free(rows);
    return text;
}

typedef struct {
    const Event *events;
    int count, rank;
    double origin;
} Batch;

static void print_events(shale_context *cx, Text *text, const void *user)
{
    const Batch *batch = user;
    for (const Event *event = batch->events; event < batch->events + batch->count; event++) {
        Text name = {.arena = text->arena};
        location_print(event->line < cx->profile.line_count
                           ? cx->profile.lines[event->line].location
                           : (Location){0},
                       &name);
        text_add(&name, " %s", phase_names[event->phase]);
        text_add(text, ",\n{\"name\": ");
        text_add_json(text, name.data);
        text_add(text,
                 ", \"cat\": \"%s\", \"ph\": \"X\", \"pid\": 0, \"tid\": %d, \"ts\": %.3f, "
                 "\"dur\": %.3f}",
                 phase_names[event->phase], batch->rank, (event->start - batch->origin) * 1e6,
                 event->seconds * 1e6);
    }
}

/* The Trace Event format. Each rank's times count from its first evaluation. */
void profile_write_trace(shale_context *cx)
{
    if (!cx->options.trace[0])
        return;
    const Profile *profile = &cx->profile;
    Group all = network_group(&cx->network, mesh_all(&cx->mesh));
    FILE *file = all.index == 0 ? fopen(cx->options.trace, "we") : NULL;
    if (file)
        fputs("{\"traceEvents\": [\n{\"name\": \"process_name\", \"ph\": \"M\", \"pid\": 0, "
              "\"args\": {\"name\": \"shale\"}}",
              file);
    for (int rank = all.index; rank < (all.index ? all.index + 1 : cx->size); rank++) {
        struct {
            Batch batch;
            Event events[BATCH];
        } packet = {.batch.count = BATCH};
        for (int done = 0; packet.batch.count == BATCH; done += BATCH) {
            packet.batch = (Batch){NULL, (int)min64(BATCH, profile->event_count - done), cx->rank,
                                   profile->origin};
            if (rank == all.index && packet.batch.count > 0)
                memcpy(packet.events, profile->events + done,
                       (size_t)packet.batch.count * sizeof(Event));
            if (all.index > 0)
                group_send_receive(&all, &packet, sizeof packet, 0, NULL, 0, MPI_PROC_NULL);
            else if (rank > 0)
                group_send_receive(&all, NULL, 0, MPI_PROC_NULL, &packet, sizeof packet, rank);
            packet.batch.events = packet.events;
            if (file)
                fputs(context_write(cx, print_events, &packet.batch), file);
        }
    }
    Error error = {0};
    if (all.index == 0 && (!file || (fputs("\n]}\n", file) < 0) + (fclose(file) != 0)))
        error_set(&error, ERROR_IO, "cannot write the trace %.800s: %s", cx->options.trace,
                  strerror(errno));
    if (!network_agree(&cx->network, &error) && !cx->error.code)
        cx->error = error;
}

void profile_free(Profile *profile)
{
    void *blocks[] = {profile->lines, profile->step_lines, profile->events, profile->plans[0],
                      profile->plans[1]};
    for (int b = 0; b < COUNT_OF(blocks); b++)
        free(blocks[b]);
}
