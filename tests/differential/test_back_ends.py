"""Compiled code and the interpreter give the same bits, for every type."""

# Ranks: 1

import pytest
from against_numpy import compare_back_ends

ARITHMETIC = "a * b + c", "a * b - c * a", "(a * b).sum()", "(a + c).max()", "a.astype('c16') * b"
INEXACT = "a / b - c", "np.exp(a) * b", "np.sqrt(abs(a)) * c", "(a * 1j + b) * c", "(a * c).prod()"
WHOLE = "a // b", "a % c", "(a << b) ^ c"


@pytest.mark.parametrize("dtype", "? i1 i2 i4 i8 u1 u2 u4 u8 f2 bfloat16 f4 f8 c8 c16".split())
def test_the_back_ends_agree(dtype):
    if dtype == "?":
        expressions = "a * b + c", "(a & b).sum()", "np.where(a, b, ~c)"
    else:
        expressions = ARITHMETIC + (WHOLE if dtype[0] in "iu" else INEXACT)

    def program(np, t):
        is_numpys = dtype != "bfloat16"
        a, b, c = (t.data(seed, (77,), dtype if is_numpys else "f4") for seed in range(3))
        a, b, c = (x if is_numpys else x.astype(np.bfloat16) for x in (a, b, c))
        t.eval(a, b, c)
        results = [eval(text, {"np": np, "a": a, "b": b, "c": c}) for text in expressions]
        t.eval(*results)
        for result in results:
            t.see(result)
        assert len(t.seen) == len(expressions)
        finished.append(t)

    finished = []
    assert compare_back_ends(program) is None
    assert len(finished) == 2
