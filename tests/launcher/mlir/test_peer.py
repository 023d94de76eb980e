"""MLIR's own tools as a second opinion on the programs in cases/.

test_programs.c holds Shale to each case's "// gives:" comments; this holds mlir-cpu-runner to the
same comments. Run as a script, it writes them.
"""

import re
import subprocess
from pathlib import Path

import numpy
import pytest

CASES = Path(__file__).parent / "cases"
SEPARATOR = "// -----\n"
RUNNABLE = ("arith.mlir", "scf.mlir", "tensor.mlir", "linalg.mlir")
LLVM = Path("/usr/lib/llvm-19")
LOWERING = [
    "--convert-elementwise-to-linalg",
    "--one-shot-bufferize=bufferize-function-boundaries allow-return-allocs-from-loops",
    "--convert-linalg-to-loops",
    "--memref-expand",
    "--expand-strided-metadata",
    "--lower-affine",
    "--arith-expand",
    "--convert-scf-to-cf",
    "--convert-math-to-llvm",
    "--convert-math-to-libm",
    "--convert-to-llvm",
    "--reconcile-unrealized-casts",
]
# No pass lowers tensor.concat, but a transform script can.
DECOMPOSE_CONCAT = """
transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
  %f = transform.structured.match ops{["func.func"]} in %root
      : (!transform.any_op) -> !transform.any_op
  transform.apply_patterns to %f { transform.apply_patterns.tensor.decompose_concat }
      : !transform.any_op
  transform.yield
}"""

pytestmark = pytest.mark.skipif(
    not (LLVM / "bin/mlir-opt").exists(), reason="mlir-19-tools and libmlir-19 are not installed"
)


def cases(*names):
    return [text for name in names for text in (CASES / name).read_text().split(SEPARATOR)]


def tool(name, *arguments, text):
    command = [LLVM / "bin" / name, *arguments]
    done = subprocess.run(command, input=text, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stderr
    return done.stdout


def with_printing(text):
    """The module, and a function that prints the results of its @main."""
    module = tool("mlir-opt", "--mlir-print-local-scope", text=text).rstrip()
    types = re.findall(r"tensor<[^>]*>", re.search(r"@main\(\) -> (.*)", module)[1])
    lines = [f"%r:{len(types)} = call @main() : () -> ({', '.join(types)})"]
    for i, full in enumerate(types):
        element = full[-4:-1]
        lines += [
            f"%u{i} = tensor.cast %r#{i} : {full} to tensor<*x{element}>",
            f"call @printMemref{element.upper()}(%u{i}) : (tensor<*x{element}>) -> ()",
        ]
    printers = [
        f"func.func private @printMemref{element.upper()}"
        f'(tensor<*x{element}> {{bufferization.access = "read"}})'
        for element in ("f32", "f64", "i32", "i64")
    ]
    return "\n".join([module[:-1], *printers, "func.func @show() {", *lines, "return } }"])


def run_by_mlir(text):
    text = with_printing(text)
    if "tensor.concat" in text:
        text = text.replace("module {", "module attributes {transform.with_named_sequence} {")
        text = tool("mlir-opt", "--transform-interpreter", text=text[:-1] + DECOMPOSE_CONCAT + "}")
        text = text[: text.index("transform.named_sequence @")] + "}"
    libraries = ",".join(str(path) for path in LLVM.glob("lib/libmlir_*runner_utils.so*"))
    printed = tool(
        "mlir-cpu-runner",
        *("-e", "show", "--entry-point-result=void", f"--shared-libs={libraries}"),
        text=tool("mlir-opt", *LOWERING, text=text),
    )
    parts = [part.split("data =") for part in printed.split("Unranked Memref")[1:]]
    # The printer reads past the end of an empty tensor.
    return [[] if "sizes = [0" in head else re.findall(r"[^][,\s]+", body) for head, body in parts]


def stated(text):
    return [line.split() for line in re.findall(r"// gives:(.*)", text)]


@pytest.mark.parametrize("text", cases(*RUNNABLE), ids=lambda text: text[3:40])
def test_mlir_gives_the_stated_results(text):
    assert run_by_mlir(text) == stated(text)


@pytest.mark.parametrize("text", cases(*RUNNABLE), ids=lambda text: text[3:40])
def test_shale_reads_what_mlir_prints(text, tmp_path):
    from jobs import shale

    program = tmp_path / "generic.mlir"
    flags = "--mlir-print-op-generic", "--mlir-print-debuginfo"
    program.write_text(tool("mlir-opt", *flags, text=text))
    outputs = [tmp_path / f"{i}.npy" for i in range(len(stated(text)))]
    shale("run", program, *(f"--output={path}" for path in outputs))
    for path, want in zip(outputs, stated(text), strict=True):
        numpy.testing.assert_allclose(numpy.load(path).ravel(), list(map(float, want)), rtol=1e-5)


def test_mlir_refuses_the_invalid_programs():
    for text in cases("invalid.mlir"):
        done = subprocess.run([LLVM / "bin/mlir-opt"], input=text, capture_output=True, text=True)
        assert done.returncode == 1 and "error:" in done.stderr, text


if __name__ == "__main__":
    for name in RUNNABLE:
        bare = [re.sub(r"// gives:.*\n", "", text) for text in cases(name)]
        (CASES / name).write_text(
            SEPARATOR.join(
                text + "".join(" ".join(["// gives:", *row]) + "\n" for row in run_by_mlir(text))
                for text in bare
            )
        )
