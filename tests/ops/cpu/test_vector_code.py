"""The compiler makes packed instructions of hot loops, at the width of the CPU's vectors."""

import platform
import re
import shutil

import pytest
from jobs import run, shale

pytestmark = pytest.mark.skipif(
    platform.machine() != "x86_64" or not shutil.which("objdump"), reason="it reads x86-64 code"
)

# An expression, and an instruction that its main loop must have.
LOOPS = [
    ("a * b + 2.0", "mulpd"),
    ("a[1:-1, 1:-1] + a[2:, 1:-1] + a[1:-1, :-2]", "addpd"),
    ("a + a.T", "addpd"),
    ("(a * b).sum()", "addpd"),
    ("a.sum(axis=0)", "addpd"),
    ("f.max(axis=1)", r"cmp\w*ps"),
    ("a.argmin(axis=1)", r"cmp\w*pd"),
    ("np.where(f > 0, f, 2 * f)", r"cmp\w*ps"),
    ("np.sqrt(a)", "sqrtpd"),
    ("np.floor(f)", r"(round|rndscale)ps"),
    ("np.exp(f)", "mulps"),
    ("i + (i >> 3)", "paddd"),
]

JOB = """
import sys, shale, shale.numpy as np
a, b = np.ones((300, 300)), np.zeros((300, 300))
f, i = a.astype("float32"), a.astype("int32")
shale.eval(a, b, f, i)
shale.set_option("compile-threshold", 0)
for expression in sys.argv[1:]:
    shale.eval(eval(expression))
"""

# Numbers a copy of each shared object that it makes.
COMPILER = """#!/bin/sh
cc "$@" || exit
while [ "$1" != -o ]; do shift; done
cp "$2" "$0.$(ls "$0"* | wc -l)"
"""


@pytest.fixture(scope="module")
def units(tmp_path_factory):
    folder = tmp_path_factory.mktemp("units")
    compiler, job = folder / "compiler", folder / "job.py"
    compiler.write_text(COMPILER)
    compiler.chmod(0o700)
    job.write_text(JOB)
    options = "--cc", compiler, "--cache-dir", folder / "cache", "--threads", 1
    shale("run", *options, job, *(expression for expression, _ in LOOPS))
    assert len(list(folder.glob("compiler.*"))) == len(LOOPS)
    return {loop: folder / f"compiler.{n}" for n, (loop, _) in enumerate(LOOPS, 1)}


@pytest.fixture(scope="module")
def register():
    bits = re.search(r"(\d+)-bit vectors", shale("info").stdout)[1]
    return {"128": "xmm", "256": "ymm", "512": "zmm"}[bits]


def straight_loops(unit):
    """The bodies of the loops that have no branch but their own."""
    listing = run("objdump", "-d", "--no-show-raw-insn", unit).stdout
    code = [(int(at, 16), text) for at, text in re.findall(r"^ +(\w+):\t(.*)", listing, re.M)]
    for end, text in code:
        if jump := re.match(r"j\w+ +([0-9a-f]+) ", text):
            body = [text for at, text in code if int(jump[1], 16) <= at < end]
            if body and not any(text.startswith(("j", "call")) for text in body):
                yield "\n".join(body)


@pytest.mark.parametrize(("expression", "instruction"), LOOPS)
def test_the_main_loop_is_packed(units, register, expression, instruction):
    if register == "xmm" and "floor" in expression:
        pytest.skip("SSE2 has no instruction that rounds")
    loops = list(straight_loops(units[expression]))
    assert any(
        re.search(rf"{instruction} .*%{register}", body)
        and not re.search(r"(add|sub|mul|div|sqrt|round|max|min|comi)s[sd] ", body)
        for body in loops
    ), "\n\n".join(loops)
