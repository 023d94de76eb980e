/* A recursive-descent parser that works on the characters themselves, since what makes a token in
 * MLIR depends on where it stands: "4x4xf32" is three. A refusal leaves through module_refuse. */
#ifndef LAUNCHER_MLIR_PARSER_H
#define LAUNCHER_MLIR_PARSER_H

#include "launcher/mlir/module.h"

typedef struct Definition Definition;

struct Parser {
    Module *module;
    const char *at;
    int nesting;
    const char *counted; /* newlines before this are in `line` */
    int line;
    Operation *current;      /* whose syntax is being read */
    Definition *definitions; /* the names in scope, innermost first */
    int typed;               /* how many of the current operands have had their types spelled */
};

/* ---- lexer.c: each of these first skips spaces and comments ---- */

#define parser_refuse(parser, at, ...) \
    module_refuse((parser)->module, SHALE_ERROR_VALUE, at, __VA_ARGS__)
#define parser_lack(parser, at, ...) \
    module_refuse((parser)->module, SHALE_ERROR_UNSUPPORTED, at, __VA_ARGS__)

/* For "%.*s" in a message, which need not repeat a very long name. */
#define SPAN_ARGUMENTS(span) (int)((span).length < 100 ? (span).length : 100), (span).start

/* The next character, or NUL at the end; and where it is. */
char lex_peek(Parser *parser);
const char *lex_here(Parser *parser);

/* Punctuation, or a whole word. */
bool lex_accept_span(Parser *parser, Span token);
bool lex_accept(Parser *parser, const char *token);
void lex_expect(Parser *parser, const char *token);
_Noreturn void lex_expected(Parser *parser, const char *what);

/* For `for (int i = 0; lex_next(parser, i, "]"); i++)`: reads the commas and the closing token. */
bool lex_next(Parser *parser, int index, const char *closer);

/* A bare identifier, which is empty if none is next. */
Span lex_word(Parser *parser);

/* What follows a sigil such as '%', and what is between quotes, with escapes left as they are. */
Span lex_name(Parser *parser, char sigil);
Span lex_string(Parser *parser);

typedef struct {
    const char *at;
    bool is_negative, is_hexadecimal, is_real;
    uint64_t magnitude;
    double real;
} Number;

bool lex_at_number(Parser *parser);
Number lex_number(Parser *parser);
int64_t lex_integer(Parser *parser);

/* Reads past a bracketed group, whatever is in it; and past "loc(...)", if that is next. */
void lex_skip_group(Parser *parser);
void lex_skip_location(Parser *parser);

/* These go round anything that may recurse. */
void parser_descend(Parser *parser);
void parser_ascend(Parser *parser);

/* ---- parse_type.c ---- */

bool parser_at_type(Parser *parser);
const MlirType *parse_type(Parser *parser);

/* One type, or any number in parentheses; and "(inputs) -> outputs". */
Types parse_result_types(Parser *parser);
const Attribute *parse_signature(Parser *parser);

/* `type` with another element, or that element alone. */
const MlirType *parser_retype(Parser *parser, const MlirType *type, const Element *element);
const MlirType *parser_scalar_type(Parser *parser, const Element *element);

/* ---- parse_attribute.c, parse_elements.c and parse_affine.c ---- */

const Attribute *parse_attribute(Parser *parser);

/* As parse_attribute, but a colon after a number is left for the caller. */
const Attribute *parse_bare_attribute(Parser *parser);

/* Adds "key = value, ..." and reads the `closer`. */
void parse_entries(Parser *parser, Attribute *dictionary, const char *closer);

/* Adds "{...}" to the attributes of `op`, if that is next. */
void parse_attributes(Parser *parser, Operation *op);

Attribute *attribute_new(Parser *parser, AttributeKind kind);
const Attribute *attribute_integer(Parser *parser, int64_t value);
const Attribute *attribute_word(Parser *parser, Span text);
void attribute_append(Parser *parser, Attribute *list, const Attribute *item);
void attribute_put(Parser *parser, Attribute *dictionary, Span key, const Attribute *value);
void operation_put(Parser *parser, Operation *op, const char *key, const Attribute *value);

/* A number, "true" or "false"; and what follows "dense" and "affine_map". */
const Attribute *parse_scalar(Parser *parser, bool may_have_type);
const Attribute *parse_dense(Parser *parser);
const Attribute *parse_affine_map(Parser *parser);

/* A constant operation's value, which also gives the type of its result. */
void parse_constant(Parser *parser, Operation *op);

/* The dialects' own attributes. */
const Attribute *parse_convolution_dimensions(Parser *parser);
const Attribute *parse_mesh(Parser *parser);
const Attribute *parse_sharding(Parser *parser);

/* ---- parser.c ---- */

/* A region's argument that is named before the region opens. */
typedef struct {
    Span name;
    const MlirType *type;
} NamedArgument;

typedef struct {
    int count;
    NamedArgument **at;
} Parameters;

/* "%name", which is added to `parameters`; and "%name: type". */
NamedArgument *parse_parameter(Parser *parser, Parameters *parameters);
NamedArgument *parse_typed_parameter(Parser *parser, Parameters *parameters);

/* These add to `op`. `parameters` is NULL if the region names its own. */
void parse_operand(Parser *parser, Operation *op);
void parse_region(Parser *parser, Operation *op, const Parameters *parameters);
void operation_add_result(Parser *parser, Operation *op, const MlirType *type);
MlirRegion *operation_add_region(Parser *parser, Operation *op);

/* Refuses unless `type`, which was spelled at `at`, is that of operand `index`. */
void operation_match_type(Parser *parser, const Operation *op, int index, const MlirType *type,
                          const char *at);

/* Reads "(types) -> types" for all of the operands and results. */
void parse_operation_signature(Parser *parser, Operation *op);

/* Reads an operation's name, and gives `op` a region that applies that operation to arguments of
 * `types` and yields a `result`. The inner operation is returned. */
Operation *parse_implied_region(Parser *parser, Operation *op, Types types, const MlirType *result);

/* ---- format.c ---- */

void parse_format(Parser *parser, Operation *op, const char *format);

#endif
