/* A libFuzzer target for the reader: `make fuzz-mlir`. What it finds goes into cases/. */
#include <stdlib.h>
#include <string.h>

#include "launcher/mlir/shale-mlir.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    shale_mlir_module *module = shale_mlir_parse("fuzz", (const char *)data, size);
    const bool is_explained = strstr(shale_mlir_message(module), ": error: ") != NULL;
    if (is_explained != (shale_mlir_error(module) != SHALE_OK) ||
        shale_mlir_error(module) == SHALE_ERROR_MEMORY)
        abort();
    shale_mlir_free(module);
    return 0;
}
