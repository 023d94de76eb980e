// Slices: strided, dynamic and rank-reducing.
func.func @main() -> (tensor<2x2xi32>, tensor<?xi32>, tensor<1x2xi32>, tensor<0x4xi32>) {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %x = arith.constant dense<[[0, 1, 2, 3], [4, 5, 6, 7], [8, 9, 10, 11]]> : tensor<3x4xi32>
  %0 = tensor.extract_slice %x[0, 1] [2, 2] [2, 2] : tensor<3x4xi32> to tensor<2x2xi32>
  %1 = tensor.extract_slice %x[%c2, %c1] [1, %c2] [1, %c2] : tensor<3x4xi32> to tensor<?xi32>
  %cube = tensor.expand_shape %x [[0, 1], [2]] output_shape [3, 1, 4]
      : tensor<3x4xi32> into tensor<3x1x4xi32>
  %2 = tensor.extract_slice %cube[1, 0, 2] [1, 1, 2] [1, 1, 1]
      : tensor<3x1x4xi32> to tensor<1x2xi32>
  %3 = tensor.extract_slice %x[3, 0] [0, 4] [1, 1] : tensor<3x4xi32> to tensor<0x4xi32>
  return %0, %1, %2, %3 : tensor<2x2xi32>, tensor<?xi32>, tensor<1x2xi32>, tensor<0x4xi32>
}
// gives: 1 3 9 11
// gives: 9 11
// gives: 6 7
// gives:
// -----
// Inserting leaves the destination, and slices of it, as they were.
func.func @main() -> (tensor<3x4xf32>, tensor<3x4xf32>, tensor<3x4xf32>, tensor<?xf32>) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %x = arith.constant dense<[[0.0, 1.0, 2.0, 3.0], [4.0, 5.0, 6.0, 7.0], [8.0, 9.0, 10.0, 11.0]]>
      : tensor<3x4xf32>
  %row = tensor.extract_slice %x[0, 0] [1, %c3] [1, 1] : tensor<3x4xf32> to tensor<?xf32>
  %0 = tensor.insert_slice %row into %x[0, %c2] [%c3, 1] [1, 1] : tensor<?xf32> into tensor<3x4xf32>
  %nines = arith.constant dense<-9.0> : tensor<2x2xf32>
  %1 = tensor.insert_slice %nines into %0[0, 0] [2, 2] [%c2, 3]
      : tensor<2x2xf32> into tensor<3x4xf32>
  %e = tensor.extract %x[%c2, %c3] : tensor<3x4xf32>
  %2 = tensor.insert %e into %x[%c0, %c0] : tensor<3x4xf32>
  return %0, %1, %2, %row : tensor<3x4xf32>, tensor<3x4xf32>, tensor<3x4xf32>, tensor<?xf32>
}
// gives: 0 1 0 3 4 5 1 7 8 9 2 11
// gives: -9 1 0 -9 4 5 1 7 -9 9 2 -9
// gives: 11 1 2 3 4 5 6 7 8 9 10 11
// gives: 0 1 2
// -----
// Dynamic and unranked shapes.
func.func @main() -> (tensor<4xi64>, tensor<?x?xf32>, tensor<?xf32>, tensor<?x?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %x = arith.constant dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]> : tensor<2x3xf32>
  %any = tensor.cast %x : tensor<2x3xf32> to tensor<*xf32>
  %rank = tensor.rank %any : tensor<*xf32>
  %n = tensor.dim %any, %c1 : tensor<*xf32>
  %open = tensor.cast %any : tensor<*xf32> to tensor<?x?xf32>
  %flat = tensor.collapse_shape %open [[0, 1]] : tensor<?x?xf32> into tensor<?xf32>
  %pairs = tensor.expand_shape %flat [[0, 1]] output_shape [%n, 2]
      : tensor<?xf32> into tensor<?x2xf32>
  %tall = tensor.cast %pairs : tensor<?x2xf32> to tensor<?x?xf32>
  %blank = tensor.empty(%n) : tensor<5x?xi8>
  %a = tensor.dim %blank, %c1 : tensor<5x?xi8>
  %b = tensor.dim %flat, %c0 : tensor<?xf32>
  %sizes = tensor.from_elements %rank, %n, %a, %b : tensor<4xindex>
  %0 = arith.index_cast %sizes : tensor<4xindex> to tensor<4xi64>
  %column = tensor.extract_slice %tall[0, 1] [%n, 1] [1, 1] : tensor<?x?xf32> to tensor<?xf32>
  %shape = tensor.from_elements %n, %rank : tensor<2xindex>
  %again = tensor.reshape %open(%shape) : (tensor<?x?xf32>, tensor<2xindex>) -> tensor<?x?xf32>
  %both = tensor.concat dim(1) %again, %tall : (tensor<?x?xf32>, tensor<?x?xf32>) -> tensor<?x?xf32>
  return %0, %tall, %column, %both : tensor<4xi64>, tensor<?x?xf32>, tensor<?xf32>, tensor<?x?xf32>
}
// gives: 2 3 3 6
// gives: 1 2 3 4 5 6
// gives: 2 4 6
// gives: 1 2 1 2 3 4 3 4 5 6 5 6
// -----
// Rank 0, splats and elements that are data.
func.func @main() -> (tensor<f32>, tensor<1x1xf32>, tensor<2x3xf32>, tensor<2x2xf32>) {
  %c1 = arith.constant 1 : index
  %x = arith.constant dense<[[2.5]]> : tensor<1x1xf32>
  %0 = tensor.collapse_shape %x [] : tensor<1x1xf32> into tensor<f32>
  %1 = tensor.expand_shape %0 [] output_shape [1, 1] : tensor<f32> into tensor<1x1xf32>
  %e = tensor.extract %0[] : tensor<f32>
  %2 = tensor.splat %e : tensor<2x3xf32>
  %at = arith.fptosi %e : f32 to i32
  %i = arith.index_cast %at : i32 to index
  %table = arith.constant dense<[10.0, 20.0, 30.0]> : tensor<3xf32>
  %a = tensor.extract %table[%i] : tensor<3xf32>
  %b = tensor.extract %table[%c1] : tensor<3xf32>
  %3 = tensor.from_elements %a, %b, %e, %a : tensor<2x2xf32>
  return %0, %1, %2, %3 : tensor<f32>, tensor<1x1xf32>, tensor<2x3xf32>, tensor<2x2xf32>
}
// gives: 2.5
// gives: 2.5
// gives: 2.5 2.5 2.5 2.5 2.5 2.5
// gives: 30 20 2.5 30
// -----
// Padding with a constant and with a formula; and a tensor made from its indices.
func.func @main() -> (tensor<3x5xi32>, tensor<?x3xi32>, tensor<?x2xi32>) {
  %c2 = arith.constant 2 : index
  %x = arith.constant dense<[[1, 2], [3, 4]]> : tensor<2x2xi32>
  %nine = arith.constant 9 : i32
  %0 = tensor.pad %x low[1, 2] high[0, 1] {
  ^bb0(%i: index, %j: index):
    tensor.yield %nine : i32
  } : tensor<2x2xi32> to tensor<3x5xi32>
  %1 = tensor.pad %x nofold low[0, 1] high[%c2, 0] {
  ^bb0(%i: index, %j: index):
    %d = arith.subi %j, %i : index
    %v = arith.index_cast %d : index to i32
    tensor.yield %v : i32
  } : tensor<2x2xi32> to tensor<?x3xi32>
  %2 = tensor.generate %c2 {
  ^bb0(%i: index, %j: index):
    %v = tensor.extract %x[%j, %i] : tensor<2x2xi32>
    tensor.yield %v : i32
  } : tensor<?x2xi32>
  return %0, %1, %2 : tensor<3x5xi32>, tensor<?x3xi32>, tensor<?x2xi32>
}
// gives: 9 9 9 9 9 9 9 1 2 9 9 9 3 4 9
// gives: 0 1 2 -1 3 4 -2 -1 0 -3 -2 -1
// gives: 1 3 2 4
