"""What a `for` goes through."""

from __future__ import annotations

import ast
import functools
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from shale._loops import arrays, functions, numbers
from shale._loops.values import (
    Array,
    Constant,
    Number,
    Refusal,
    Value,
    literal,
)

if TYPE_CHECKING:
    from shale._loops.reader import Reader


class Items(NamedTuple):
    """What a `for` goes through."""

    length: Number
    at: Callable[[Number], Value]
    is_unrolled: bool = False  # `at` needs a literal


def callee(reader: Reader, node: ast.expr) -> object:
    if not isinstance(node, ast.Call) or not isinstance(node.func, ast.Name) or node.keywords:
        return None
    function = reader.value(node.func)
    return function.value if isinstance(function, Constant) else None


def as_index(reader: Reader, value: Value) -> Value:
    """As operator.index, so that a choice among integers becomes one kind."""

    def convert(one: Value) -> Value:
        arrays.integer(one)
        one = numbers.number(one)
        return one if one.kind is int else numbers.to_int(reader.loop, one)

    return reader.for_each(convert, value)


def range_ends(reader: Reader, node: ast.expr) -> list[Number]:
    assert isinstance(node, ast.Call)
    ends = [numbers.number(as_index(reader, value)) for value in reader.values(node.args)]
    if not 1 <= len(ends) <= 3:
        raise Refusal("range has other arguments than usual")
    return [Number(int, 0)] * (len(ends) == 1) + ends + [Number(int, 1)] * (len(ends) < 3)


def _sum(reader: Reader, *terms: Value) -> Number:
    return numbers.number(functools.reduce(functools.partial(reader.binary, operator.add), terms))


def items_in(reader: Reader, node: ast.expr) -> Items:
    function, arguments = callee(reader, node), getattr(node, "args", [])
    if function is range:
        start, stop, step = range_ends(reader, node)
        span = reader.binary(operator.sub, start, stop)
        count = reader.binary(
            operator.sub, literal(0), reader.binary(operator.floordiv, span, step)
        )
        count = functions.handler_for(max)(reader, count, literal(0))
        return Items(
            numbers.number(count),
            lambda k: _sum(reader, start, reader.binary(operator.mul, k, step)),
        )
    if function is enumerate and len(arguments) in (1, 2):
        inner = items_in(reader, arguments[0])
        first = as_index(reader, reader.value(arguments[1])) if arguments[1:] else literal(0)
        return inner._replace(at=lambda k: (_sum(reader, k, first), inner.at(k)))
    if (
        function is reversed
        and len(arguments) == 1
        and callee(reader, arguments[0]) in (None, range)
    ):
        inner = items_in(reader, arguments[0])
        last = _sum(reader, inner.length, literal(-1))
        return inner._replace(
            at=lambda k: inner.at(numbers.number(reader.binary(operator.sub, last, k)))
        )
    if function is zip and arguments:
        parts = [items_in(reader, argument) for argument in arguments]
        count = functions.handler_for(min)(reader, tuple(part.length for part in parts))
        is_unrolled = any(part.is_unrolled for part in parts)
        return Items(
            numbers.number(count), lambda k: tuple(part.at(k) for part in parts), is_unrolled
        )
    return items_of(reader, reader.value(node))


def items_of(reader: Reader, value: Value) -> Items:
    if not isinstance(value, Array):
        items = reader.elements(value)
        reader.store(reader.new_key(), items)
        return Items(Number(int, len(items)), lambda k: items[k.handle], is_unrolled=True)
    key = reader.new_key()
    reader.store(key, value)  # the body may bind its name to another
    array = arrays.array(reader.load(key))
    return Items(
        arrays.extent(reader.loop, array, 0), lambda k: arrays.read(reader.loop, array, [k])
    )
