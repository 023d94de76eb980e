// Carried tensors that start as one, trade places, and are updated while the start is still read.
// loop nodes: 1
!t = tensor<7xi64>
func.func @main() -> (!t, !t, !t, !t) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 300 : index
  %x = arith.constant dense<[3, 1, 4, 1, 5, 9, 2]> : !t
  %c7 = arith.constant 7 : index
  %r:3 = scf.for %i = %c1 to %n step %c1 iter_args(%a = %x, %b = %x, %c = %x) -> (!t, !t, !t) {
    %k = arith.remui %i, %c7 : index
    %p = tensor.extract %x[%k] : !t
    %q = tensor.extract %c[%k] : !t
    %s = arith.addi %p, %q : i64
    %d = tensor.insert %s into %a[%k] : !t
    scf.yield %b, %d, %d : !t, !t, !t
  }
  return %r#0, %r#1, %r#2, %x : !t, !t, !t, !t
}
// -----
// A slice, element-wise work and the whole tensor keep their values across an update.
// loop nodes: 1
!t = tensor<7xi64>
!s = tensor<3xi64>
func.func @main() -> (!t, !t) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 300 : index
  %x = arith.constant dense<[3, 1, 4, 1, 5, 9, 2]> : !t
  %c5 = arith.constant 5 : index
  %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%a = %x, %b = %x) -> (!t, !t) {
    %k = arith.remui %i, %c5 : index
    %v = arith.index_cast %i : index to i64
    %old = tensor.extract_slice %a[%k] [3] [1] : !t to !s
    %sum = arith.addi %a, %b : !t
    %a1 = tensor.insert %v into %a[%k] : !t
    %a2 = tensor.insert_slice %old into %a1[0] [3] [3] : !s into !t
    %b1 = tensor.insert %v into %b[%c1] : !t
    %b2 = arith.xori %b1, %b : !t
    %b3 = arith.subi %sum, %b2 : !t
    %back = tensor.extract_slice %a2[2] [3] [-1] : !t to !s
    %a3 = tensor.insert_slice %back into %a2[%k] [3] [1] : !s into !t
    scf.yield %a3, %b3 : !t, !t
  }
  return %r#0, %r#1 : !t, !t
}
// -----
// An insertion sort: a conditional loop within a counted one, with a view that outlives it.
// loop nodes: 1
!t = tensor<48xi32>
func.func @main() -> (!t, tensor<2xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 48 : index
  %k = arith.constant 1103515245 : i32
  %zeros = arith.constant dense<0> : !t
  %none = arith.constant dense<0> : tensor<2xi32>
  %r:3 = scf.for %i = %c0 to %n step %c1 iter_args(%a = %zeros, %last = %k, %seen = %none)
      -> (!t, i32, tensor<2xi32>) {
    %key = arith.muli %last, %k : i32
    %front = tensor.extract_slice %a[0] [2] [1] : !t to tensor<2xi32>
    %at, %b = scf.while (%c = %a, %j = %i) : (!t, index) -> (index, !t) {
      %inside = arith.cmpi sgt, %j, %c0 : index
      %more = scf.if %inside -> i1 {
        %before = arith.subi %j, %c1 : index
        %other = tensor.extract %c[%before] : !t
        %larger = arith.cmpi ugt, %other, %key : i32
        scf.yield %larger : i1
      } else {
        scf.yield %inside : i1
      }
      scf.condition(%more) %j, %c : index, !t
    } do {
    ^bb0(%j: index, %c: !t):
      %before = arith.subi %j, %c1 : index
      %other = tensor.extract %c[%before] : !t
      %d = tensor.insert %other into %c[%j] : !t
      scf.yield %d, %before : !t, index
    }
    %e = tensor.insert %key into %b[%at] : !t
    %total = arith.addi %seen, %front : tensor<2xi32>
    scf.yield %e, %key, %total : !t, i32, tensor<2xi32>
  }
  return %r#0, %r#2 : !t, tensor<2xi32>
}
// -----
// A conditional loop whose results are not what it carries, and a branch that updates.
// loop nodes: 1
!t = tensor<7xi64>
func.func @main() -> (!t, !t, i64) {
  %x = arith.constant dense<[3, 1, 4, 1, 5, 9, 2]> : !t
  %c3 = arith.constant 3 : index
  %one = arith.constant 1 : i64
  %three = arith.constant 3 : i64
  %start = arith.constant 6171 : i64
  %r:3 = scf.while (%v = %start, %a = %x) : (i64, !t) -> (!t, !t, i64) {
    %more = arith.cmpi ne, %v, %one : i64
    %all = tensor.splat %v : !t
    scf.condition(%more) %a, %all, %v : !t, !t, i64
  } do {
  ^bb0(%a: !t, %all: !t, %v: i64):
    %odd = arith.trunci %v : i64 to i1
    %w, %b = scf.if %odd -> (i64, !t) {
      %m = arith.muli %v, %three : i64
      %p = arith.addi %m, %one : i64
      %c = tensor.insert %p into %a[%c3] : !t
      scf.yield %p, %c : i64, !t
    } else {
      %h = arith.shrsi %v, %one : i64
      scf.yield %h, %all : i64, !t
    }
    %d = arith.addi %a, %b : !t
    scf.yield %w, %d : i64, !t
  }
  return %r#0, %r#1, %r#2 : !t, !t, i64
}
// -----
// The outer loop has an operation that a node lacks, so the inner one runs as a node each time.
// loop nodes: 3
func.func @main() -> tensor<1xf32> {
  %low = arith.constant -5 : i16
  %one = arith.constant 1 : i16
  %three = arith.constant 3 : i16
  %high = arith.constant 2000 : i16
  %four = arith.constant 4 : i16
  %c0 = arith.constant 0 : index
  %x = arith.constant dense<0.0> : tensor<1xf32>
  %r = scf.for %i = %one to %four step %one iter_args(%a = %x) -> tensor<1xf32> : i16 {
    %start = tensor.extract %a[%c0] : tensor<1xf32>
    %s = scf.for %j = %low to %high step %three iter_args(%t = %start) -> f32 : i16 {
      %k = arith.muli %i, %j : i16
      %f = arith.sitofp %k : i16 to f32
      %u = arith.addf %t, %f : f32
      scf.yield %u : f32
    }
    %b = tensor.from_elements %s : tensor<1xf32>
    scf.yield %b : tensor<1xf32>
  }
  return %r : tensor<1xf32>
}
// -----
// A tensor that grows.
// loop nodes: 0
!t = tensor<?xi64>
func.func @main() -> !t {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 300 : index
  %c50 = arith.constant 50 : index
  %x = arith.constant dense<3> : tensor<1xi64>
  %start = tensor.cast %x : tensor<1xi64> to !t
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%a = %start) -> !t {
    %rest = arith.remui %i, %c50 : index
    %stays = arith.cmpi ne, %rest, %c0 : index
    %b = scf.if %stays -> !t {
      scf.yield %a : !t
    } else {
      %c = tensor.concat dim(0) %a, %x : (!t, tensor<1xi64>) -> !t
      scf.yield %c : !t
    }
    scf.yield %b : !t
  }
  return %r : !t
}
// -----
// A short loop, and one with large statements.
// loop nodes: 0
!t = tensor<32769xi8>
func.func @main() -> (!t, index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 300 : index
  %c9 = arith.constant 9 : index
  %x = arith.constant dense<3> : !t
  %s = scf.for %i = %c0 to %c9 step %c1 iter_args(%a = %c0) -> index {
    %b = arith.addi %a, %i : index
    scf.yield %b : index
  }
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%a = %x) -> !t {
    %b = arith.addi %a, %x : !t
    %c = arith.muli %b, %x : !t
    scf.yield %c : !t
  }
  return %r, %s : !t, index
}
// -----
// An index that becomes negative late does not count from the end.
// loop nodes: 0
!t = tensor<7xi64>
func.func @main() -> !t {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 300 : index
  %x = arith.constant dense<[3, 1, 4, 1, 5, 9, 2]> : !t
  %c50 = arith.constant 50 : index
  %c4 = arith.constant 4 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%a = %x) -> !t {
    %k = arith.divui %i, %c50 : index
    %back = arith.subi %c4, %k : index
    %v = tensor.extract %a[%k] : !t
    // error: the index -1 is out of bounds
    %b = tensor.insert %v into %a[%back] : !t
    scf.yield %b : !t
  }
  return %r : !t
}
// -----
// A slice that comes to stick out is not clipped.
// loop nodes: 0
!t = tensor<7xi64>
func.func @main() -> !t {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 300 : index
  %x = arith.constant dense<[3, 1, 4, 1, 5, 9, 2]> : !t
  %c50 = arith.constant 50 : index
  %c4 = arith.constant 4 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%a = %x) -> !t {
    %k = arith.divui %i, %c50 : index
    // error: the slice at 5 of size 3
    %s = tensor.extract_slice %a[%k] [3] [1] : !t to tensor<3xi64>
    %t = arith.addi %s, %s : tensor<3xi64>
    %b = tensor.insert_slice %t into %a[%k] [3] [1] : tensor<3xi64> into !t
    scf.yield %b : !t
  }
  return %r : !t
}
