/* A host in C++ calls an MLIR function on its own vector: directly, then compiled. */
#include <shale-mlir.h>

#include <cstdio>
#include <numeric>
#include <string>
#include <vector>

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    shale_context *cx = shale_open(MPI_COMM_WORLD, nullptr);
    const std::string text = R"(
        func.func @twice(%a: tensor<10xf64>) -> tensor<10xf64> {
          %b = stablehlo.add %a, %a : tensor<10xf64>
          return %b : tensor<10xf64>
        })";
    shale_mlir_module *module = shale_mlir_parse("twice.mlir", text.data(), text.size());

    std::vector<double> block(10 / shale_size(cx));
    shale_buffer buffer{};
    buffer.data = block.data();
    buffer.type = SHALE_FLOAT64;
    buffer.ndim = 1;
    buffer.shape[0] = 10;
    buffer.extent[0] = static_cast<int64_t>(block.size());
    buffer.offset[0] = buffer.extent[0] * shale_rank(cx);
    std::iota(block.begin(), block.end(), buffer.offset[0]);
    shale_array a = shale_adopt(cx, &buffer);

    auto trace = [](const shale_array *arrays, const shale_array *, shale_array *, void *user) {
        shale_array result;
        shale_mlir_call(arrays->context, static_cast<shale_mlir_module *>(user), "twice", 1, arrays,
                        1, &result);
        shale_assign(arrays[0], result);
        return 0;
    };
    trace(&a, nullptr, nullptr, module);
    shale_call(shale_compile(cx, 1, &a, 0, trace, module), &a, nullptr, nullptr);

    double own = std::accumulate(block.begin(), block.end(), 0.0), sum = 0;
    MPI_Reduce(&own, &sum, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
    if (shale_rank(cx) == 0)
        std::printf("%g%s\n", sum, shale_message(cx));
    shale_mlir_free(module);
    int status = shale_close(cx);
    MPI_Finalize();
    return status;
}
