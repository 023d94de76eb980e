/* A parsed program: operations, which hold regions, which hold operations. */
#ifndef LAUNCHER_MLIR_MODULE_H
#define LAUNCHER_MLIR_MODULE_H

#include "launcher/mlir/shale-mlir.h"
#include "launcher/mlir/types.h"

#include <locale.h>
#include <setjmp.h>
#include <stdarg.h>

/* The limits that docs/mlir.md states. */
enum {
    MAX_TEXT_BYTES = INT32_MAX,
    MAX_NESTING = 64,      /* of regions, attributes and expressions in the text */
    MAX_CALL_DEPTH = 256,  /* of calls and regions in a run */
    MAX_ENTRIES = 256,     /* of a dictionary */
    MAX_AFFINE_NODES = 256 /* in an affine map */
};

#define FORMAT_AT(place) __attribute__((format(printf, place, (place) + 1)))

typedef struct Attribute Attribute;
typedef struct Operation Operation;
typedef struct Parser Parser;
typedef struct OpRun OpRun;
typedef struct ScalarRule ScalarRule;

typedef struct {
    int count;
    const MlirType **at;
} Types;

/* ---- Attributes ---- */

typedef enum {
    AFFINE_CONSTANT,
    AFFINE_LOOP,
    AFFINE_ADD,
    AFFINE_MULTIPLY,
    AFFINE_FLOOR_DIVIDE,
    AFFINE_CEIL_DIVIDE,
    AFFINE_MODULO
} AffineKind;

typedef struct Affine {
    AffineKind kind;
    int64_t value; /* the constant, the loop's number, or the constant right operand */
    const struct Affine *left, *right;
} Affine;

typedef struct {
    int loop_count, result_count;
    const Affine *results[SHALE_MAX_DIMS];
} AffineMap;

typedef enum {
    ATTRIBUTE_OPAQUE,     /* read past, and of no meaning here */
    ATTRIBUTE_INTEGER,    /* `integer`, and also `type` and `data` */
    ATTRIBUTE_ELEMENTS,   /* `type` and `data`: a float, or a dense tensor */
    ATTRIBUTE_WORD,       /* `text`: a string, a symbol or a member of an enumeration */
    ATTRIBUTE_LIST,       /* `items` */
    ATTRIBUTE_DICTIONARY, /* `items` and their `keys` */
    ATTRIBUTE_SIGNATURE,  /* `inputs` and `outputs` */
    ATTRIBUTE_MAP,        /* `map` */
    ATTRIBUTE_MESH,       /* `items`, the axes' sizes, and their `keys` */
    ATTRIBUTE_SHARDING    /* `items`, a list of axes for each dimension; `text` names the mesh */
} AttributeKind;

struct Attribute {
    AttributeKind kind;
    int count;
    const Attribute **items;
    Span *keys;
    union {
        struct {
            int64_t integer;
            const MlirType *type;
            const void *data;
            bool is_splat; /* `data` is one element */
        };
        struct {
            Span text;
            const char *spec; /* a sharding or a mesh, as Shale spells it */
        };
        struct {
            Types inputs, outputs;
        };
        const AffineMap *map;
    };
};

/* The entry `key` of a dictionary, or NULL. */
const Attribute *attribute_entry(const Attribute *dictionary, const char *key);

/* ---- Operations ---- */

typedef struct {
    const MlirType *type;
    const Operation *definer; /* NULL for a region's argument */
    const char *spec;         /* the sharding that it is given, or NULL */
    int slot;                 /* in its function's frame */
    int depth;                /* of its region */
    int use_count;
    Operation *last_user; /* in its own region */
    bool is_captured;     /* by a region of `last_user`, so it must outlive that operation */
} Variable;

typedef struct {
    int count;
    Variable **at;
} Variables;

typedef struct {
    Variables arguments;
    Operation *first, *last;
} MlirRegion;

enum { MANY = -1 };

typedef enum {
    TOP_LEVEL = 1,     /* it stands in a module, not in a function */
    TERMINATOR = 2,    /* it ends a region, and its operands are the region's results */
    IMPLIED_END = 4,   /* its regions may leave out a terminator that has no operands */
    LIFTS = 8,         /* in a scalar body, it takes whole arrays in place of scalars */
    NEEDS_SHAPES = 16, /* with dynamic operands, it is checked only when it runs */
    IN_NODES = 32      /* it can be part of a loop node, as all that lift can */
} Trait;

/* One row of a dialect's table. */
typedef struct {
    const char *name;
    int operands, results, regions; /* each may be MANY */
    const char *format;             /* see format.c; NULL if there is only the generic syntax */
    void (*apply)(OpRun *step);     /* see step.h */
    unsigned traits;
    const char *terminator;                       /* of its regions */
    const char *first_terminator;                 /* where the first region's is another */
    void (*parse)(Parser *parser, Operation *op); /* for "&" in the format */
    const ScalarRule *scalar;                     /* for an element-wise operation */
    const char *detail;                           /* for `apply`, where rows share one */
} Opcode;

/* Each ends with a row that has no name. */
extern const Opcode func_opcodes[], scf_opcodes[], arith_opcodes[], tensor_opcodes[],
    tensor_slice_opcodes[], linalg_opcodes[], sdy_opcodes[], check_opcodes[], hlo_scalar_opcodes[],
    hlo_shape_opcodes[], hlo_control_opcodes[], hlo_reduce_opcodes[], hlo_product_opcodes[],
    hlo_index_opcodes[], hlo_sort_opcodes[];

struct Operation {
    const Opcode *opcode;
    const char *at; /* in the source */
    int line;
    int region_count;
    MlirRegion **regions;
    Variables operands, results;
    Attribute attributes;
    Operation *parent, *next;
    Variables dying; /* those whose last user this is */
    bool is_dynamic; /* whether an operand's shape is */
    /* Of a function: */
    int slot_count;
    const shale_mlir_signature *signature;
};

bool operation_is(const Operation *op, const char *name);
bool variable_is_made_by(const Variable *variable, const char *name);

/* An attribute of `op`, or a field of one such as #stablehlo.gather<...>; NULL if it is absent. */
const Attribute *operation_attribute(const Operation *op, const char *key);

/* ---- Modules and their errors ---- */

typedef struct {
    shale_status status;
    char message[1000];
} Diagnostic;

struct shale_mlir_module {
    ChunkList storage;
    const char *name;
    char *text; /* with a NUL after its `size` bytes */
    size_t size;
    Names names;
    MlirRegion body;
    const char *mesh;
    Diagnostic diagnostic;
    locale_t locale; /* "C", for reading floats whatever the host program has set */
    jmp_buf escape;  /* where a refusal goes while the module is being read */
};
typedef shale_mlir_module Module;

/* Writes "file:line:column: error: subject cause", the line, and a caret under `at`. */
void diagnostic_write(Diagnostic *diagnostic, const Module *module, const char *at,
                      const char *subject, const char *format, va_list arguments);

/* These leave through `escape`, so the reader need not pass errors back. */
_Noreturn void module_refuse(Module *module, shale_status status, const char *at,
                             const char *format, ...) FORMAT_AT(4);
void *module_take(Module *module, size_t count, size_t size);
void module_bind(Module *module, char sigil, Span name, void *meaning);

/* Makes room for one more in `items`, which has `count` and has only ever grown this way. */
void *module_grow(Module *module, void *items, int count, size_t size);

#define APPEND(module, list, item)                                                     \
    ((list).at = module_grow(module, (void *)(list).at, (list).count, sizeof(void *)), \
     (list).at[(list).count++] = (item))

/* The function `name`, if the module has it with a body. */
const Operation *module_function(const Module *module, Span name);

void module_parse(Module *module);
void module_verify(Module *module);

#endif
