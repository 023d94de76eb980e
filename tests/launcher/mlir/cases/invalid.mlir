// Programs that MLIR's own verifier refuses too.
func.func @main(%a: tensor<4x6xf32>) {
  // error: agree in element type
  %0 = tensor.cast %a : tensor<4x6xf32> to tensor<4x6xf64>
  return
}
// -----
func.func @main(%a: tensor<4x6xf32>) {
  // error: agree in element type, rank
  %0 = tensor.cast %a : tensor<4x6xf32> to tensor<?xf32>
  return
}
// -----
func.func @main(%a: tensor<4x6xf32>) {
  // error: static sizes
  %0 = tensor.cast %a : tensor<4x6xf32> to tensor<?x5xf32>
  return
}
// -----
func.func @main(%a: tensor<4x6xf32>) {
  // error: there is no dimension 2 at rank 2
  %0 = tensor.concat dim(2) %a, %a : (tensor<4x6xf32>, tensor<4x6xf32>) -> tensor<8x6xf32>
  return
}
// -----
func.func @main(%a: tensor<4x6xf32>, %b: tensor<4x5xf32>) {
  // error: operand 1 differs from the others in dimension 1
  %0 = tensor.concat dim(0) %a, %b : (tensor<4x6xf32>, tensor<4x5xf32>) -> tensor<8x6xf32>
  return
}
// -----
func.func @main(%a: tensor<4x6xf32>) {
  // error: should be tensor<8x6xf32>
  %0 = tensor.concat dim(0) %a, %a : (tensor<4x6xf32>, tensor<4x6xf32>) -> tensor<9x6xf32>
  return
}
// -----
func.func @main(%a: tensor<4x6xf32>, %b: tensor<6xf32>) {
  // error: another rank
  %0 = tensor.concat dim(0) %a, %b : (tensor<4x6xf32>, tensor<6xf32>) -> tensor<5x6xf32>
  return
}
// -----
func.func @main(%a: tensor<f32>, %i: index) {
  // error: rank above 0
  %0 = tensor.dim %a, %i : tensor<f32>
  return
}
// -----
func.func @main(%i: index) {
  // error: one size for each of the result's 2 dynamic
  %0 = tensor.empty(%i) : tensor<?x?xf32>
  return
}
// -----
func.func @main(%i: index) {
  // error: one size for each of the result's 0 dynamic
  %0 = tensor.empty(%i) : tensor<4xf32>
  return
}
// -----
func.func @main(%a: tensor<2x3x4xf32>) {
  // error: group 0 is not contiguous
  %0 = tensor.collapse_shape %a [[0, 2], [1]] : tensor<2x3x4xf32> into tensor<8x3xf32>
  return
}
// -----
func.func @main(%a: tensor<2x3x4xf32>) {
  // error: must cover the 3 dimensions
  %0 = tensor.collapse_shape %a [[0], [1]] : tensor<2x3x4xf32> into tensor<2x3xf32>
  return
}
// -----
func.func @main(%a: tensor<4x6xf32>) {
  // error: multiply out to [24], not [25]
  %0 = tensor.collapse_shape %a [[0, 1]] : tensor<4x6xf32> into tensor<25xf32>
  return
}
// -----
func.func @main(%a: tensor<?x6xf32>) {
  // error: multiply out to [?], not [24]
  %0 = tensor.collapse_shape %a [[0, 1]] : tensor<?x6xf32> into tensor<24xf32>
  return
}
// -----
func.func @main(%a: tensor<4x6xf32>) {
  // error: multiply out to [4, 8], not [4, 6]
  %0 = tensor.expand_shape %a [[0], [1, 2]] output_shape [4, 2, 4]
      : tensor<4x6xf32> into tensor<4x2x4xf32>
  return
}
// -----
func.func @main(%a: tensor<4x6xf32>) {
  // error: needs 2 reassociation groups
  %0 = tensor.expand_shape %a [[0, 1, 2]] output_shape [4, 2, 3]
      : tensor<4x6xf32> into tensor<4x2x3xf32>
  return
}
// -----
func.func @main(%a: tensor<4x6xf32>, %s: tensor<1xi32>) {
  // error: keep the element type
  %0 = tensor.reshape %a(%s) : (tensor<4x6xf32>, tensor<1xi32>) -> tensor<24xi32>
  return
}
// -----
func.func @main(%a: tensor<4x6xf32>, %s: tensor<1xi32>) {
  // error: keep the number of elements
  %0 = tensor.reshape %a(%s) : (tensor<4x6xf32>, tensor<1xi32>) -> tensor<23xf32>
  return
}
// -----
func.func @main(%a: tensor<4x6xf32>, %s: tensor<1x1xi32>) {
  // error: rank-1 tensor of integers
  %0 = tensor.reshape %a(%s) : (tensor<4x6xf32>, tensor<1x1xi32>) -> tensor<24xf32>
  return
}
// -----
func.func @main(%a: tensor<4x6xf32>, %s: tensor<2xi32>) {
  // error: as long as the result's rank
  %0 = tensor.reshape %a(%s) : (tensor<4x6xf32>, tensor<2xi32>) -> tensor<24xf32>
  return
}
// -----
func.func @main(%a: tensor<4x6xf32>, %s: tensor<?xi32>) {
  // error: as long as the result's rank
  %0 = tensor.reshape %a(%s) : (tensor<4x6xf32>, tensor<?xi32>) -> tensor<24xf32>
  return
}
// -----
func.func @main(%v: tensor<4xf32>) {
  // error: for which there is no operand
  %0 = "tensor.extract_slice"(%v) <{operandSegmentSizes = array<i32: 1, 0, 0, 0>,
      static_offsets = array<i64: -9223372036854775808>, static_sizes = array<i64: 2>,
      static_strides = array<i64: 1>}> : (tensor<4xf32>) -> tensor<2xf32>
  return
}
// -----
func.func @main(%v: tensor<4xf32>, %i: index) {
  // error: it needs 1 operands, but has 2
  %0 = "tensor.extract_slice"(%v, %i) <{operandSegmentSizes = array<i32: 1, 1, 0, 0>,
      static_offsets = array<i64: 0>, static_sizes = array<i64: 2>,
      static_strides = array<i64: 1>}> : (tensor<4xf32>, index) -> tensor<2xf32>
  return
}
// -----
func.func @main(%v: tensor<4xf32>, %i: index) {
  // error: come in groups of [1, 0, 0, 1]
  %0 = "tensor.extract_slice"(%v, %i) <{operandSegmentSizes = array<i32: 1, 0, 0, 1>,
      static_offsets = array<i64: -9223372036854775808>, static_sizes = array<i64: 2>,
      static_strides = array<i64: 1>}> : (tensor<4xf32>, index) -> tensor<2xf32>
  return
}
// -----
func.func @main(%a: tensor<4x6xf32>) {
  // error: it needs 2 offsets, not 1
  %0 = tensor.extract_slice %a[0] [2, 2] [1, 1] : tensor<4x6xf32> to tensor<2x2xf32>
  return
}
// -----
func.func @main(%a: tensor<4x6xf32>) {
  // error: must not be negative
  %0 = tensor.extract_slice %a[-1, 0] [2, 2] [1, 1] : tensor<4x6xf32> to tensor<2x2xf32>
  return
}
// -----
func.func @main(%a: tensor<4x6xf32>) {
  // error: a slice of sizes [2, 3] is not
  %0 = tensor.extract_slice %a[0, 0] [2, 3] [1, 1] : tensor<4x6xf32> to tensor<3xf32>
  return
}
// -----
func.func @main(%a: tensor<4x6xf32>, %i: index) {
  // error: a slice of sizes [?, 3] is not
  %0 = tensor.extract_slice %a[0, 0] [%i, 3] [1, 1] : tensor<4x6xf32> to tensor<2x3xf32>
  return
}
// -----
func.func @main(%a: tensor<4x6xf32>, %v: tensor<3xf32>) {
  // error: a slice of sizes [1, 2] is not
  %0 = tensor.insert_slice %v into %a[0, 0] [1, 2] [1, 1] : tensor<3xf32> into tensor<4x6xf32>
  return
}
// -----
func.func @main(%a: tensor<4x6xf32>, %i: index) {
  // error: it needs 2 indices, not 1
  %0 = tensor.extract %a[%i] : tensor<4x6xf32>
  return
}
// -----
func.func @main(%a: tensor<4x6xf32>, %i: index, %x: f64) {
  // error: should be f32, not f64
  %0 = tensor.insert %x into %a[%i, %i] : tensor<4x6xf32>
  return
}
// -----
func.func @main(%x: f32) {
  // error: 2 elements do not fill
  %0 = tensor.from_elements %x, %x : tensor<3xf32>
  return
}
// -----
func.func @main(%x: f32) {
  // error: should be f64
  %0 = tensor.splat %x : tensor<3xf64>
  return
}
// -----
func.func @main(%v: tensor<4xf32>, %x: f32) {
  // error: should be tensor<7xf32>
  %0 = tensor.pad %v low[1] high[2] {
  ^bb0(%i: index):
    tensor.yield %x : f32
  } : tensor<4xf32> to tensor<8xf32>
  return
}
// -----
func.func @main(%v: tensor<4xf32>, %w: tensor<5xf32>) {
  // error: should have size 4, not 5
  %0 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>],
      iterator_types = ["parallel"]} ins(%v : tensor<4xf32>) outs(%w : tensor<5xf32>) {
  ^bb0(%x: f32, %y: f32):
    linalg.yield %x : f32
  } -> tensor<5xf32>
  return
}
// -----
func.func @main(%v: tensor<4xf32>, %w: tensor<5xf32>) {
  // error: go out of bounds
  %0 = linalg.generic {indexing_maps = [affine_map<(i) -> (i + 2)>, affine_map<(i) -> (i)>],
      iterator_types = ["parallel"]} ins(%w : tensor<5xf32>) outs(%v : tensor<4xf32>) {
  ^bb0(%x: f32, %y: f32):
    linalg.yield %x : f32
  } -> tensor<4xf32>
  return
}
// -----
func.func @main(%v: tensor<4xf32>, %w: tensor<5xf32>) {
  // error: needs 2 indexing maps
  %0 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>],
      iterator_types = ["parallel"]} ins(%v : tensor<4xf32>) outs(%v : tensor<4xf32>) {
  ^bb0(%x: f32, %y: f32):
    linalg.yield %x : f32
  } -> tensor<4xf32>
  return
}
// -----
func.func @main(%v: tensor<4xf32>, %w: tensor<5xf32>) {
  // error: there should be 2 region arguments
  %0 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>],
      iterator_types = ["parallel"]} ins(%v : tensor<4xf32>) outs(%v : tensor<4xf32>) {
  ^bb0(%x: f32):
    linalg.yield %x : f32
  } -> tensor<4xf32>
  return
}
// -----
func.func @main(%v: tensor<4xf32>, %w: tensor<5xf32>) {
  // error: gives loop 1 its extent
  %0 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]} ins(%v : tensor<4xf32>) outs(%v : tensor<4xf32>) {
  ^bb0(%x: f32, %y: f32):
    linalg.yield %x : f32
  } -> tensor<4xf32>
  return
}
// -----
func.func @main(%a: tensor<4x6xf32>) {
  // error: should have size 6, not 4
  %0 = linalg.matmul ins(%a, %a : tensor<4x6xf32>, tensor<4x6xf32>)
      outs(%a : tensor<4x6xf32>) -> tensor<4x6xf32>
  return
}
// -----
func.func @main(%a: tensor<4x6xf32>) {
  // error: should have size
  %0 = linalg.transpose ins(%a : tensor<4x6xf32>) outs(%a : tensor<4x6xf32>) permutation = [1, 0]
  return
}
// -----
func.func @main(%a: tensor<4x6xf32>, %v: tensor<4xf32>) {
  // error: distinct dimensions below 2
  %0 = linalg.broadcast ins(%v : tensor<4xf32>) outs(%a : tensor<4x6xf32>) dimensions = [2]
  return
}
// -----
func.func @main() {
  // error: directly inside a linalg operation
  %0 = linalg.index 0 : index
  return
}
// -----
func.func @main(%x: i32) {
  // error: does not take i32
  %0 = arith.addf %x, %x : i32
  return
}
// -----
func.func @main(%x: ui32) {
  // error: does not take ui32
  %0 = arith.addi %x, %x : ui32
  return
}
// -----
func.func @main(%x: f32) {
  // error: operand 0 is f32, not f64
  %0 = arith.addf %x, %x : f64
  return
}
// -----
func.func @main(%x: i32) {
  // error: cannot make i16 from i32
  %0 = arith.extsi %x : i32 to i16
  return
}
// -----
func.func @main(%x: i32) {
  // error: cannot make i64 from i32
  %0 = arith.index_cast %x : i32 to i64
  return
}
// -----
func.func @main(%x: i32) {
  // error: no 'predicate'
  %0 = arith.cmpi olt, %x, %x : i32
  return
}
// -----
func.func @main() {
  // error: does not fit i8
  %0 = arith.constant 256 : i8
  return
}
// -----
func.func @main() {
  // error: needs a point
  %0 = arith.constant 1 : f32
  return
}
// -----
func.func @main() {
  // error: a point before its exponent
  %0 = arith.constant 1e3 : f32
  return
}
// -----
func.func @main() {
  // error: should have 3 entries
  %0 = arith.constant dense<[1, 2]> : tensor<3xi32>
  return
}
// -----
func.func @main() {
  // error: should have 1000000000000 entries
  %0 = arith.constant dense<[1]> : tensor<1000000000000xi32>
  return
}
// -----
func.func @main() {
  // error: not nested as
  %0 = arith.constant dense<[1, 2]> : tensor<2x1xi32>
  return
}
// -----
func.func @main() {
  // error: are not the elements
  %0 = arith.constant dense<"0x010203"> : tensor<2xi16>
  return
}
// -----
func.func @main() {
  // error: %x is not defined here
  %0 = arith.negf %x : f32
  return
}
// -----
func.func @main(%x: f32) {
  // error: %x is already defined
  %x = arith.constant 1.0 : f32
  return
}
// -----
func.func @main(%x: f32) {
  // error: has only 1 values
  %0 = arith.negf %x#1 : f32
  return
}
// -----
func.func @main(%x: f32) {
  // error: has 1 results, but 2 are named
  %0:2 = arith.negf %x : f32
  return
}
// -----
func.func @main(%c: i1) {
  scf.if %c {
    %y = arith.constant 1.0 : f32
  }
  // error: %y is not defined here
  %0 = arith.negf %y : f32
  return
}
// -----
func.func @main(%c: i1, %x: f32) {
  // error: region 1 is missing or empty
  %0 = scf.if %c -> f32 {
    scf.yield %x : f32
  }
  return
}
// -----
func.func @main(%i: index, %x: f32) {
  // error: there should be 1 yielded values
  %0 = scf.for %j = %i to %i step %i iter_args(%y = %x) -> f32 {
  }
  return
}
// -----
func.func @main() {
  // error: there is no function @other
  call @other() : () -> ()
  return
}
// -----
func.func @main(%x: f32) {
  // error: there should be 1 operands
  call @main() : () -> ()
  return
}
// -----
func.func @main() {
  // error: must be the last
  return
  return
}
// -----
func.func @main(%x: f32) -> f64 {
  // error: result 0 should be f64, not f32
  return %x : f32
}
// -----
// error: must end with func.return
func.func @main() {
  %0 = arith.constant 1 : i32
}
// -----
func.func private @f()
// error: @f is already defined
func.func private @f()
// -----
// error: this is not affine
#map = affine_map<(i, j) -> (i * j)>
// -----
// error: the alias '#b' is not defined
#a = [#b]
