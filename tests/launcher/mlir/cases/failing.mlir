// Programs that verify, and fail when they run.
func.func @main() {
  %x = arith.constant dense<1.0> : tensor<4xf32>
  %d = tensor.cast %x : tensor<4xf32> to tensor<?xf32>
  // error: agree in element type, rank and static sizes
  %0 = tensor.cast %d : tensor<?xf32> to tensor<5xf32>
  return
}
// -----
func.func @main() {
  %x = arith.constant dense<1.0> : tensor<4xf32>
  %d = tensor.cast %x : tensor<4xf32> to tensor<?xf32>
  %c3 = arith.constant 3 : index
  // error: the slice at 3 of size 2 and stride 1 is out of bounds
  %0 = tensor.extract_slice %d[%c3] [2] [1] : tensor<?xf32> to tensor<2xf32>
  return
}
// -----
func.func @main() {
  %x = arith.constant dense<1.0> : tensor<4xf32>
  %d = tensor.cast %x : tensor<4xf32> to tensor<?xf32>
  %c3 = arith.constant 3 : index
  // error: should be tensor<3xf32>, not tensor<4xf32>
  %0 = tensor.insert_slice %d into %x[0] [%c3] [1] : tensor<?xf32> into tensor<4xf32>
  return
}
// -----
func.func @main() {
  %x = arith.constant dense<1.0> : tensor<4xf32>
  %d = tensor.cast %x : tensor<4xf32> to tensor<?xf32>
  %c3 = arith.constant 3 : index
  // error: has no dimension 3
  %0 = tensor.dim %d, %c3 : tensor<?xf32>
  return
}
// -----
func.func @main() {
  %x = arith.constant dense<1.0> : tensor<4xf32>
  %i = arith.constant -1 : index
  // error: the index -1 is out of bounds
  %0 = tensor.extract %x[%i] : tensor<4xf32>
  return
}
// -----
func.func @main() {
  %i = arith.constant -1 : index
  // error: [-1] is no shape
  %0 = tensor.empty(%i) : tensor<?xf32>
  return
}
// -----
func.func @main() {
  %x = arith.constant dense<1.0> : tensor<4xf32>
  %d = tensor.cast %x : tensor<4xf32> to tensor<?xf32>
  %c3 = arith.constant 3 : index
  // error: multiply out to [9], not [4]
  %0 = tensor.expand_shape %d [[0, 1]] output_shape [%c3, 3] : tensor<?xf32> into tensor<?x3xf32>
  return
}
// -----
func.func @main() {
  %x = arith.constant dense<1.0> : tensor<4xf32>
  %d = tensor.cast %x : tensor<4xf32> to tensor<?xf32>
  %c3 = arith.constant 3 : index
  %s = tensor.from_elements %c3 : tensor<1xindex>
  // error: keep the number of elements
  %0 = tensor.reshape %d(%s) : (tensor<?xf32>, tensor<1xindex>) -> tensor<?xf32>
  return
}
// -----
func.func @main() {
  %x = arith.constant dense<1.0> : tensor<4xf32>
  %d = tensor.cast %x : tensor<4xf32> to tensor<?xf32>
  %c1 = arith.constant 1 : index
  %e = tensor.empty(%c1) : tensor<?xf32>
  // error: its operands are tensor<4xf32> and tensor<1xf32>
  %0 = arith.addf %d, %e : tensor<?xf32>
  return
}
// -----
func.func @main() {
  %c0 = arith.constant 0 : index
  // error: its step must be positive
  scf.for %i = %c0 to %c0 step %c0 {
  }
  return
}
// -----
func.func @main() {
  // error: deeper than the limit of 256
  call @main() : () -> ()
  return
}
// -----
func.func @main() {
  %c3 = arith.constant 3 : index
  %0 = tensor.generate {
  ^bb0(%i: index):
  // error: must not vary between elements
    scf.for %j = %i to %c3 step %c3 {
    }
    tensor.yield %i : index
  } : tensor<4xindex>
  return
}
// -----
func.func @main() {
  %a = stablehlo.constant dense<[[1, 2], [3, 4]]> : tensor<2x2xi8>
  %b = stablehlo.constant dense<[[1, 2], [5, 6]]> : tensor<2x2xi8>
  // error: expect_eq failed, first at index [1, 0]: 3, but 5 was expected
  stablehlo.custom_call @check.expect_eq(%a, %b) : (tensor<2x2xi8>, tensor<2x2xi8>) -> ()
  return
}
// -----
func.func @main() {
  %a = stablehlo.constant dense<0x3F800000> : tensor<f32>
  %b = stablehlo.constant dense<0x3F800001> : tensor<f32>
  // error: first at index []: 1, but 1.00000012
  stablehlo.custom_call @check.expect_eq(%a, %b) : (tensor<f32>, tensor<f32>) -> ()
  return
}
// -----
func.func @main() {
  %a = stablehlo.constant dense<[0x3C00, 0x8001, 0x7E00, 0x3C00]> : tensor<4xf16>
  %b = stablehlo.constant dense<[0x3C03, 0x0002, 0xFE00, 0x3C04]> : tensor<4xf16>
  // error: first at index [3]
  stablehlo.custom_call @check.expect_close(%a, %b) : (tensor<4xf16>, tensor<4xf16>) -> ()
  return
}
// -----
func.func @main() {
  %a = stablehlo.constant dense<0x7F7FFFFF> : tensor<1xf32>
  %b = stablehlo.constant dense<0x7F800000> : tensor<1xf32>
  // error: but inf was expected
  stablehlo.custom_call @check.expect_close(%a, %b) : (tensor<1xf32>, tensor<1xf32>) -> ()
  return
}
// -----
func.func @main() {
  %a = stablehlo.constant dense<1.0e300> : tensor<1xf64>
  %b = stablehlo.constant dense<-1.0e300> : tensor<1xf64>
  // error: first at index [0]
  stablehlo.custom_call @check.expect_close(%a, %b) : (tensor<1xf64>, tensor<1xf64>) -> ()
  return
}
// -----
func.func @main() {
  %a = stablehlo.constant dense<0x7FC00000> : tensor<1xf32>
  %b = stablehlo.constant dense<1.0> : tensor<1xf32>
  // error: nan, but 1 was expected
  stablehlo.custom_call @check.expect_close(%a, %b) : (tensor<1xf32>, tensor<1xf32>) -> ()
  return
}
// -----
func.func @main() {
  %a = stablehlo.constant dense<(1.0, 2.0)> : tensor<2xcomplex<f32>>
  %b = stablehlo.constant dense<[(1.0009, 2.0), (1.0, 2.5)]> : tensor<2xcomplex<f32>>
  // error: first at index [1]: (1, 2), but (1, 2.5)
  stablehlo.custom_call @check.expect_almost_eq(%a, %b) : (tensor<2xcomplex<f32>>, tensor<2xcomplex<f32>>) -> ()
  return
}
// -----
func.func @main() {
  %a = stablehlo.constant dense<1000.0> : tensor<1xf64>
  %b = stablehlo.constant dense<1000.0011> : tensor<1xf64>
  // error: first at index [0]
  stablehlo.custom_call @check.expect_almost_eq(%a, %b) : (tensor<1xf64>, tensor<1xf64>) -> ()
  return
}
