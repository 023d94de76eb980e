/* One point of docs/scaling.md, for SimGrid's SMPI; scaling.py starts it.
 *
 *     simulated stencil|cg|matmul SIDE FLOPS MEMORY_BANDWIDTH
 *
 * It prints the simulated seconds of a step, the most bytes and messages that a rank sent in one,
 * and a checksum. All of the arithmetic is done, but its time comes from a model, so that the
 * figures do not depend on the computer that runs the simulation. */
#include "examples/cg_iteration.h"
#include "ops/kernel/backend.h"

#include <stdio.h>
#include <stdlib.h>

enum { STEPS = 4 };

/* ---- The time of computing. The linker sends the library's calls through these. ---- */

static double flops, memory_bandwidth;

void smpi_execute_flops(double flops);
int __real_threads_launch(Queue *, const Task *, char *const *, const int64_t *, Repeat);
void __real_strided_copy(const Shape *, int, void *, const int64_t *, const void *,
                         const int64_t *);

/* An array that is read at several offsets passes through memory once. */
static int bytes_at_each_point(const Task *task)
{
    const Stage *stage = task->stage;
    int bytes = 0;
    for (int a = 0; a < stage_access_count(stage); a++)
        if (stage_access_value(stage, a) != NONE && stage_is_first_access(stage, a) &&
            map_dims_used(stage_access_map(stage, a)))
            bytes += type_size(task->executable->kernel->buffers[a].type);
    return bytes;
}

int __wrap_threads_launch(Queue *queue, const Task *task, char *const *buffers,
                          const int64_t *arguments, Repeat repeat)
{
    double seconds = task->product ? 2 / flops : bytes_at_each_point(task) / memory_bandwidth;
    for (int d = 0; d < task->stage->domain.ndim; d++)
        seconds *= (double)arguments[ARGUMENT_EXTENTS + d];
    smpi_execute_flops(seconds * flops);
    return __real_threads_launch(queue, task, buffers, arguments, repeat);
}

void __wrap_strided_copy(const Shape *shape, int size, void *to, const int64_t *to_strides,
                         const void *from, const int64_t *from_strides)
{
    smpi_execute_flops(2.0 * size * (double)shape_count(shape) / memory_bandwidth * flops);
    __real_strided_copy(shape, size, to, to_strides, from, from_strides);
}

/* SimGrid 3.32 lacks this call. No communicator here has a topology. */
int __wrap_MPI_Topo_test(MPI_Comm comm, int *kind)
{
    (void)comm;
    *kind = MPI_UNDEFINED;
    return MPI_SUCCESS;
}

/* ---- The programs ---- */

typedef struct {
    shale_context *cx;
    shale_array fields[P + 1];
    shale_function *iteration;
    double residual;
} State;

static void step_stencil(State *state)
{
    shale_array u = state->fields[R];
    shale_array ns = shale_add(shale_slice(u, ":-2, 1:-1"), shale_slice(u, "2:, 1:-1"));
    shale_array we = shale_add(shale_slice(u, "1:-1, :-2"), shale_slice(u, "1:-1, 2:"));
    shale_assign(inside(u), shale_multiply(shale_add(ns, we), shale_scalar(state->cx, 0.25)));
}

static void step_cg(State *state)
{
    shale_call(state->iteration, state->fields, &state->residual, NULL);
}

static void step_matmul(State *state)
{
    state->fields[R] = shale_keep(shale_matmul(state->fields[X], state->fields[P]));
}

/* Each leaves its result in field R. A product runs once, since a second would reuse operands that
 * the first had gathered. */
static const struct {
    const char *name;
    void (*step)(State *);
    int warm_ups, steps;
    bool needs[P + 1];
} programs[] = {{"stencil", step_stencil, 1, STEPS, {[R] = true}},
                {"cg", step_cg, 1, STEPS, {true, true, true}},
                {"matmul", step_matmul, 0, 1, {[X] = true, [P] = true}}};

static shale_array field(shale_context *cx, int64_t side)
{
    shale_scope scope = shale_enter(cx);
    shale_array line = shale_sin(shale_square(shale_arange(cx, SHALE_FLOAT64, 0, side, 1)));
    shale_array a = shale_shard(shale_outer(line, line), "x, y");
    a = shale_leave_with(scope, a);
    shale_eval(cx, 1, &a);
    return a;
}

static void run_steps(State *state, void (*step)(State *), int count)
{
    for (int i = 0; i < count; i++) {
        shale_scope scope = shale_enter(state->cx);
        step(state);
        shale_leave(scope);
    }
    shale_eval(state->cx, 1, &state->fields[R]);
}

static void measure(shale_context *cx, int program, int64_t side)
{
    State state = {.cx = cx};
    shale_array *fields = state.fields;
    for (int f = 0; f <= P; f++)
        if (programs[program].needs[f])
            fields[f] = field(cx, side);
    if (programs[program].step == step_cg) {
        state.iteration = shale_compile(cx, P + 1, fields, 1, iteration, cx);
        state.residual = shale_item(shale_vdot(fields[R], fields[R]));
    }
    if (programs[program].warm_ups)
        run_steps(&state, programs[program].step, programs[program].warm_ups);

    int steps = programs[program].steps;
    shale_barrier(cx);
    double start = MPI_Wtime();
    int64_t bytes = shale_stat(cx, "bytes_sent"), messages = shale_stat(cx, "messages_sent");
    run_steps(&state, programs[program].step, steps);
    double most[] = {MPI_Wtime() - start, (double)(shale_stat(cx, "bytes_sent") - bytes),
                     (double)(shale_stat(cx, "messages_sent") - messages)};
    MPI_Allreduce(MPI_IN_PLACE, most, COUNT_OF(most), MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    double checksum = shale_item(shale_vdot(fields[R], fields[R]));
    if (shale_rank(cx) == 0 && shale_ok(cx))
        printf("%.9g %.9g %.9g %.17g\n", most[0] / steps, most[1] / steps, most[2] / steps,
               checksum);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int program = 0;
    while (argc == 5 && program < COUNT_OF(programs) &&
           strcmp(argv[1], programs[program].name) != 0)
        program++;
    shale_context *cx = shale_open(MPI_COMM_WORLD, "x=*, y=*");
    if (argc == 5 && program < COUNT_OF(programs)) {
        flops = strtod(argv[3], NULL);
        memory_bandwidth = strtod(argv[4], NULL);
        measure(cx, program, strtoll(argv[2], NULL, 10));
    } else {
        shale_raise(cx, SHALE_ERROR_VALUE,
                    "usage: simulated stencil|cg|matmul SIDE FLOPS MEMORY_BANDWIDTH");
    }
    if (!shale_ok(cx) && shale_rank(cx) == 0)
        fprintf(stderr, "%s\n", shale_message(cx));
    int status = shale_close(cx);
    MPI_Finalize();
    return status;
}
