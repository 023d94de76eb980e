#include "ops/scalar/type.h"

const TypeInfo type_info[TYPE_COUNT] = {
    [TYPE_BOOL] = {"bool", "u8", 1, KIND_BOOL},
    [TYPE_INT8] = {"int8", "i8", 1, KIND_SIGNED},
    [TYPE_INT16] = {"int16", "i16", 2, KIND_SIGNED},
    [TYPE_INT32] = {"int32", "i32", 4, KIND_SIGNED},
    [TYPE_INT64] = {"int64", "i64", 8, KIND_SIGNED},
    [TYPE_UINT8] = {"uint8", "u8", 1, KIND_UNSIGNED},
    [TYPE_UINT16] = {"uint16", "u16", 2, KIND_UNSIGNED},
    [TYPE_UINT32] = {"uint32", "u32", 4, KIND_UNSIGNED},
    [TYPE_UINT64] = {"uint64", "u64", 8, KIND_UNSIGNED},
    [TYPE_FLOAT16] = {"float16", "u16", 2, KIND_HALF},
    [TYPE_BFLOAT16] = {"bfloat16", "u16", 2, KIND_HALF},
    [TYPE_FLOAT32] = {"float32", "f32", 4, KIND_REAL},
    [TYPE_FLOAT64] = {"float64", "f64", 8, KIND_REAL},
    [TYPE_COMPLEX64] = {"complex64", "c64", 8, KIND_COMPLEX},
    [TYPE_COMPLEX128] = {"complex128", "c128", 16, KIND_COMPLEX},
};

Type type_part(Type type)
{
    return type == TYPE_COMPLEX64 ? TYPE_FLOAT32 : type == TYPE_COMPLEX128 ? TYPE_FLOAT64 : type;
}

Type type_signed(int size)
{
    return (Type)(TYPE_INT8 + __builtin_ctz((unsigned)size));
}
