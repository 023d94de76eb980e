// The named products, which add to their outputs and convert their inputs.
func.func @main() -> (tensor<2x2xf32>, tensor<2xf32>, tensor<f32>, tensor<2x1x2xf32>,
                      tensor<2x2xi32>, tensor<2x2xi32>) {
  %a = arith.constant dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]> : tensor<2x3xf32>
  %b = arith.constant dense<[[1.0, -1.0], [0.5, 2.0], [3.0, 0.0]]> : tensor<3x2xf32>
  %v = arith.constant dense<[1.0, 10.0, 100.0]> : tensor<3xf32>
  %c = arith.constant dense<[[100.0, 200.0], [300.0, 400.0]]> : tensor<2x2xf32>
  %0 = linalg.matmul ins(%a, %b : tensor<2x3xf32>, tensor<3x2xf32>) outs(%c : tensor<2x2xf32>)
      -> tensor<2x2xf32>
  %zero = arith.constant 0.0 : f32
  %blank = tensor.empty() : tensor<2xf32>
  %y = linalg.fill ins(%zero : f32) outs(%blank : tensor<2xf32>) -> tensor<2xf32>
  %1 = linalg.matvec ins(%a, %v : tensor<2x3xf32>, tensor<3xf32>) outs(%y : tensor<2xf32>)
      -> tensor<2xf32>
  %s = arith.constant dense<0.5> : tensor<f32>
  %2 = linalg.dot ins(%v, %v : tensor<3xf32>, tensor<3xf32>) outs(%s : tensor<f32>) -> tensor<f32>
  %p = arith.constant dense<[[[1.0, 2.0]], [[3.0, 4.0]]]> : tensor<2x1x2xf32>
  %q = arith.constant dense<[[[1.0, 2.0], [3.0, 4.0]], [[5.0, 6.0], [7.0, 8.0]]]>
      : tensor<2x2x2xf32>
  %3 = linalg.batch_matmul ins(%p, %q : tensor<2x1x2xf32>, tensor<2x2x2xf32>)
      outs(%p : tensor<2x1x2xf32>) -> tensor<2x1x2xf32>
  %m = arith.constant dense<[[100, -100], [127, -1]]> : tensor<2x2xi8>
  %z = arith.constant dense<0> : tensor<2x2xi32>
  %4 = linalg.matmul ins(%m, %m : tensor<2x2xi8>, tensor<2x2xi8>) outs(%z : tensor<2x2xi32>)
      -> tensor<2x2xi32>
  %5 = linalg.matmul {cast = #linalg.type_fn<cast_unsigned>}
      ins(%m, %m : tensor<2x2xi8>, tensor<2x2xi8>) outs(%z : tensor<2x2xi32>) -> tensor<2x2xi32>
  return %0, %1, %2, %3, %4, %5 : tensor<2x2xf32>, tensor<2xf32>, tensor<f32>, tensor<2x1x2xf32>,
      tensor<2x2xi32>, tensor<2x2xi32>
}
// gives: 111 203 324.5 406
// gives: 321 654
// gives: 10101.5
// gives: 8 12 46 54
// gives: -2700 -9900 12573 -12699
// gives: 29812 55380 45085 84837
// -----
// Broadcast, transpose, fill and map.
func.func @main() -> (tensor<2x2x3xi32>, tensor<3x2x2xi32>, tensor<2x3xf32>, tensor<2x3xi32>,
                      tensor<2x3xf32>) {
  %x = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>
  %e0 = tensor.empty() : tensor<2x2x3xi32>
  %0 = linalg.broadcast ins(%x : tensor<2x3xi32>) outs(%e0 : tensor<2x2x3xi32>) dimensions = [1]
  %e1 = tensor.empty() : tensor<3x2x2xi32>
  %1 = linalg.transpose ins(%0 : tensor<2x2x3xi32>) outs(%e1 : tensor<3x2x2xi32>)
      permutation = [2, 0, 1]
  %e2 = tensor.empty() : tensor<2x3xf32>
  %three = arith.constant -3 : i32
  %2 = linalg.fill ins(%three : i32) outs(%e2 : tensor<2x3xf32>) -> tensor<2x3xf32>
  %3 = linalg.map { arith.muli } ins(%x, %x : tensor<2x3xi32>, tensor<2x3xi32>)
      outs(%x : tensor<2x3xi32>)
  %4 = linalg.map ins(%x, %2 : tensor<2x3xi32>, tensor<2x3xf32>) outs(%e2 : tensor<2x3xf32>)
    (%a: i32, %b: f32) {
      %f = arith.sitofp %a : i32 to f32
      %q = arith.divf %f, %b : f32
      linalg.yield %q : f32
    }
  return %0, %1, %2, %3, %4 : tensor<2x2x3xi32>, tensor<3x2x2xi32>, tensor<2x3xf32>,
      tensor<2x3xi32>, tensor<2x3xf32>
}
// gives: 1 2 3 1 2 3 4 5 6 4 5 6
// gives: 1 1 4 4 2 2 5 5 3 3 6 6
// gives: -3 -3 -3 -3 -3 -3
// gives: 1 4 9 16 25 36
// gives: -0.333333 -0.666667 -1 -1.33333 -1.66667 -2
// -----
// Reductions: short, with a formula, not associative, and of nothing.
func.func @main() -> (tensor<3xf32>, tensor<2xf32>, tensor<f32>, tensor<2xf32>, tensor<2xf32>) {
  %x = arith.constant dense<[[1.0, -2.0, 3.0], [-4.0, 5.0, 0.5]]> : tensor<2x3xf32>
  %i3 = arith.constant dense<[2.0, 2.0, 2.0]> : tensor<3xf32>
  %i2 = arith.constant dense<[10.0, 20.0]> : tensor<2xf32>
  %i0 = arith.constant dense<1.0> : tensor<f32>
  %0 = linalg.reduce { arith.maximumf } ins(%x : tensor<2x3xf32>) outs(%i3 : tensor<3xf32>)
      dimensions = [0]
  %1 = linalg.reduce { arith.subf } ins(%x : tensor<2x3xf32>) outs(%i2 : tensor<2xf32>)
      dimensions = [1]
  %2 = linalg.reduce ins(%x : tensor<2x3xf32>) outs(%i0 : tensor<f32>) dimensions = [0, 1]
    (%in: f32, %sum: f32) {
      %square = arith.mulf %in, %in : f32
      %s = arith.addf %square, %sum : f32
      linalg.yield %s : f32
    }
  %3 = linalg.reduce ins(%x : tensor<2x3xf32>) outs(%i2 : tensor<2xf32>) dimensions = [1]
    (%in: f32, %horner: f32) {
      %twice = arith.addf %horner, %horner : f32
      %s = arith.addf %twice, %in : f32
      linalg.yield %s : f32
    }
  %none = tensor.empty() : tensor<2x0xf32>
  %4 = linalg.reduce { arith.minimumf } ins(%none : tensor<2x0xf32>) outs(%i2 : tensor<2xf32>)
      dimensions = [1]
  return %0, %1, %2, %3, %4
      : tensor<3xf32>, tensor<2xf32>, tensor<f32>, tensor<2xf32>, tensor<2xf32>
}
// gives: 2 5 3
// gives: 8 18.5
// gives: 56.25
// gives: 83 154.5
// gives: 10 20
// -----
// A strided, dilated convolution whose second result is the windows' maxima.
#window = affine_map<(i, k) -> (i * 2 + 2 * k)>
#tap = affine_map<(i, k) -> (k)>
#out = affine_map<(i, k) -> (i)>
#trait = {indexing_maps = [#window, #tap, #out, #out], iterator_types = ["parallel", "reduction"]}
func.func @main() -> (tensor<3xf64>, tensor<3xf64>) {
  %x = arith.constant dense<[1.0, 2.0, 9.0, 4.0, 5.0, 6.0, 7.0]> : tensor<7xf64>
  %w = arith.constant dense<[10.0, -1.0]> : tensor<2xf64>
  %z = arith.constant dense<0.0> : tensor<3xf64>
  %r:2 = linalg.generic #trait ins(%x, %w : tensor<7xf64>, tensor<2xf64>)
      outs(%z, %z : tensor<3xf64>, tensor<3xf64>) {
  ^bb0(%a: f64, %b: f64, %sum: f64, %most: f64):
    %p = arith.mulf %a, %b : f64
    %s = arith.addf %sum, %p : f64
    %m = arith.maxnumf %a, %most : f64
    linalg.yield %s, %m : f64, f64
  } -> (tensor<3xf64>, tensor<3xf64>)
  return %r#0, %r#1 : tensor<3xf64>, tensor<3xf64>
}
// gives: 1 85 43
// gives: 9 9 7
// -----
// An argmax, which runs in order, with linalg.index.
func.func @main() -> (tensor<2xf32>, tensor<2xi32>) {
  %x = arith.constant dense<[[1.0, 7.0, 7.0, 2.0], [-3.0, -5.0, -4.0, -1.0]]> : tensor<2x4xf32>
  %low = arith.constant dense<0xFF800000> : tensor<2xf32>
  %none = arith.constant dense<-1> : tensor<2xi32>
  %r:2 = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>,
                       affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<2x4xf32>) outs(%low, %none : tensor<2xf32>, tensor<2xi32>) {
  ^bb0(%a: f32, %best: f32, %at: i32):
    %j = linalg.index 1 : index
    %here = arith.index_cast %j : index to i32
    %wins = arith.cmpf ogt, %a, %best : f32
    %m = arith.maximumf %a, %best : f32
    %w = arith.select %wins, %here, %at : i32
    linalg.yield %m, %w : f32, i32
  } -> (tensor<2xf32>, tensor<2xi32>)
  return %r#0, %r#1 : tensor<2xf32>, tensor<2xi32>
}
// gives: 7 -1
// gives: 1 3
// -----
// Maps that reverse, divide, write a diagonal and transpose; and a scalar input.
func.func @main() -> (tensor<3x3xi32>, tensor<6xi32>, tensor<3x2xi32>) {
  %v = arith.constant dense<[1, 2, 3]> : tensor<3xi32>
  %x = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>
  %ten = arith.constant 10 : i32
  %sevens = arith.constant dense<7> : tensor<3x3xi32>
  %0 = linalg.generic {
      indexing_maps = [affine_map<(i) -> (2 - i)>, affine_map<(i) -> ()>, affine_map<(i) -> (i, i)>],
      iterator_types = ["parallel"]} ins(%v, %ten : tensor<3xi32>, i32)
      outs(%sevens : tensor<3x3xi32>) {
  ^bb0(%a: i32, %scale: i32, %old: i32):
    %p = arith.muli %a, %scale : i32
    %s = arith.subi %p, %old : i32
    linalg.yield %s : i32
  } -> tensor<3x3xi32>
  %e1 = tensor.empty() : tensor<6xi32>
  %1 = linalg.generic {
      indexing_maps = [affine_map<(i) -> (i mod 2, i floordiv 2)>, affine_map<(i) -> (i)>],
      iterator_types = ["parallel"]} ins(%x : tensor<2x3xi32>) outs(%e1 : tensor<6xi32>) {
  ^bb0(%a: i32, %old: i32):
    linalg.yield %a : i32
  } -> tensor<6xi32>
  %e2 = tensor.empty() : tensor<3x2xi32>
  %2 = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (j, i)>],
      iterator_types = ["parallel", "parallel"]}
      ins(%x : tensor<2x3xi32>) outs(%e2 : tensor<3x2xi32>) {
  ^bb0(%a: i32, %old: i32):
    linalg.yield %a : i32
  } -> tensor<3x2xi32>
  return %0, %1, %2 : tensor<3x3xi32>, tensor<6xi32>, tensor<3x2xi32>
}
// gives: 23 7 7 7 13 7 7 7 3
// gives: 1 4 2 5 3 6
// gives: 1 4 2 5 3 6
// -----
// A body with a guarded look-up, a call and a loop.
func.func @cube(%x: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %r = scf.for %i = %c0 to %c2 step %c1 iter_args(%p = %x) -> f32 {
    %q = arith.mulf %p, %x : f32
    scf.yield %q : f32
  }
  return %r : f32
}
func.func @main() -> tensor<5xf32> {
  %table = arith.constant dense<[1.0, 2.0, 3.0]> : tensor<3xf32>
  %keys = arith.constant dense<[2, 900, 0, -1, 1]> : tensor<5xindex>
  %blank = tensor.empty() : tensor<5xf32>
  %c3 = arith.constant 3 : index
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>],
                       iterator_types = ["parallel"]}
      ins(%keys : tensor<5xindex>) outs(%blank : tensor<5xf32>) {
  ^bb0(%key: index, %old: f32):
    %i = linalg.index 0 : index
    %valid = arith.cmpi ult, %key, %c3 : index
    %v = scf.if %valid -> f32 {
      %e = tensor.extract %table[%key] : tensor<3xf32>
      %c = func.call @cube(%e) : (f32) -> f32
      scf.yield %c : f32
    } else {
      %n = arith.index_cast %i : index to i32
      %f = arith.sitofp %n : i32 to f32
      %g = arith.negf %f : f32
      scf.yield %g : f32
    }
    linalg.yield %v : f32
  } -> tensor<5xf32>
  return %r : tensor<5xf32>
}
// gives: 27 -1 1 -3 8
// -----
// Windows that overlap in the output, and a sum whose terms do not vary.
func.func @main() -> (tensor<4xi32>, tensor<3xi32>) {
  %a = arith.constant dense<[1, 2, 3]> : tensor<3xi32>
  %b = arith.constant dense<[10, 1]> : tensor<2xi32>
  %z = arith.constant dense<0> : tensor<4xi32>
  %0 = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (j)>,
                       affine_map<(i, j) -> (i + j)>],
      iterator_types = ["reduction", "reduction"]}
      ins(%a, %b : tensor<3xi32>, tensor<2xi32>) outs(%z : tensor<4xi32>) {
  ^bb0(%x: i32, %y: i32, %sum: i32):
    %p = arith.muli %x, %y : i32
    %s = arith.addi %sum, %p : i32
    linalg.yield %s : i32
  } -> tensor<4xi32>
  %five = arith.constant 5 : i32
  %1 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i)>],
                       iterator_types = ["parallel", "reduction"]}
      ins(%b : tensor<2xi32>) outs(%a : tensor<3xi32>) {
  ^bb0(%x: i32, %sum: i32):
    %s = arith.addi %five, %sum : i32
    linalg.yield %s : i32
  } -> tensor<3xi32>
  return %0, %1 : tensor<4xi32>, tensor<3xi32>
}
// gives: 10 21 32 3
// gives: 11 12 13
