#include "ops/cpu/blis_gemm.h"

#include "ops/kernel/loops.h"
#include "ops/scalar/blocks.h"

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-function"
#pragma GCC diagnostic ignored "-Wunused-parameter"
#include <blis.h>
#pragma GCC diagnostic pop

enum { A, B, C, MATRICES };

typedef struct {
    int64_t extent, stride[MATRICES];
} Loop;

typedef struct {
    Type type;
    Loop rows, columns, inner;
    Loop outer[MAX_DIMS]; /* batches, and dimensions that could not be joined to those three */
    int outer_count;
    Scalar alpha, one, zero;
    rntm_t threads;
} Gemm;

static bool continues(const Loop *outer, const Loop *inner)
{
    for (int m = 0; m < MATRICES; m++)
        if (outer->stride[m] != inner->stride[m] * inner->extent)
            return false;
    return true;
}

/* Joins what it can of `dims` into one loop, the longest, and leaves the rest outside. */
static Loop take_loops(Gemm *gemm, const Loop *loops, int ndim, DimSet dims)
{
    Loop kept = {1, {1, 1, 1}};
    for (int d = ndim; d--;) {
        Loop loop = loops[d];
        if (!(dims >> d & 1) || loop.extent == 1)
            continue;
        if (kept.extent == 1) {
            kept = loop;
        } else if (continues(&loop, &kept)) {
            kept.extent *= loop.extent;
        } else {
            gemm->outer[gemm->outer_count++] = loop.extent > kept.extent ? kept : loop;
            kept = loop.extent > kept.extent ? loop : kept;
        }
    }
    return kept;
}

#define CALL_BLIS(function, Element)                                                            \
    function(BLIS_NO_TRANSPOSE, BLIS_NO_TRANSPOSE, (dim_t)rows->extent, (dim_t)columns->extent, \
             (dim_t)inner->extent, (Element *)&gemm->alpha, (Element *)at[A],                   \
             (inc_t)rows->stride[A], (inc_t)inner->stride[A], (Element *)at[B],                 \
             (inc_t)inner->stride[B], (inc_t)columns->stride[B], (Element *)beta,               \
             (Element *)at[C], (inc_t)rows->stride[C], (inc_t)columns->stride[C], NULL,         \
             &gemm->threads)

/* BLIS's path for small matrices takes a stride of -1 for 1. Its packing path reads any strides,
 * so only the result need be turned to run forwards. */
static void allow_for_reversal(Gemm *gemm, Loop *loop, char **at)
{
    bool turns = loop->stride[C] < 0;
    for (int m = 0; m < MATRICES; m++) {
        if (turns) {
            at[m] += (loop->extent - 1) * loop->stride[m] * type_size(gemm->type);
            loop->stride[m] = -loop->stride[m];
        }
        if (loop->stride[m] < 0)
            bli_rntm_disable_l3_sup(&gemm->threads);
    }
}

static int64_t run_level(Gemm *gemm, int level, char *const *at, bool accumulate)
{
    if (level < gemm->outer_count) {
        const Loop *loop = &gemm->outer[level];
        int64_t calls = 0;
        for (int64_t i = 0; i < loop->extent; i++) {
            char *moved[MATRICES];
            for (int m = 0; m < MATRICES; m++)
                moved[m] = at[m] + i * loop->stride[m] * type_size(gemm->type);
            calls += run_level(gemm, level + 1, moved, accumulate || (i && !loop->stride[C]));
        }
        return calls;
    }
    const Loop *rows = &gemm->rows, *columns = &gemm->columns, *inner = &gemm->inner;
    Scalar *beta = accumulate ? &gemm->one : &gemm->zero;
    /* NOLINTBEGIN(bugprone-macro-parentheses) */
    if (gemm->type == TYPE_FLOAT32)
        CALL_BLIS(bli_sgemm_ex, float);
    else if (gemm->type == TYPE_FLOAT64)
        CALL_BLIS(bli_dgemm_ex, double);
    else if (gemm->type == TYPE_COMPLEX64)
        CALL_BLIS(bli_cgemm_ex, scomplex);
    else
        CALL_BLIS(bli_zgemm_ex, dcomplex);
    /* NOLINTEND(bugprone-macro-parentheses) */
    return 1;
}

static int64_t gemm_run(const Stage *stage, const Product *product, char *const *buffers,
                        const int64_t *arguments)
{
    Gemm gemm = {.type = stage->writes.at[0].reducer->types[0]};
    int ndim = stage->domain.ndim, size = type_size(gemm.type);
    block_cast(1, gemm.type, &gemm.one, TYPE_INT64, &(int64_t){1});
    block_cast(1, gemm.type, &gemm.alpha, TYPE_INT64, &(int64_t){product->negated ? -1 : 1});
    for (int s = 0; s < product->scale_count; s++) {
        int read = product->scales[s];
        block_function(OP_multiply,
                       gemm.type)(1, &gemm.alpha, &gemm.alpha,
                                  buffers[read] + arguments[argument_offset(ndim, read)] * size);
    }
    bool is_zero;
    block_function(OP_equal, gemm.type)(1, &is_zero, &gemm.alpha, &gemm.zero);
    if (is_zero) /* BLIS would hide the operands' NaNs */
        return 0;

    const int accesses[MATRICES] = {product->a, product->b, stage->reads.count};
    Loop loops[MAX_DIMS];
    char *at[MATRICES];
    for (int m = 0; m < MATRICES; m++) {
        at[m] = buffers[accesses[m]] + arguments[argument_offset(ndim, accesses[m])] * size;
        for (int d = 0; d < ndim; d++) {
            loops[d].extent = arguments[ARGUMENT_EXTENTS + d];
            loops[d].stride[m] = arguments[argument_stride(ndim, accesses[m], d)];
        }
    }
    for (int d = 0; d < ndim; d++)
        if (!((product->rows | product->columns | product->inner) >> d & 1))
            gemm.outer[gemm.outer_count++] = loops[d];
    gemm.rows = take_loops(&gemm, loops, ndim, product->rows);
    gemm.columns = take_loops(&gemm, loops, ndim, product->columns);
    gemm.inner = take_loops(&gemm, loops, ndim, product->inner);
    gemm.threads = (rntm_t)BLIS_RNTM_INITIALIZER;
    bli_rntm_set_num_threads(1, &gemm.threads);
    allow_for_reversal(&gemm, &gemm.rows, at);
    allow_for_reversal(&gemm, &gemm.columns, at);
    allow_for_reversal(&gemm, &gemm.inner, at);
    return run_level(&gemm, 0, at, arguments[ARGUMENT_ACCUMULATE]);
}

static void gemm_square(int side, double *matrices)
{
    int64_t size = (int64_t)side * side;
    Gemm gemm = {.type = TYPE_FLOAT64,
                 .rows = {side, {side, 0, side}},
                 .columns = {side, {0, 1, 1}},
                 .inner = {side, {1, side, 0}},
                 .alpha.float64 = 1};
    gemm.threads = (rntm_t)BLIS_RNTM_INITIALIZER;
    bli_rntm_set_num_threads(1, &gemm.threads);
    run_level(
        &gemm, 0,
        (char *[]){(char *)matrices, (char *)(matrices + size), (char *)(matrices + 2 * size)},
        false);
}

static const char *gemm_version(void)
{
    return bli_info_get_version_str();
}

static const char *gemm_architecture(void)
{
    bli_init();
    return bli_arch_string(bli_arch_query_id());
}

/* The sizes are those of its packed panels for float64 on x86-64. */
const GemmProvider blis_provider = {.name = "BLIS",
                                    .panel_depth = 256,
                                    .tile_rows = 256,
                                    .narrow_side = 256,
                                    .run = gemm_run,
                                    .run_square = gemm_square,
                                    .version = gemm_version,
                                    .architecture = gemm_architecture};
