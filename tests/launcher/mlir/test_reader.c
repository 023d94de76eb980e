/* What the reader accepts and refuses, and how it says so. Nothing is run. */
#include "tests/launcher/mlir/cases.h"

static shale_mlir_module *module_of(const char *text)
{
    return shale_mlir_parse("a.mlir", text, strlen(text));
}

static void check_message(const char *text, const char *message)
{
    shale_mlir_module *module = module_of(text);
    CHECK_TEXT(shale_mlir_message(module), message);
    shale_mlir_free(module);
}

static void case_refuse(const Case *c)
{
    shale_mlir_module *module = shale_mlir_parse(c->name, c->text, strlen(c->text));
    case_check_error(c, shale_mlir_message(module));
    CHECK(shale_mlir_find(module, "main") == NULL);
    shale_mlir_free(module);
}

static void test_invalid_programs(void)
{
    cases_visit("invalid.mlir", case_refuse);
}

static void test_programs_that_only_shale_refuses(void)
{
    cases_visit("refused.mlir", case_refuse);
}

static void test_message_has_line_and_caret(void)
{
    check_message("func.func @f() {\r\n\t%0 = foo.bar : f32\r\n}",
                  "a.mlir:2:7: error: the operation 'foo.bar' is not supported\n"
                  "\t%0 = foo.bar : f32\n"
                  "\t     ^");
    check_message("\xEF\xBB\xBF#a = [\"\xC3\xA9\", ?]",
                  "a.mlir:1:12: error: expected an attribute\n"
                  "#a = [\"\xC3\xA9\", ?]\n"
                  "           ^");
    check_message(
        "\x1B[1m",
        "a.mlir:1:1: error: expected an operation, but found a control character\n?[1m\n^");
    check_message("func.func @f() {", "a.mlir:1:17: error: expected '}', but the file ends\n"
                                      "func.func @f() {\n"
                                      "                ^");
}

/* `head`, `count` times `middle`, and `tail`. The middle may use the count so far, twice. */
static shale_mlir_module *module_repeating(const char *head, const char *middle, int count,
                                           const char *tail)
{
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    fputs(head, stream);
    for (int i = 0; i < count; i++)
        fprintf(stream, middle, i + 1, i);
    fputs(tail, stream);
    fclose(stream);
    shale_mlir_module *module = shale_mlir_parse("a.mlir", text, size);
    free(text);
    return module;
}

static void test_limits(void)
{
    static const char *const rows[][3] = {
        {"#a = ", "[", "nesting is deeper than the limit of 64"},
        {"#a = ", "{a = ", "nesting is deeper than the limit of 64"},
        {"", "module {", "nesting is deeper than the limit of 64"},
        {"#a = affine_map<(i) -> ", "(", "nesting is deeper than the limit of 64"},
        {"#a = affine_map<(i) -> (", "-", "nesting is deeper than the limit of 64"},
        {"#a = affine_map<(i) -> (i", " + i", "at most 256 terms"},
        {"#a = {", "key%d, ", "at most 256 entries"},
        {"#a = loc", "(", "this bracket is never closed"},
        {"!a = tensor<", "1x", "at most 12 dimensions"},
        {"#a = ", "9", "does not fit in 64 bits"},
    };
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        shale_mlir_module *module = module_repeating(rows[i][0], rows[i][1], 100000, "");
        CHECK_CONTAINS(shale_mlir_message(module), rows[i][2]);
        CHECK(strlen(shale_mlir_message(module)) < 400);
        shale_mlir_free(module);
    }
    shale_mlir_module *module = shale_mlir_parse("a.mlir", "", (size_t)1 << 31);
    CHECK_TEXT(shale_mlir_message(module), "a.mlir: error: the text is over the limit of 2 GiB");
    shale_mlir_free(module);
}

static void test_long_program(void)
{
    shale_mlir_module *module = module_repeating(
        "func.func @main(%v0: f32) {\n", "%%v%d = arith.negf %%v%d : f32\n", 100000, "return }");
    CHECK_TEXT(shale_mlir_message(module), "");
    shale_mlir_free(module);
}

static void test_files_that_are_not_text(void)
{
    shale_mlir_module *module = shale_mlir_parse("a.mlir", "\xFF\xFEm\0o\0", 6);
    CHECK_CONTAINS(shale_mlir_message(module), "UTF-16");
    shale_mlir_free(module);
    check_message("ML\xEFR\x01", "a.mlir: error: this is MLIR bytecode; give it as text");
    module = shale_mlir_load(MPI_COMM_NULL, "/no/such.mlir");
    CHECK_INT(shale_mlir_error(module), SHALE_ERROR_NOT_FOUND);
    shale_mlir_free(module);
    module = shale_mlir_load(MPI_COMM_NULL, ".");
    CHECK_INT(shale_mlir_error(module), SHALE_ERROR_IO);
    shale_mlir_free(module);
}

static void test_signature_and_mesh(void)
{
    shale_mlir_module *module = module_of(
        "sdy.mesh @none = <[]>\n"
        "sdy.mesh @m = <[\"x\"=2, \"y\"=3, \"z\"=1], device_ids=[5, 4, 3, 2, 1, 0]>\n"
        "func.func @f(%a: tensor<?x4x5x6xbf16> {sdy.sharding = #sdy.sharding<@m,\n"
        "             [{\"y\", \"x\"}p0, {}, {?}, {\"z\", ?}]>}, %b: tensor<*xui8>) -> index {\n"
        "  %0 = tensor.rank %b : tensor<*xui8>\n"
        "  return %0 : index\n"
        "}");
    CHECK_TEXT(shale_mlir_message(module), "");
    const shale_mlir_signature *f = shale_mlir_find(module, "f");
    if (CHECK(f && f->argument_count == 2 && f->result_count == 1)) {
        CHECK_TEXT(shale_mlir_mesh(module), "x=2, y=3, z=1");
        CHECK_TEXT(f->arguments[0].spec, "y*x, -, ?, z");
        CHECK(f->arguments[0].type == SHALE_BFLOAT16 && f->arguments[0].ndim == 4);
        CHECK(f->arguments[0].shape[0] == -1 && f->arguments[0].shape[1] == 4);
        CHECK(f->arguments[1].ndim == -1 && !f->arguments[1].spec);
        CHECK(f->results[0].type == SHALE_INT64 && f->results[0].ndim == 0);
    }
    CHECK(!shale_mlir_find(module, "m") && !shale_mlir_find(module, "main"));
    shale_mlir_free(module);
}

SERIAL_SUITE(CASE(test_invalid_programs), CASE(test_programs_that_only_shale_refuses),
             CASE(test_message_has_line_and_caret), CASE(test_limits), CASE(test_long_program),
             CASE(test_files_that_are_not_text), CASE(test_signature_and_mesh))
