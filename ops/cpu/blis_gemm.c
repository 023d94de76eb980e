#include "ops/cpu/blis_gemm.h"

#include "ops/kernel/loops.h"
#include "ops/scalar/blocks.h"

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-function"
#pragma GCC diagnostic ignored "-Wunused-parameter"
#include <blis.h>
#pragma GCC diagnostic pop

enum { A, B, C, MATRICES };

enum {
    PANEL_DEPTH = 256, /* of BLIS's packed panels, for float64 on x86-64 */
    /* An operand is scaled a block of this size at a time. With larger ones BLIS packs the other
     * operand less often, until they leave the cache. */
    SCALED_BYTES = 1 << 20,
    SPLAT = 64 /* copies of a scale that one call of a block function takes */
};

typedef struct {
    int64_t extent, stride[MATRICES];
} Loop;

typedef struct {
    Type type;
    Loop rows, columns, inner;
    Loop outer[MAX_DIMS]; /* batches, and dimensions that could not be joined to those three */
    int outer_count;
    Scalar alpha, one, zero;
    const char *scales[MATRICES]; /* of A, of B and of their product; or NULL */
    char *workspace;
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

static void multiply(Gemm *gemm, const Loop *rows, const Loop *columns, const Loop *inner,
                     char *const *at, bool accumulate)
{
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
}

/* Points operand `m` at a scaled copy of its block, which lies in the same order. */
static void scale_block(const Gemm *gemm, int m, Loop *side, Loop *inner, char **at)
{
    int size = type_size(gemm->type);
    Loop *minor = abs64(side->stride[m]) < abs64(inner->stride[m]) ? side : inner;
    Loop *major = minor == side ? inner : side;
    char *block = gemm->workspace + (size_t)m * SCALED_BYTES;
    strided_copy(&(Shape){2, {major->extent, minor->extent}}, size, block,
                 (int64_t[]){minor->extent, 1}, at[m],
                 (int64_t[]){major->stride[m], minor->stride[m]});
    Scalar scales[SPLAT];
    strided_copy(&(Shape){1, {SPLAT}}, size, scales, (int64_t[]){1}, gemm->scales[m],
                 (int64_t[]){0});
    BlockFunction *times = block_function(OP_multiply, gemm->type);
    for (int64_t done = 0, count = side->extent * inner->extent; done < count; done += SPLAT)
        times(min64(SPLAT, count - done), block + done * size, block + done * size, scales);
    at[m] = block;
    major->stride[m] = minor->extent;
    minor->stride[m] = 1;
}

/* Up to `count` iterations of a loop from `first` on. It moves `at` to them. */
static Loop part_of(const Gemm *gemm, const Loop *loop, int64_t first, int64_t count, char **at)
{
    Loop part = *loop;
    part.extent = min64(count, loop->extent - first);
    for (int m = 0; m < MATRICES; m++)
        at[m] += first * loop->stride[m] * type_size(gemm->type);
    return part;
}

static int64_t multiply_scaled(Gemm *gemm, char *const *start, bool accumulate)
{
    int64_t room = SCALED_BYTES / type_size(gemm->type), calls = 0;
    int64_t widest =
        max64(gemm->scales[A] ? gemm->rows.extent : 1, gemm->scales[B] ? gemm->columns.extent : 1);
    int64_t depth = min64(gemm->inner.extent, max64(PANEL_DEPTH, room / widest));
    int64_t height = gemm->scales[A] ? room / depth : gemm->rows.extent;
    int64_t width = gemm->scales[B] ? room / depth : gemm->columns.extent;
    for (int64_t k = 0; k < gemm->inner.extent; k += depth)
        for (int64_t i = 0; i < gemm->rows.extent; i += height)
            for (int64_t j = 0; j < gemm->columns.extent; j += width, calls++) {
                char *at[MATRICES] = {start[A], start[B], start[C]};
                Loop inner = part_of(gemm, &gemm->inner, k, depth, at);
                Loop rows = part_of(gemm, &gemm->rows, i, height, at);
                Loop columns = part_of(gemm, &gemm->columns, j, width, at);
                if (gemm->scales[A])
                    scale_block(gemm, A, &rows, &inner, at);
                if (gemm->scales[B])
                    scale_block(gemm, B, &columns, &inner, at);
                multiply(gemm, &rows, &columns, &inner, at, accumulate || k > 0);
            }
    return calls;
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
    if (gemm->scales[A] || gemm->scales[B])
        return multiply_scaled(gemm, at, accumulate);
    multiply(gemm, &gemm->rows, &gemm->columns, &gemm->inner, at, accumulate);
    return 1;
}

static int64_t run_loops(Gemm *gemm, const Loop *loops, int ndim, const Product *product, char **at,
                         bool accumulate)
{
    for (int d = 0; d < ndim; d++)
        if (!((product->rows | product->columns | product->inner) >> d & 1))
            gemm->outer[gemm->outer_count++] = loops[d];
    gemm->rows = take_loops(gemm, loops, ndim, product->rows);
    gemm->columns = take_loops(gemm, loops, ndim, product->columns);
    gemm->inner = take_loops(gemm, loops, ndim, product->inner);
    gemm->threads = (rntm_t)BLIS_RNTM_INITIALIZER;
    bli_rntm_set_num_threads(1, &gemm->threads);
    allow_for_reversal(gemm, &gemm->rows, at);
    allow_for_reversal(gemm, &gemm->columns, at);
    allow_for_reversal(gemm, &gemm->inner, at);
    return run_level(gemm, 0, at, accumulate);
}

static size_t gemm_workspace_size(const Product *product)
{
    return product->a_scale != NONE || product->b_scale != NONE ? 2 * SCALED_BYTES : 0;
}

static int64_t gemm_run(const Stage *stage, const Product *product, char *const *buffers,
                        const int64_t *arguments, char *workspace)
{
    Gemm gemm = {.type = stage->writes.at[0].reducer->types[0], .workspace = workspace};
    int ndim = stage->domain.ndim, size = type_size(gemm.type);
    const int scale_reads[MATRICES] = {product->a_scale, product->b_scale, product->alpha};
    for (int m = 0; m < MATRICES; m++)
        if (scale_reads[m] != NONE)
            gemm.scales[m] =
                buffers[scale_reads[m]] + arguments[argument_offset(ndim, scale_reads[m])] * size;
    block_cast(1, gemm.type, &gemm.one, TYPE_INT64, &(int64_t){1});
    memcpy(&gemm.alpha, gemm.scales[C] ? gemm.scales[C] : (const char *)&gemm.one, (size_t)size);
    if (product->negated)
        block_function(OP_negative, gemm.type)(1, &gemm.alpha, &gemm.alpha, NULL);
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
    return run_loops(&gemm, loops, ndim, product, at, arguments[ARGUMENT_ACCUMULATE]);
}

static void gemm_strided(Type type, const Shape *domain, const Product *product,
                         char *const at[MATRICES], const int64_t *const strides[MATRICES])
{
    Gemm gemm = {.type = type};
    block_cast(1, type, &gemm.one, TYPE_INT64, &(int64_t){1});
    gemm.alpha = gemm.one;
    Loop loops[MAX_DIMS];
    for (int d = 0; d < domain->ndim; d++)
        loops[d] = (Loop){domain->extent[d], {strides[A][d], strides[B][d], strides[C][d]}};
    run_loops(&gemm, loops, domain->ndim, product, (char *[]){at[A], at[B], at[C]}, false);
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

const GemmProvider blis_provider = {.name = "BLIS",
                                    .panel_depth = PANEL_DEPTH,
                                    .tile_rows = PANEL_DEPTH,
                                    .narrow_side = PANEL_DEPTH,
                                    .workspace_size = gemm_workspace_size,
                                    .run = gemm_run,
                                    .run_strided = gemm_strided,
                                    .run_square = gemm_square,
                                    .version = gemm_version,
                                    .architecture = gemm_architecture};
