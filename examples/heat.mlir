// Heat spreading over a plate from its hot top edge, in the tensor, linalg and scf dialects.
//
//     mpirun -n 4 shale run heat.mlir
//     mpirun -n 4 shale run heat.mlir --output heat.npy --output plate.npy
//     mpirun -n 4 shale run heat.mlir --entry relax --input plate.npy --output later.npy
//
// It names no sharding, so Shale chooses one. Each step exchanges only the shards' edges.

!plate = tensor<?x?xf64>
#same = affine_map<(i, j) -> (i, j)>

// The sizes come from the argument.
func.func @relax(%start: !plate) -> !plate {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %steps = arith.constant 100 : index
  %quarter = arith.constant 0.25 : f64
  %rows = tensor.dim %start, %c0 : !plate
  %columns = tensor.dim %start, %c1 : !plate
  %m = arith.subi %rows, %c2 : index
  %n = arith.subi %columns, %c2 : index

  // The loop runs on the host, and records its steps without waiting for them.
  %end = scf.for %t = %c0 to %steps step %c1 iter_args(%u = %start) -> !plate {
    // Slices are views, so these four copy nothing.
    %above = tensor.extract_slice %u[0, 1] [%m, %n] [1, 1] : !plate to !plate
    %below = tensor.extract_slice %u[2, 1] [%m, %n] [1, 1] : !plate to !plate
    %left = tensor.extract_slice %u[1, 0] [%m, %n] [1, 1] : !plate to !plate
    %right = tensor.extract_slice %u[1, 2] [%m, %n] [1, 1] : !plate to !plate
    %inside = tensor.empty(%m, %n) : !plate
    %mean = linalg.generic {indexing_maps = [#same, #same, #same, #same, #same],
                            iterator_types = ["parallel", "parallel"]}
        ins(%above, %below, %left, %right : !plate, !plate, !plate, !plate) outs(%inside : !plate) {
    ^bb0(%north: f64, %south: f64, %west: f64, %east: f64, %unused: f64):
      %vertical = arith.addf %north, %south : f64
      %horizontal = arith.addf %west, %east : f64
      %sum = arith.addf %vertical, %horizontal : f64
      %value = arith.mulf %sum, %quarter : f64
      linalg.yield %value : f64
    } -> !plate
    %next = tensor.insert_slice %mean into %u[1, 1] [%m, %n] [1, 1] : !plate into !plate
    scf.yield %next : !plate
  }
  return %end : !plate
}

// Gives the total heat, and the plate.
func.func @main() -> (tensor<f64>, !plate) {
  %cold = arith.constant dense<0.0> : tensor<200x300xf64>
  %edge = arith.constant dense<1.0> : tensor<300xf64>
  %sized = tensor.insert_slice %edge into %cold[0, 0] [1, 300] [1, 1]
      : tensor<300xf64> into tensor<200x300xf64>
  %start = tensor.cast %sized : tensor<200x300xf64> to !plate
  %plate = call @relax(%start) : (!plate) -> !plate
  %zero = arith.constant dense<0.0> : tensor<f64>
  %heat = linalg.reduce { arith.addf } ins(%plate : !plate) outs(%zero : tensor<f64>)
      dimensions = [0, 1]
  return %heat, %plate : tensor<f64>, !plate
}
