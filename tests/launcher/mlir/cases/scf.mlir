// Loop-carried values that trade places, and a loop of no steps.
func.func @main() -> (tensor<3xi64>, tensor<3xi64>) {
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c20 = arith.constant 20 : index
  %x = arith.constant dense<[0, 1, 2]> : tensor<3xi64>
  %r:2 = scf.for %i = %c1 to %c20 step %c3 iter_args(%a = %x, %b = %x)
      -> (tensor<3xi64>, tensor<3xi64>) {
    %s = arith.addi %a, %b : tensor<3xi64>
    scf.yield %b, %s : tensor<3xi64>, tensor<3xi64>
  }
  %same = scf.for %i = %c3 to %c1 step %c1 iter_args(%a = %r#0) -> tensor<3xi64> {
    scf.yield %x : tensor<3xi64>
  }
  scf.for %i = %c1 to %c3 step %c1 {
  }
  return %same, %r#1 : tensor<3xi64>, tensor<3xi64>
}
// gives: 0 21 42
// gives: 0 34 68
// -----
// A loop whose condition depends on data.
func.func @main() -> (tensor<4xf64>, tensor<i32>) {
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %limit = arith.constant 100.0 : f64
  %x = arith.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf64>
  %n, %y = scf.while (%a = %x, %i = %zero) : (tensor<4xf64>, i32) -> (i32, tensor<4xf64>) {
    %probe = tensor.extract %a[%c2] : tensor<4xf64>
    %more = arith.cmpf olt, %probe, %limit : f64
    scf.condition(%more) %i, %a : i32, tensor<4xf64>
  } do {
  ^bb0(%i: i32, %a: tensor<4xf64>):
    %twice = arith.addf %a, %a : tensor<4xf64>
    %next = arith.addi %i, %one : i32
    scf.yield %twice, %next : tensor<4xf64>, i32
  }
  %count = tensor.from_elements %n : tensor<i32>
  return %y, %count : tensor<4xf64>, tensor<i32>
}
// gives: 64 128 192 256
// gives: 6
// -----
// Recursion, branches, aliases and locations.
!count = i64
#here = loc("fibonacci.py":3:4)
module @numbers attributes {made.by = "hand", made.with = [1, 2.5, {a = f32}]} {
  func.func @main() -> tensor<2xi64> {
    %ten = arith.constant 10 : !count loc(#here)
    %f = call @"fibonacci of"(%ten) : (!count) -> !count loc(fused["a", #here])
    %big = arith.cmpi sgt, %f, %ten : !count
    scf.if %big {
    }
    %r = tensor.from_elements %f, %ten : tensor<2x!count>
    return %r : tensor<2xi64>
  }
  func.func private @"fibonacci of"(%n: i64 loc(unknown)) -> i64 {
    %one = arith.constant 1 : i64
    %small = arith.cmpi sle, %n, %one : i64
    %r = scf.if %small -> i64 {
      scf.yield %n : i64
    } else {
      %a = arith.subi %n, %one : i64
      %b = arith.subi %a, %one : i64
      %x = func.call @"fibonacci of"(%a) : (i64) -> i64
      %y = func.call @"fibonacci of"(%b) : (i64) -> i64
      %s = arith.addi %x, %y : i64
      scf.yield %s : i64
    }
    return %r : i64
  }
}
// gives: 55 10
// -----
// The generic syntax.
"builtin.module"() ({
  "func.func"() <{function_type = () -> tensor<2xi32>, sym_name = "main"}> ({
    %0 = "arith.constant"() <{value = dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>}>
        : () -> tensor<2x3xi32>
    %1 = "arith.constant"() {value = 2 : index} : () -> index
    %2 = "tensor.extract_slice"(%0, %1) <{operandSegmentSizes = array<i32: 1, 1, 0, 0>,
        static_offsets = array<i64: 0, -9223372036854775808>, static_sizes = array<i64: 2, 1>,
        static_strides = array<i64: 1, 1>}> : (tensor<2x3xi32>, index) -> tensor<2xi32>
    "func.return"(%2) : (tensor<2xi32>) -> ()
  }) : () -> ()
}) : () -> ()
// gives: 3 6
