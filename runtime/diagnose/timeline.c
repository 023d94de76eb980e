#include "runtime/diagnose/timeline.h"

#include "collectives/control.h"
#include "runtime/context/errors.h"
#include "runtime/context/ranks.h"
#include "runtime/context/settings.h"
#include "runtime/context/texts.h"
#include "runtime/context/timing.h"

#include <errno.h>
#include <stdio.h>

/* Events in a message: more take fewer messages, and more of the stack. */
enum { BATCH = 1024 };

typedef struct {
    const Event *events;
    int count, rank;
    double origin;
} EventBatch;

static void print_events(shale_context *cx, Text *text, const void *user)
{
    const EventBatch *batch = user;
    for (const Event *event = batch->events; event < batch->events + batch->count; event++) {
        Text name = {.arena = text->arena};
        location_print(event->line < context_timings(cx)->line_count
                           ? context_timings(cx)->lines[event->line].location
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

void timeline_write(shale_context *cx)
{
    if (!context_options(cx)->trace[0])
        return;
    const Timings *timings = context_timings(cx);
    Group all = network_group(context_network(cx), mesh_all(context_mesh(cx)));
    FILE *file = all.index == 0 ? fopen(context_options(cx)->trace, "we") : NULL;
    if (file)
        fputs("{\"traceEvents\": [\n{\"name\": \"process_name\", \"ph\": \"M\", \"pid\": 0, "
              "\"args\": {\"name\": \"shale\"}}",
              file);
    for (int rank = all.index; rank < (all.index ? all.index + 1 : shale_size(cx)); rank++) {
        struct {
            EventBatch batch;
            Event events[BATCH];
        } packet = {.batch.count = BATCH};
        for (int done = 0; packet.batch.count == BATCH; done += BATCH) {
            packet.batch = (EventBatch){NULL, (int)min64(BATCH, timings->event_count - done),
                                        shale_rank(cx), timings->origin};
            if (rank == all.index && packet.batch.count > 0)
                memcpy(packet.events, timings->events + done,
                       (size_t)packet.batch.count * sizeof(Event));
            if (all.index > 0)
                group_send_receive(&all, &packet, sizeof packet, 0, NULL, 0, MPI_PROC_NULL);
            else if (rank > 0)
                group_send_receive(&all, NULL, 0, MPI_PROC_NULL, &packet, sizeof packet, rank);
            packet.batch.events = packet.events;
            if (file)
                fputs(context_write_text(cx, print_events, &packet.batch), file);
        }
    }
    Error error = {0};
    bool is_written = file && fputs("\n]}\n", file) >= 0;
    bool is_closed = file && fclose(file) == 0;
    if (all.index == 0 && !(is_written && is_closed))
        error_set(&error, ERROR_IO, "cannot write the trace %.800s: %s", context_options(cx)->trace,
                  strerror(errno));
    if (!control_agree(context_network(cx), &error) && !context_errors(cx)->agreed.code)
        context_errors(cx)->agreed = error;
}
