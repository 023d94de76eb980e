// Signed and unsigned readings of the same bits.
func.func @main() -> (tensor<4xi32>, tensor<4xi32>, tensor<4xi32>, tensor<4xi32>, tensor<4xi32>,
                      tensor<4xi32>, tensor<4xi32>, tensor<4xi32>, tensor<4xi32>) {
  %a = arith.constant dense<[7, -7, 7, -7]> : tensor<4xi32>
  %b = arith.constant dense<[2, 2, -2, -2]> : tensor<4xi32>
  %s = arith.constant dense<[0, 1, 2, 31]> : tensor<4xi32>
  %0 = arith.divsi %a, %b : tensor<4xi32>
  %1 = arith.divui %a, %b : tensor<4xi32>
  %2 = arith.remsi %a, %b : tensor<4xi32>
  %3 = arith.remui %a, %b : tensor<4xi32>
  %4 = arith.floordivsi %a, %b : tensor<4xi32>
  %5 = arith.ceildivsi %a, %b : tensor<4xi32>
  %6 = arith.maxui %a, %b : tensor<4xi32>
  %7 = arith.shrsi %a, %s : tensor<4xi32>
  %8 = arith.shrui %a, %s : tensor<4xi32>
  return %0, %1, %2, %3, %4, %5, %6, %7, %8 : tensor<4xi32>, tensor<4xi32>, tensor<4xi32>,
      tensor<4xi32>, tensor<4xi32>, tensor<4xi32>, tensor<4xi32>, tensor<4xi32>, tensor<4xi32>
}
// gives: 3 -3 -3 3
// gives: 3 2147483644 0 0
// gives: 1 -1 1 -1
// gives: 1 1 7 -7
// gives: 3 -4 -4 3
// gives: 4 -3 -3 4
// gives: 7 -7 -2 -2
// gives: 7 -4 1 -1
// gives: 7 2147483644 1 1
// -----
// The same on scalars, which the host works out.
func.func @main() -> tensor<14xi32> {
  %a = arith.constant -7 : i32
  %b = arith.constant 2 : i32
  %big = arith.constant 0x7FFFFFFF : i32
  %0 = arith.divsi %a, %b : i32
  %1 = arith.divui %a, %b : i32
  %2 = arith.remsi %a, %b : i32
  %3 = arith.remui %a, %b : i32
  %4 = arith.floordivsi %a, %b : i32
  %5 = arith.ceildivsi %a, %b : i32
  %6 = arith.minui %a, %b : i32
  %7 = arith.shrsi %a, %b : i32
  %8 = arith.shrui %a, %b : i32
  %9 = arith.addi %big, %b : i32
  %10 = arith.muli %a, %b overflow<nsw> : i32
  %less = arith.cmpi ult, %a, %b : i32
  %11 = arith.select %less, %a, %b : i32
  %true = arith.constant true
  %12 = arith.extsi %true : i1 to i32
  %even = arith.trunci %b : i32 to i1
  %13 = arith.extui %even : i1 to i32
  %r = tensor.from_elements %0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13
      : tensor<14xi32>
  return %r : tensor<14xi32>
}
// gives: -3 2147483644 -1 1 -4 -3 2 -2 1073741822 -2147483647 -14 2 -1 0
// -----
// i1 is a number that wraps, and true is -1 when it is signed.
func.func @main() -> (tensor<4xi32>, tensor<4xi32>, tensor<4xf32>, tensor<4xi32>) {
  %a = arith.constant dense<[false, false, true, true]> : tensor<4xi1>
  %b = arith.constant dense<[false, true, false, true]> : tensor<4xi1>
  %sum = arith.addi %a, %b : tensor<4xi1>
  %0 = arith.extui %sum : tensor<4xi1> to tensor<4xi32>
  %less = arith.cmpi slt, %a, %b : tensor<4xi1>
  %1 = arith.extsi %less : tensor<4xi1> to tensor<4xi32>
  %2 = arith.sitofp %a : tensor<4xi1> to tensor<4xf32>
  %n = arith.constant dense<[2, 3, -1, -2]> : tensor<4xi8>
  %odd = arith.trunci %n : tensor<4xi8> to tensor<4xi1>
  %3 = arith.extui %odd : tensor<4xi1> to tensor<4xi32>
  return %0, %1, %2, %3 : tensor<4xi32>, tensor<4xi32>, tensor<4xf32>, tensor<4xi32>
}
// gives: 0 1 1 0
// gives: 0 0 -1 0
// gives: 0 0 -1 -1
// gives: 0 1 1 0
// -----
// Float comparisons, on less, equal, greater and unordered.
func.func @main() -> tensor<32xi32> {
  %a = arith.constant dense<[1.0, 2.0, 3.0, 0x7FC00000]> : tensor<4xf32>
  %b = arith.constant dense<2.0> : tensor<4xf32>
  %0 = arith.cmpf one, %a, %b : tensor<4xf32>
  %1 = arith.cmpf une, %a, %b : tensor<4xf32>
  %2 = arith.cmpf ord, %a, %b : tensor<4xf32>
  %3 = arith.cmpf uno, %a, %b : tensor<4xf32>
  %4 = arith.cmpf ule, %a, %b : tensor<4xf32>
  %5 = arith.cmpf oge, %a, %b fastmath<none> : tensor<4xf32>
  %6 = arith.cmpf true, %a, %b : tensor<4xf32>
  %7 = arith.cmpf false, %a, %b : tensor<4xf32>
  %all = tensor.concat dim(0) %0, %1, %2, %3, %4, %5, %6, %7 : (tensor<4xi1>, tensor<4xi1>,
      tensor<4xi1>, tensor<4xi1>, tensor<4xi1>, tensor<4xi1>, tensor<4xi1>, tensor<4xi1>)
      -> tensor<32xi1>
  %r = arith.extui %all : tensor<32xi1> to tensor<32xi32>
  return %r : tensor<32xi32>
}
// gives: 1 0 1 0 1 0 1 1 1 1 1 0 0 0 0 1 1 1 0 1 0 1 1 0 1 1 1 1 0 0 0 0
// -----
// Conversions, and the three spellings of a constant.
func.func @main() -> (tensor<3xf32>, tensor<3xi32>, tensor<3xi64>, tensor<2xf32>, tensor<5xf32>,
                      tensor<10xi32>) {
  %bytes = arith.constant dense<"0xFF0180"> : tensor<3xi8>
  %0 = arith.uitofp %bytes : tensor<3xi8> to tensor<3xf32>
  %x = arith.constant dense<[-2.7, 2.7, 1.0e3]> : tensor<3xf64>
  %1 = arith.fptosi %x : tensor<3xf64> to tensor<3xi32>
  %index = arith.index_cast %1 : tensor<3xi32> to tensor<3xindex>
  %2 = arith.index_cast %index : tensor<3xindex> to tensor<3xi64>
  %bits = arith.constant dense<"0x0000C03F"> : tensor<2xi32>
  %3 = arith.bitcast %bits : tensor<2xi32> to tensor<2xf32>
  %half = arith.constant dense<[0.1, 65504.0, 6.0e-8, 2049.0, 0xFC00]> : tensor<5xf16>
  %4 = arith.extf %half : tensor<5xf16> to tensor<5xf32>
  %packed = arith.constant dense<"0x0502"> : tensor<10xi1>
  %5 = arith.extui %packed : tensor<10xi1> to tensor<10xi32>
  return %0, %1, %2, %3, %4, %5 : tensor<3xf32>, tensor<3xi32>, tensor<3xi64>, tensor<2xf32>,
      tensor<5xf32>, tensor<10xi32>
}
// gives: 255 1 128
// gives: -2 2 1000
// gives: -2 2 1000
// gives: 1.5 1.5
// gives: 0.0999756 65504 5.96046e-08 2048 -inf
// gives: 1 0 1 0 0 0 0 0 0 1
// -----
// The math dialect.
func.func @main() -> (tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>,
                      tensor<4xf32>, tensor<4xi32>, tensor<4xi32>, tensor<4xi32>) {
  %x = arith.constant dense<[-2.5, -0.5, 0.49999997, 1.5]> : tensor<4xf32>
  %n = arith.constant dense<[0, 1, 12, -8]> : tensor<4xi32>
  %0 = math.round %x : tensor<4xf32>
  %1 = math.roundeven %x : tensor<4xf32>
  %e = math.exp %x : tensor<4xf32>
  %2 = math.rsqrt %e : tensor<4xf32>
  %3 = math.fma %x, %e, %x : tensor<4xf32>
  %4 = math.atan2 %x, %e : tensor<4xf32>
  %5 = math.fpowi %x, %n : tensor<4xf32>, tensor<4xi32>
  %6 = math.ctlz %n : tensor<4xi32>
  %7 = math.cttz %n : tensor<4xi32>
  %8 = math.ctpop %n : tensor<4xi32>
  return %0, %1, %2, %3, %4, %5, %6, %7, %8 : tensor<4xf32>, tensor<4xf32>, tensor<4xf32>,
      tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xi32>, tensor<4xi32>, tensor<4xi32>
}
// gives: -3 -1 0 2
// gives: -2 -0 0 2
// gives: 3.49034 1.28403 0.778801 0.472367
// gives: -2.70521 -0.803265 1.32436 8.22253
// gives: -1.53797 -0.689419 0.29445 0.322976
// gives: 1 -0.5 0.00024414 0.0390184
// gives: 32 31 28 0
// gives: 32 0 2 3
// gives: 0 1 2 29
