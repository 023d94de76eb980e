// One layer of a network in StableHLO, with Shardy's shardings, as JAX would export it.
//
//     mpirun -n 4 shale run layer.mlir
//     mpirun -n 3 shale run layer.mlir --mesh "data=*, model=1"
//     shale plan --ranks 4096 --mesh "data=*, model=4" --entry layer layer.mlir
//
// No size need divide evenly: 1001 rows go on any number of ranks.

sdy.mesh @mesh = <["data"=2, "model"=2]>

!inputs = tensor<1001x64xf32>
!weights = tensor<64x30xf32>
!outputs = tensor<1001x30xf32>

// Rows of the batch lie along "data", and columns of the weights along "model". So the product
// needs no communication, and its result is split both ways.
func.func @layer(%x: !inputs {sdy.sharding = #sdy.sharding<@mesh, [{"data"}, {}]>},
                 %w: !weights {sdy.sharding = #sdy.sharding<@mesh, [{}, {"model"}]>})
    -> (!outputs {sdy.sharding = #sdy.sharding<@mesh, [{"data"}, {"model"}]>}) {
  %product = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0]
      : (!inputs, !weights) -> !outputs
  %zero = stablehlo.constant dense<0.0> : !outputs
  %y = stablehlo.maximum %product, %zero : !outputs
  return %y : !outputs
}

// Makes up some data, and gives the largest activation of each unit.
func.func @main() -> tensor<30xf32> {
  %x = stablehlo.iota dim = 0 : !inputs
  %unit = stablehlo.iota dim = 1 : !weights
  %offset = stablehlo.constant dense<25.0> : !weights
  %w = stablehlo.subtract %unit, %offset : !weights
  %y = call @layer(%x, %w) : (!inputs, !weights) -> !outputs
  %lowest = stablehlo.constant dense<0xFF800000> : tensor<f32>
  // This reduces over the batch, so the ranks along "data" combine their parts.
  %largest = stablehlo.reduce(%y init: %lowest) applies stablehlo.maximum across dimensions = [0]
      : (!outputs, tensor<f32>) -> tensor<30xf32>
  return %largest : tensor<30xf32>
}
