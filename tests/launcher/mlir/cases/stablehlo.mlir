// Where StableHLO and NumPy differ.
func.func @main() -> (tensor<4xi32>, tensor<4xi32>, tensor<4xi32>, tensor<2xi32>, tensor<4xi32>) {
  %a = stablehlo.constant dense<[7, -7, -1, 5]> : tensor<4xi32>
  %b = stablehlo.constant dense<[-2, 2, -3, 0]> : tensor<4xi32>
  %far = stablehlo.constant dense<18446744073709551615> : tensor<ui64>
  %before = stablehlo.constant dense<-1> : tensor<i8>
  %0 = stablehlo.divide %a, %b : tensor<4xi32>
  %1 = stablehlo.remainder %a, %b : tensor<4xi32>
  %2 = stablehlo.power %a, %b : tensor<4xi32>
  %3 = stablehlo.dynamic_slice %a, %far, sizes = [2] : (tensor<4xi32>, tensor<ui64>) -> tensor<2xi32>
  %4 = stablehlo.dynamic_update_slice %b, %3, %before
      : (tensor<4xi32>, tensor<2xi32>, tensor<i8>) -> tensor<4xi32>
  return %0, %1, %2, %3, %4
      : tensor<4xi32>, tensor<4xi32>, tensor<4xi32>, tensor<2xi32>, tensor<4xi32>
}
// gives: -3 -3 0 -1
// gives: 1 -1 -1 5
// gives: 0 49 -1 1
// gives: -1 5
// gives: -1 5 -3 0
// -----
// Branches. A case that is out of range takes the last.
func.func @main() -> (tensor<2xf32>, tensor<2xf32>) {
  %x = stablehlo.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %i = stablehlo.constant dense<-4> : tensor<i32>
  %f = stablehlo.constant dense<0.5> : tensor<f32>
  %c = stablehlo.compare GT, %f, %f : (tensor<f32>, tensor<f32>) -> tensor<i1>
  %0 = "stablehlo.if"(%c) ({
    stablehlo.return %x : tensor<2xf32>
  }, {
    %n = stablehlo.negate %x : tensor<2xf32>
    stablehlo.return %n : tensor<2xf32>
  }) : (tensor<i1>) -> tensor<2xf32>
  %1 = "stablehlo.case"(%i) ({
    stablehlo.return %x : tensor<2xf32>
  }, {
    %s = chlo.square %x : tensor<2xf32> -> tensor<2xf32>
    stablehlo.return %s : tensor<2xf32>
  }) : (tensor<i32>) -> tensor<2xf32>
  return %0, %1 : tensor<2xf32>, tensor<2xf32>
}
// gives: -1 -2
// gives: 1 4
// -----
// A scatter skips just the elements that fall outside, and applies repeated ones in order.
func.func @main() -> (tensor<4xi32>, tensor<4xi32>) {
  %x = stablehlo.constant dense<[1, 2, 3, 4]> : tensor<4xi32>
  %at = stablehlo.constant dense<-1> : tensor<1xi32>
  %window = stablehlo.constant dense<[10, 20, 30]> : tensor<3xi32>
  %0 = "stablehlo.scatter"(%x, %at, %window) <{scatter_dimension_numbers =
      #stablehlo.scatter<update_window_dims = [0], scatter_dims_to_operand_dims = [0]>}> ({
  ^bb0(%old: tensor<i32>, %new: tensor<i32>):
    %s = stablehlo.add %old, %new : tensor<i32>
    stablehlo.return %s : tensor<i32>
  }) : (tensor<4xi32>, tensor<1xi32>, tensor<3xi32>) -> tensor<4xi32>
  %starts = stablehlo.constant dense<[3, 0, 0]> : tensor<3xi32>
  %pairs = stablehlo.constant dense<[[10, 20], [30, 40], [50, 70]]> : tensor<3x2xi32>
  %1 = "stablehlo.scatter"(%x, %starts, %pairs) <{scatter_dimension_numbers = #stablehlo.scatter<
      update_window_dims = [1], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}> ({
  ^bb0(%old: tensor<i32>, %new: tensor<i32>):
    %s = stablehlo.subtract %new, %old : tensor<i32>
    stablehlo.return %s : tensor<i32>
  }) : (tensor<4xi32>, tensor<3xi32>, tensor<3x2xi32>) -> tensor<4xi32>
  return %0, %1 : tensor<4xi32>, tensor<4xi32>
}
// gives: 21 32 3 4
// gives: 21 32 3 6
// -----
// Dynamic shapes, an initial value that is no identity, and the generic syntax of attributes.
func.func @main() -> (tensor<?xf32>, tensor<1x1x2xf32>, tensor<2xi1>) {
  %x = stablehlo.constant dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]> : tensor<2x3xf32>
  %d = tensor.cast %x : tensor<2x3xf32> to tensor<?x3xf32>
  %ten = stablehlo.constant dense<10.0> : tensor<f32>
  %g = "stablehlo.dot_general"(%d, %d) <{dot_dimension_numbers = #stablehlo.dot<
      lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [1]>}>
      : (tensor<?x3xf32>, tensor<?x3xf32>) -> tensor<?x?xf32>
  %0 = stablehlo.reduce(%g init: %ten) applies stablehlo.add across dimensions = [0]
      : (tensor<?x?xf32>, tensor<f32>) -> tensor<?xf32>
  %signal = stablehlo.constant dense<[[[1.0, 2.0, 3.0]]]> : tensor<1x1x3xf32>
  %taps = stablehlo.constant dense<[[[1.0, 10.0]]]> : tensor<1x1x2xf32>
  %1 = "stablehlo.convolution"(%signal, %taps) <{window_reversal = array<i1: true>,
      dimension_numbers = #stablehlo.conv<[b, f, 0]x[o, i, 0]->[b, f, 0]>,
      batch_group_count = 1 : i64, feature_group_count = 1 : i64}>
      : (tensor<1x1x3xf32>, tensor<1x1x2xf32>) -> tensor<1x1x2xf32>
  %low = stablehlo.constant dense<[-0.0, 0x7FC00000]> : tensor<2xf32>
  %high = stablehlo.constant dense<[0.0, 0x7F800000]> : tensor<2xf32>
  %2 = "stablehlo.compare"(%low, %high) <{compare_type = #stablehlo<comparison_type TOTALORDER>,
      comparison_direction = #stablehlo<comparison_direction LT>}>
      : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xi1>
  return %0, %1, %2 : tensor<?xf32>, tensor<1x1x2xf32>, tensor<2xi1>
}
// gives: 56 119
// gives: 12 23
// gives: 1 0
