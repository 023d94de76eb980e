"""NumPy's readers of text, which here refuse a table that they would misread in silence."""

from __future__ import annotations

import contextlib
import inspect
import itertools
import os
import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy
from numpy.typing import NDArray

_SPREADSHEET_ERROR = re.compile(r"\s*(#(?:DIV/0!|N/A|NAME\?|NULL!|NUM!|REF!|VALUE!))(?:[,;\s]|$)")

_PLAIN_NUMBER = re.compile(r"[-+.0-9eE]*[.0-9]")

# Dates and quoted integers are left out: they are labels, which scripts read as NaN and cut off.
_MISSPELT_NUMBER = re.compile(
    r"""   [-+\N{MINUS SIGN}]? {number} ([,;\s]+ [-+\N{MINUS SIGN}]? {number})* [,;]?
         | \( {number} \)
         | {number} -
         | " [-+]? \d* [.,] {number} "
    """.replace("{number}", r"(\d+ ([.\N{FULLWIDTH FULL STOP}] \d*)? | \. \d+) ([eE] [-+]? \d+)?"),
    re.VERBOSE,
)

# With any of these, the caller has said what an odd cell means.
_OWN_READING = {"converters", "loose", "missing_values"}


def _refusing_error_cells(lines: Iterable[Any], skipped: int) -> Iterator[Any]:
    for number, line in enumerate(lines, 1):
        text = line.decode("latin-1") if isinstance(line, bytes) else line
        if "#" in text and number > skipped and (found := _SPREADSHEET_ERROR.match(text)):
            raise ValueError(
                f"line {number} starts with the spreadsheet error {found[1]}, so the row would be "
                "dropped as a comment. Mend it, or give comments='#' to drop it, or give "
                "genfromtxt comments=None to read it as missing"
            )
        yield line


@contextlib.contextmanager
def _lines(file: Any, options: dict[str, Any], skipped: int) -> Iterator[Iterable[Any]]:
    with contextlib.ExitStack() as opened:
        if isinstance(file, str | bytes | os.PathLike):
            source, encoding = numpy.lib.npyio.DataSource(), options["encoding"]
            encoding = None if encoding == "bytes" else encoding
            file = opened.enter_context(source.open(os.fsdecode(file), "rt", encoding))
        elif hasattr(file, "readline"):  # iterating would keep the file from telling its position
            file = itertools.takewhile(len, iter(file.readline, None))
        yield file if "comments" in options else _refusing_error_cells(file, skipped)


def _by_name(read: Any, args: tuple[Any, ...], options: dict[str, Any]) -> dict[str, Any]:
    _, *named = inspect.signature(read).bind(None, *args, **options).arguments.items()
    return {"encoding": "utf-8-sig", **dict(named)}


def loadtxt(file: Any, *args: Any, **options: Any) -> NDArray[Any]:
    options = _by_name(numpy.loadtxt, args, options)
    with _lines(file, options, options.get("skiprows", 0)) as lines:
        table: NDArray[Any] = numpy.loadtxt(lines, **options)
    return table


def _refuse_misspelt_numbers(lines: Iterable[Any], options: dict[str, Any]) -> None:
    """genfromtxt takes whatever it cannot read for a missing value."""
    as_text: dict[str, Any] = {"dtype": str, "filling_values": None, "autostrip": True}
    for cell in numpy.unique(numpy.genfromtxt(lines, **options | as_text)).tolist():
        if _MISSPELT_NUMBER.fullmatch(cell) and not _PLAIN_NUMBER.fullmatch(cell):
            raise ValueError(
                f"the cell {cell!r} would be read as missing, but seems to hold a number. Check "
                "the delimiter, give converters that read it, or give loose=True to lose it"
            )


def genfromtxt(file: Any, *args: Any, **options: Any) -> NDArray[Any]:
    options = _by_name(numpy.genfromtxt, args, options)
    with _lines(file, options, options.get("skip_header", 0)) as lines:
        first, again = itertools.tee(lines)
        table: NDArray[Any] = numpy.genfromtxt(first, **options)
        if table.dtype.kind in "ifc" and not options.keys() & _OWN_READING:
            filler = table == -1 if table.dtype.kind == "i" else numpy.isnan(table)
            if "filling_values" in options or filler.any():
                _refuse_misspelt_numbers(again, options)
    return table
