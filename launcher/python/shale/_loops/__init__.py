"""Python's own loops as loop nodes. docs/loops.md describes what is taken, and how.

rewrite    makes a module's loops offer themselves when they start
site       decides when one is worth taking, and hands it over
reader     records its statements and expressions, through
variables  what each name may hold, where branches meet
sources    what it reads from outside, and how to find that again
numbers    Python's and NumPy's scalar arithmetic
arrays     subscripts, reductions and new arrays
functions  the calls that it knows
"""

from shale._loops.rewrite import compile_module, read_function, watch_imports

__all__ = ["compile_module", "read_function", "watch_imports"]
