/* Runs the programs of tests/launcher/mlir/cases, and calls functions on the caller's arrays.
 *
 * Ranks: 1 3 2x2 */
#include <math.h>

#include "tests/launcher/mlir/cases.h"

enum { MAX_RESULTS = 16, MAX_ELEMENTS = 256 };

static shale_context *cx;

static void context_open(const char *mesh)
{
    cx = shale_open(MPI_COMM_WORLD, mesh);
    shale_set_option(cx, "split-threshold", "0");
}

static void context_close(void)
{
    CHECK_TEXT(shale_message(cx), "");
    CHECK_INT(shale_close(cx), 0);
}

/* Returns the number of results. */
static int text_call(const char *name, const char *text, int count, const shale_array *arguments,
                     shale_array *results)
{
    shale_mlir_module *module = shale_mlir_parse(name, text, strlen(text));
    const shale_mlir_signature *signature = shale_mlir_find(module, "main");
    const int result_count = signature ? signature->result_count : 0;
    if (CHECK(result_count <= MAX_RESULTS))
        shale_mlir_call(cx, module, "main", count, arguments, result_count, results);
    shale_mlir_free(module);
    return result_count;
}

/* The case's "// gives:" comments list its results' elements, one comment for each result. */
static void case_run(const Case *c)
{
    shale_array results[MAX_RESULTS];
    shale_scope scope = shale_enter(cx);
    const int count = text_call(c->name, c->text, 0, NULL, results);
    const char *next = c->text;
    for (int r = 0; r < count && shale_ok(cx); r++) {
        double got[MAX_ELEMENTS] = {0};
        const int64_t size = shale_element_count(results[r]);
        next = strstr(next, "// gives:");
        if (!CHECK_THAT(next && size <= MAX_ELEMENTS, "%s does not list result %d", c->name, r))
            break;
        next += strlen("// gives:");
        shale_to_host(shale_astype(results[r], SHALE_FLOAT64), got);
        const bool is_integer = shale_dtype(results[r]) < SHALE_FLOAT16;
        int64_t i = 0;
        for (char *end = NULL; *next == ' '; next = end, i++) {
            const double want = strtod(next, &end), slack = is_integer ? 0 : 1e-5 * fabs(want);
            if (!CHECK_THAT(i < size && (got[i] == want || (isnan(want) && isnan(got[i])) ||
                                         (isfinite(want) && fabs(got[i] - want) <= slack)),
                            "%s: result %d has %g at %d, not %g", c->name, r, got[i], (int)i, want))
                break;
        }
        CHECK_THAT(i == size, "%s: result %d matches in %d of %d", c->name, r, (int)i, (int)size);
    }
    shale_leave(scope);
    CHECK_THAT(shale_ok(cx) && count > 0, "%s: %s", c->name, shale_message(cx));
    shale_clear(cx);
    CHECK_THAT(shale_stat(cx, "live_bytes") == 0, "%s leaves arrays behind", c->name);
}

static void case_fail(const Case *c)
{
    shale_array results[MAX_RESULTS];
    shale_mlir_module *module = shale_mlir_parse(c->name, c->text, strlen(c->text));
    CHECK_TEXT(shale_mlir_message(module), "");
    shale_mlir_free(module);
    shale_scope scope = shale_enter(cx);
    text_call(c->name, c->text, 0, NULL, results);
    case_check_error(c, shale_message(cx));
    shale_clear(cx);
    shale_leave(scope);
    CHECK_THAT(shale_stat(cx, "live_bytes") == 0, "%s leaves arrays behind", c->name);
}

static void test_cases(void)
{
    static const char *const files[] = {"arith.mlir", "scf.mlir", "tensor.mlir", "linalg.mlir",
                                        "stablehlo.mlir"};
    context_open(NULL);
    for (size_t i = 0; i < sizeof files / sizeof *files; i++)
        cases_visit(files[i], case_run);
    context_close();
}

static void test_errors_in_a_run(void)
{
    context_open(NULL);
    cases_visit("failing.mlir", case_fail);
    context_close();
}

/* A "// loop nodes:" comment counts those that the case runs. It gives the same without them. */
static void case_compare(const Case *c)
{
    shale_array results[2][MAX_RESULTS];
    char messages[2][1024];
    const char *stated = strstr(c->text, "// loop nodes:");
    int count = 0;
    shale_scope scope = shale_enter(cx);
    for (int on = 0; on < 2 && CHECK(stated); on++) {
        const int64_t before = shale_stat(cx, "loop_runs");
        shale_set_option(cx, "loops", on ? "1" : "0");
        count = text_call(c->name, c->text, 0, NULL, results[on]);
        shale_eval(cx, count, results[on]);
        snprintf(messages[on], sizeof messages[on], "%s", shale_message(cx));
        shale_clear(cx);
        const int64_t runs = shale_stat(cx, "loop_runs") - before;
        CHECK_THAT(runs == on * strtol(strchr(stated, ':') + 1, NULL, 10), "%s runs %d loop nodes",
                   c->name, (int)runs);
    }
    const bool fails = strstr(c->text, "// error:");
    CHECK_THAT(count > 0 && fails == (*messages[1] != 0), "%s: %s", c->name, messages[1]);
    CHECK_TEXT(messages[1], messages[0]);
    if (fails)
        case_check_error(c, messages[1]);
    for (int r = 0; r < count && !fails; r++)
        CHECK_THAT(shale_dtype(results[0][r]) == shale_dtype(results[1][r]) &&
                       shale_item_int(shale_array_equal(results[0][r], results[1][r], false)),
                   "%s: result %d differs", c->name, r);
    shale_leave(scope);
    CHECK_THAT(shale_stat(cx, "live_bytes") == 0, "%s leaves arrays behind", c->name);
}

static void test_loop_nodes(void)
{
    for (int compiles = 0; compiles < 2; compiles++) {
        context_open(NULL);
        shale_set_option(cx, "backend", compiles ? "jit" : "interpreter");
        shale_set_option(cx, "compile-threshold", "0");
        cases_visit("nodes.mlir", case_compare);
        context_close();
    }
}

static const char COUNTING[] =
    "!t = tensor<?x?xf64>\n"
    "func.func @main(%a: !t) -> !t {\n"
    "  %zero = arith.constant 0 : index\n"
    "  %one = arith.constant 1 : index\n"
    "  %trips = arith.constant 110 : index\n"
    "  %r = scf.for %i = %zero to %trips step %one iter_args(%u = %a) -> !t {\n"
    "    %x = tensor.extract %u[%zero, %zero] : !t\n"
    "    %y = tensor.extract %a[%one, %one] : !t\n"
    "    %s = arith.addf %x, %y : f64\n"
    "    %v = tensor.insert %s into %u[%zero, %zero] : !t\n"
    "    scf.yield %v : !t\n"
    "  }\n"
    "  return %r : !t\n"
    "}";

static int trace_counting(const shale_array *arrays, const shale_array *scalars,
                          shale_array *results, void *user)
{
    (void)scalars, (void)user;
    return text_call("a", COUNTING, 1, arrays, results);
}

static shale_array grid_make(int64_t rows, int64_t columns, const char *spec)
{
    shale_scope scope = shale_enter(cx);
    shale_array flat = shale_arange(cx, SHALE_FLOAT64, 0, rows * columns, 1);
    shale_array grid = shale_shard(shale_reshape(flat, 2, (int64_t[]){rows, columns}), spec);
    shale_eval(cx, 1, &grid);
    return shale_leave_with(scope, grid);
}

static void test_arguments_are_checked_and_left_alone(void)
{
    static const char text[] =
        "func.func @main(%a: tensor<?x3xf64>) -> (tensor<?x3xf64>, tensor<?x3xf64>) {\n"
        "  %i = arith.constant 1 : index\n"
        "  %x = arith.constant 100.0 : f64\n"
        "  %b = tensor.insert %x into %a[%i, %i] : tensor<?x3xf64>\n"
        "  return %b, %a : tensor<?x3xf64>, tensor<?x3xf64>\n"
        "}";
    context_open(NULL);
    shale_array a = grid_make(2, 3, "?"), results[MAX_RESULTS];
    text_call("a", text, 1, &a, results);
    shale_assign(results[1], shale_scalar(cx, 0));
    CHECK_NEAR(shale_item(shale_sum(results[0], NULL)), 111, 0);
    CHECK_NEAR(shale_item(shale_sum(a, NULL)), 15, 0);
    text_call("a", text, 1, (shale_array[]){shale_transpose(a)}, results);
    CHECK_CONTAINS(shale_message(cx), "is tensor<?x3xf64>, but was given tensor<3x2xf64>");
    shale_clear(cx);
    text_call("a", text, 1, (shale_array[]){shale_astype(a, SHALE_FLOAT32)}, results);
    CHECK_INT(shale_error(cx), SHALE_ERROR_TYPE);
    shale_clear(cx);
    text_call("a", text, 0, NULL, results);
    CHECK_CONTAINS(shale_message(cx), "it has 1 arguments");
    shale_clear(cx);
    context_close();
}

static void test_shardings_are_kept(void)
{
    static const char text[] =
        "sdy.mesh @m = <[\"x\"=64]>\n"
        "!t = tensor<5x7xf64>\n"
        "func.func @main(%a: !t {sdy.sharding = #sdy.sharding<@m, [{\"x\"}, {}]>})\n"
        "    -> (!t, !t, !t {sdy.sharding = #sdy.sharding<@m, [{}, {}]>}) {\n"
        "  %b = sdy.sharding_constraint %a <@m, [{}, {\"x\"}]> : !t\n"
        "  return %a, %b, %b : !t, !t, !t\n"
        "}";
    context_open("x=*");
    shale_array a = grid_make(5, 7, "-, -"), results[MAX_RESULTS];
    text_call("a", text, 1, &a, results);
    /* The mesh orders the ranks by the hardware, so a row of `size` says where this one is. */
    int64_t size = shale_size(cx), place[2] = {0}, one[2] = {0};
    shale_local_box(grid_make(size, 1, "x, -"), place, one);
    const int64_t rank = place[0];
    const int64_t shares[3][2] = {{5 * (rank + 1) / size - 5 * rank / size, 7},
                                  {5, 7 * (rank + 1) / size - 7 * rank / size},
                                  {5, 7}};
    for (int i = 0; i < 3; i++) {
        int64_t start[2] = {0}, extent[2] = {0};
        shale_local_box(results[i], start, extent);
        CHECK_INT(extent[0] * extent[1], shares[i][0] * shares[i][1]);
        CHECK_INT(shale_item_int(shale_array_equal(results[i], a, false)), 1);
    }
    context_close();
}

/* JAX's form of `for _ in range(200): u[1:-1] = u[:-2] + u[2:]`, too large for a loop node. */
static void test_counted_loop_sends_only_halos(void)
{
    static const char text[] =
        "!u = tensor<1024x64xf64>\n!v = tensor<1022x64xf64>\n"
        "func.func @main(%start: !u) -> !u {\n"
        "  %zero = stablehlo.constant dense<0> : tensor<i32>\n"
        "  %one = stablehlo.constant dense<1> : tensor<i32>\n"
        "  %steps = stablehlo.constant dense<200> : tensor<i32>\n"
        "  %r:2 = stablehlo.while(%i = %zero, %u = %start) : tensor<i32>, !u cond {\n"
        "    %c = stablehlo.compare LT, %i, %steps : (tensor<i32>, tensor<i32>) -> tensor<i1>\n"
        "    stablehlo.return %c : tensor<i1>\n"
        "  } do {\n"
        "    %a = stablehlo.slice %u [0:1022, 0:64] : (!u) -> !v\n"
        "    %b = stablehlo.slice %u [2:1024, 0:64] : (!u) -> !v\n"
        "    %s = stablehlo.add %a, %b : !v\n"
        "    %at = stablehlo.broadcast_in_dim %one, dims = [] : (tensor<i32>) -> tensor<1xi32>\n"
        "    %n = \"stablehlo.scatter\"(%u, %at, %s) <{scatter_dimension_numbers =\n"
        "        #stablehlo.scatter<update_window_dims = [0, 1],\n"
        "                           scatter_dims_to_operand_dims = [0]>}> ({\n"
        "    ^bb0(%old: tensor<f64>, %new: tensor<f64>): stablehlo.return %new : tensor<f64>\n"
        "    }) : (!u, tensor<1xi32>, !v) -> !u\n"
        "    %j = stablehlo.add %i, %one : tensor<i32>\n"
        "    stablehlo.return %j, %n : tensor<i32>, !u\n"
        "  }\n"
        "  return %r#1 : !u\n"
        "}";
    context_open("x=*");
    shale_array u = grid_make(1024, 64, "x"), results[MAX_RESULTS];
    const int64_t evaluations = shale_stat(cx, "evaluations"), sent = shale_stat(cx, "bytes_sent");
    const int64_t peak = shale_stat(cx, "peak_bytes"), share = shale_stat(cx, "live_bytes");
    text_call("a", text, 1, &u, results);
    shale_eval(cx, 1, results);
    CHECK(shale_stat(cx, "evaluations") - evaluations < 50);
    CHECK(shale_stat(cx, "bytes_sent") - sent < 200 * 3 * 64 * 8);
    CHECK(shale_stat(cx, "peak_bytes") < peak + 4 * share);
    for (int i = 0; i < 200; i++) {
        shale_scope step = shale_enter(cx);
        shale_assign(shale_slice(u, "1:-1"),
                     shale_add(shale_slice(u, ":-2"), shale_slice(u, "2:")));
        shale_leave(step);
    }
    CHECK_INT(shale_item_int(shale_array_equal(results[0], u, false)), 1);
    context_close();
}

static void test_a_loop_node_leaves_arguments_alone(void)
{
    context_open("x=*");
    shale_array a = grid_make(5, 3, "x"), results[MAX_RESULTS];
    text_call("a", COUNTING, 1, &a, results);
    CHECK_INT(shale_stat(cx, "loop_runs"), 1);
    CHECK_NEAR(shale_item(shale_sum(results[0], NULL)), 545, 0);
    CHECK_NEAR(shale_item(shale_sum(a, NULL)), 105, 0);

    /* These can have no loop node, and so step. */
    shale_function *function = shale_compile(cx, 1, &a, 0, trace_counting, NULL);
    shale_call(function, &a, NULL, results);
    CHECK_NEAR(shale_item(shale_sum(results[0], NULL)), 545, 0);
    shale_function_free(function);
    shale_set_option(cx, "host-limit", "100");
    text_call("a", COUNTING, 1, &a, results);
    CHECK_NEAR(shale_item(shale_sum(results[0], NULL)), 545, 0);
    CHECK_INT(shale_stat(cx, "loop_runs"), 1);
    context_close();
}

static void test_generic_product_goes_to_blis(void)
{
    static const char text[] =
        "!t = tensor<?x?xf64>\n"
        "func.func @main(%a: !t) -> !t {\n"
        "  %c = linalg.generic {iterator_types = [\"parallel\", \"parallel\", \"reduction\"],\n"
        "      indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (k, j)>,\n"
        "                       affine_map<(i, j, k) -> (i, j)>]}\n"
        "      ins(%a, %a : !t, !t) outs(%a : !t) {\n"
        "  ^bb0(%x: f64, %y: f64, %sum: f64):\n"
        "    %p = arith.mulf %x, %y : f64\n"
        "    %s = arith.addf %sum, %p : f64\n"
        "    linalg.yield %s : f64\n"
        "  } -> !t\n"
        "  return %c : !t\n"
        "}";
    context_open(NULL);
    shale_array a = grid_make(200, 200, "?"), results[MAX_RESULTS];
    text_call("a", text, 1, &a, results);
    shale_eval(cx, 1, results);
    CHECK(shale_stat(cx, "gemm_calls") > 0);
    CHECK(shale_stat(cx, "peak_bytes") < 10 * 200 * 200 * 8);
    CHECK_INT(
        shale_item_int(shale_array_equal(results[0], shale_add(a, shale_matmul(a, a)), false)), 1);
    context_close();
}

static void test_only_rank_0_reads_the_file(void)
{
    int rank = 0;
    char path[4096];
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    snprintf(path, sizeof path, "%s/examples/heat.mlir", getenv("SHALE_TEST_SOURCE"));
    shale_mlir_module *module = shale_mlir_load(MPI_COMM_WORLD, rank == 0 ? path : "/no/such");
    CHECK(shale_mlir_find(module, "main"));
    shale_mlir_free(module);
    module = shale_mlir_load(MPI_COMM_WORLD, rank == 0 ? "/no/such" : path);
    CHECK_TEXT(shale_mlir_message(module), "/no/such: error: No such file or directory");
    shale_mlir_free(module);
}

MPI_SUITE(CASE(test_cases), CASE(test_errors_in_a_run), CASE(test_loop_nodes),
          CASE(test_a_loop_node_leaves_arguments_alone),
          CASE(test_arguments_are_checked_and_left_alone), CASE(test_shardings_are_kept),
          CASE(test_counted_loop_sends_only_halos), CASE(test_generic_product_goes_to_blis),
          CASE(test_only_rank_0_reads_the_file))
