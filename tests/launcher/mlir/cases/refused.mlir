// Programs that MLIR 19 accepts or, for want of their dialect, cannot judge.
func.func @main(%a: tensor<4x6xf32>) {
  // error: out of bounds in dimension 1, of size 6
  %0 = tensor.extract_slice %a[0, 2] [2, 3] [1, 2] : tensor<4x6xf32> to tensor<2x3xf32>
  return
}
// -----
func.func @main(%a: tensor<4x6xf32>, %v: tensor<3xf32>) {
  // error: out of bounds in dimension 0
  %0 = tensor.insert_slice %v into %a[4, 0] [1, 3] [1, 1] : tensor<3xf32> into tensor<4x6xf32>
  return
}
// -----
func.func @main() {
  // error: the operation 'memref.alloc' is not supported
  %0 = memref.alloc() : memref<4xf32>
  return
}
// -----
func.func @main() {
  // error: the type 'i4' is not supported
  %0 = arith.constant 1 : i4
  return
}
// -----
func.func @main() {
  // error: at most 2^56 elements
  %0 = tensor.empty() : tensor<4294967296x4294967296xf32>
  return
}
// -----
func.func @main() {
  // error: 'dense_resource' constants are not supported
  %0 = arith.constant dense_resource<blob> : tensor<4xf32>
  return
}
// -----
func.func @main(%a: tensor<4x6xf32>) {
  // error: the operation 'stablehlo.fft' is not supported
  %0 = "stablehlo.fft"(%a) : (tensor<4x6xf32>) -> tensor<4x6xf32>
  return
}
// -----
func.func @main(%a: tensor<4x6xf32>) {
  // error: the target @Sharding is not supported
  %0 = stablehlo.custom_call @Sharding(%a) : (tensor<4x6xf32>) -> tensor<4x6xf32>
  return
}
// -----
func.func @main(%a: tensor<4x6xf32>) {
  // error: is no range in dimension 0
  %0 = stablehlo.slice %a [2:5, 0:6] : (tensor<4x6xf32>) -> tensor<3x6xf32>
  return
}
// -----
func.func @main(%a: tensor<4x6xf32>) {
  // error: distinct dimensions
  %0 = stablehlo.transpose %a, dims = [1, 1] : (tensor<4x6xf32>) -> tensor<6x6xf32>
  return
}
// -----
func.func @main(%a: tensor<4x6xf32>) {
  // error: does not broadcast
  %0 = stablehlo.broadcast_in_dim %a, dims = [1, 0] : (tensor<4x6xf32>) -> tensor<4x6xf32>
  return
}
// -----
func.func @main(%a: tensor<4x6xf32>) {
  // error: keep the number of elements
  %0 = stablehlo.reshape %a : (tensor<4x6xf32>) -> tensor<25xf32>
  return
}
// -----
func.func @main(%a: tensor<4x6xf32>) {
  // error: it pairs dimensions of sizes [6] with [4]
  %0 = stablehlo.dot_general %a, %a, contracting_dims = [1] x [0]
      : (tensor<4x6xf32>, tensor<4x6xf32>) -> tensor<4x6xf32>
  return
}
// -----
func.func @main(%a: tensor<4x6xf32>, %i: tensor<i32>) {
  // error: does not fit in [4, 6]
  %0 = stablehlo.dynamic_slice %a, %i, %i, sizes = [5, 1]
      : (tensor<4x6xf32>, tensor<i32>, tensor<i32>) -> tensor<5x1xf32>
  return
}
// -----
func.func @main(%a: tensor<4x6xf32>, %z: tensor<f32>) {
  // error: should be tensor<4xf32>
  %0 = stablehlo.reduce(%a init: %z) applies stablehlo.add across dimensions = [1]
      : (tensor<4x6xf32>, tensor<f32>) -> tensor<6xf32>
  return
}
// -----
func.func @main(%a: tensor<4x6xf32>, %i: tensor<3x1xi32>) {
  // error: should be tensor<3x6xf32>
  %0 = "stablehlo.gather"(%a, %i) <{slice_sizes = array<i64: 1, 6>, dimension_numbers =
      #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0],
      index_vector_dim = 1>}> : (tensor<4x6xf32>, tensor<3x1xi32>) -> tensor<4x6xf32>
  return
}
// -----
func.func @main(%a: tensor<4x6xf32>) {
  // error: must compare keys
  %0 = "stablehlo.sort"(%a) ({
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    %n = stablehlo.negate %y : tensor<f32>
    %c = stablehlo.compare LT, %x, %n : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %c : tensor<i1>
  }) : (tensor<4x6xf32>) -> tensor<4x6xf32>
  return
}
// -----
sdy.mesh @m = <["x"=2]>
func.func @main(%v: tensor<4x4xf32>) {
  // error: the mesh has no axis "y"
  %0 = sdy.sharding_constraint %v <@m, [{"y"}, {}]> : tensor<4x4xf32>
  return
}
// -----
sdy.mesh @m = <["x"=2]>
func.func @main(%v: tensor<4x4xf32>) {
  // error: is used twice
  %0 = sdy.sharding_constraint %v <@m, [{"x"}, {"x"}]> : tensor<4x4xf32>
  return
}
// -----
sdy.mesh @m = <["x"=2]>
func.func @main(%v: tensor<4x4xf32>) {
  // error: a sharding of 1 dimensions does not fit
  %0 = sdy.sharding_constraint %v <@m, [{"x"}]> : tensor<4x4xf32>
  return
}
// -----
sdy.mesh @m = <["x"=2]>
func.func @main(%v: tensor<4x4xf32>) {
  // error: there is no mesh @main
  %0 = sdy.sharding_constraint %v <@main, [{}, {}]> : tensor<4x4xf32>
  return
}
// -----
sdy.mesh @m = <["x"=2]>
func.func @main(%v: tensor<4x4xf32>) {
  // error: a part of an axis is not supported
  %0 = sdy.sharding_constraint %v <@m, [{"x":(1)2}, {}]> : tensor<4x4xf32>
  return
}
// -----
sdy.mesh @m = <["x"=2]>
// error: only one mesh
sdy.mesh @n = <["y"=2]>
// -----
// error: only letters, digits and underscores
sdy.mesh @m = <["x=1, y"=2]>
// -----
// error: export with Shardy
func.func private @f(tensor<4xf32> {mhlo.sharding = "{devices=[2]<=[2]}"})
// -----
func.func @main() {
  return
// error: several blocks
^next:
  return
}
// -----
func.func @main(%a: tensor<4x6xf32>) {
  // error: must cover the 2 dimensions
  %0 = tensor.collapse_shape %a [] : tensor<4x6xf32> into tensor<f32>
  return
}
