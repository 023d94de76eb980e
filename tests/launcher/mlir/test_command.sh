#!/bin/bash
# The `shale` command on .mlir programs, the examples among them. It needs no Python.
set -u
read -ra mpirun <<<"$SHALE_TEST_MPIRUN"
examples=$SHALE_TEST_SOURCE/examples
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch" || exit
passed=0 failed=0

# expect STATUS TEXT COMMAND...: the command prints the text on exactly one line.
expect() {
    local status=$1 text=$2
    shift 2
    "$@" >output 2>&1 </dev/null
    if (($? == status)) && [ "$(grep -cF -- "$text" output)" = 1 ]; then
        passed=$((passed + 1))
    else
        failed=$((failed + 1))
        echo "FAILED: $* should exit with $status and say once: $text"
        cat output
    fi
}
on() { "${mpirun[@]}" -n "$1" shale run "${@:2}"; }

# The total is NumPy's for the same hundred steps.
expect 0 1812.0030805 on 3 "$examples/heat.mlir" --split-threshold 0
expect 0 ' : float64[200, 300]' on 2 "$examples/heat.mlir" --output heat.npy
on 1 "$examples/heat.mlir" --output heat.npy --output plate.npy
expect 0 '[[1.0, 1.0, 1.0, ..., 1.0, 1.0, 1.0],' \
    on 3 "$examples/heat.mlir" --entry relax --input plate.npy
expect 1 'is tensor<?x?xf64>, but was given tensor<f64>' \
    on 2 "$examples/heat.mlir" --entry relax --input heat.npy
expect 2 'an --input for each of its 1 arguments' on 2 "$examples/heat.mlir" --entry relax
expect 2 'too few for 3 --output' shale run "$examples/heat.mlir" --output a --output b --output c
expect 1 'there is no function @other' shale run "$examples/heat.mlir" --entry other
expect 1 'absent.mlir: error: No such file' on 2 absent.mlir

units='0.0, 64000.0, 128000.0, 192000.0, 256000.0] : float32[30]'
expect 0 "$units" on 4 "$examples/layer.mlir"
expect 0 "$units" on 3 "$examples/layer.mlir" --mesh "data=*, model=1"
expect 1 'give --mesh "data=*, model=*"' on 3 "$examples/layer.mlir"
expect 1 'lacks an axis' on 2 "$examples/layer.mlir" --mesh "data=2"
expect 0 'gemm' shale plan --ranks 4096 --mesh "data=*, model=4" --entry layer "$examples/layer.mlir"

{ printf '\xEF\xBB\xBF// na\xC3\xAFve\r\n' && sed 's/^  /\t/; s/$/\r/' "$examples/layer.mlir"; } |
    head -c -2 >windows.mlir
expect 0 "$units" shale run windows.mlir --mesh "data=1, model=1"

cat >wrong.mlir <<'END'
func.func @main() {
  %a = stablehlo.iota dim = 0 : tensor<5xi32>
  %b = stablehlo.constant dense<[0, 1, 2, 4, 5]> : tensor<5xi32>
  stablehlo.custom_call @check.expect_eq(%a, %b) : (tensor<5xi32>, tensor<5xi32>) -> ()
  return
}
END
expect 1 'first at index [3]: 3, but 4' on 3 wrong.mlir --split-threshold 0
expect 0 'verified' sh -c 'shale check wrong.mlir && echo verified'
sed -i 's/stablehlo.iota/stablehlo.omega/' wrong.mlir
expect 1 "wrong.mlir:2:8: error: the operation 'stablehlo.omega'" shale check wrong.mlir
expect 1 'wrong.mlir:2:8: error' on 3 wrong.mlir --input absent.npy

echo "$passed passed, $failed failed"
((failed == 0))
