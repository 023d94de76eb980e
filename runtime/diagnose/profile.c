#include "runtime/diagnose/profile.h"

#include "collectives/control.h"
#include "runtime/context/heap.h"
#include "runtime/context/ranks.h"
#include "runtime/context/texts.h"
#include "runtime/context/timing.h"
#include "runtime/evaluate/agree.h"

#include <stdlib.h>

typedef struct {
    LineTotals mean;
    double total, most, least; /* the last two of the time spent working, over the ranks */
} ProfileRow;

static int compare_rows(const void *a, const void *b)
{
    return (((const ProfileRow *)a)->total < ((const ProfileRow *)b)->total) -
           (((const ProfileRow *)a)->total > ((const ProfileRow *)b)->total);
}

static ProfileRow summarise(shale_context *cx, int line)
{
    ProfileRow row = {0};
    if (line < context_timings(cx)->line_count)
        row.mean = context_timings(cx)->lines[line];
    double *seconds = row.mean.seconds, busy = seconds[PHASE_COMPUTE] + seconds[PHASE_IO],
           extremes[] = {busy, -busy};
    control_reduce(context_network(cx), SUM_OF_DOUBLES, seconds, PHASE_COUNT);
    control_reduce(context_network(cx), MAX_OF_DOUBLES, extremes, COUNT_OF(extremes));
    for (int phase = 0; phase < PHASE_COUNT; phase++) {
        seconds[phase] /= shale_size(cx);
        row.total += seconds[phase];
    }
    row.most = extremes[0];
    row.least = -extremes[1];
    return row;
}

static void print_rows(shale_context *cx, Text *text, const void *user)
{
    text_add(
        text,
        "profile: seconds, as means over %d rank%s; max/min compares their compute and I/O\n%9s",
        shale_size(cx), shale_size(cx) == 1 ? "" : "s", "total");
    for (int phase = 0; phase < PHASE_COUNT; phase++)
        text_add(text, " %*s", phase == PHASE_COMMUNICATION ? 13 : 9, phase_names[phase]);
    text_add(text, " %7s %15s  line\n", "max/min", "rate");
    for (const ProfileRow *row = user; row->total > 0; row++) {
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
    int64_t count = context_timings(cx)->line_count;
    control_reduce(context_network(cx), MAX_OF_INT64, &count, 1);
    ProfileRow *rows = context_malloc(cx, ((size_t)count + 1) * sizeof *rows);
    const char *text = "";
    if (context_agree(cx, NULL)) {
        for (int line = 0; line < count; line++)
            rows[line] = summarise(cx, line);
        qsort(rows, (size_t)count, sizeof *rows, compare_rows);
        rows[count].total = 0;
        text = context_write_text(cx, print_rows, rows);
    }
    free(rows);
    return text;
}
