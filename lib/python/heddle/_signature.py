"""Reads a function's parameters, and flattens its calls so that the extension sees only a tuple."""

import inspect
import re
import typing
from collections.abc import Callable
from inspect import Parameter
from typing import Any

from ._arguments import Mode


def _evaluate(annotation: Any, function: Callable[..., Any]) -> Any:
    """A postponed annotation may name what is local, or imported only for type checkers."""
    if not isinstance(annotation, str):
        return annotation
    try:
        return eval(annotation, getattr(inspect.unwrap(function), "__globals__", {}))
    except (NameError, AttributeError):
        named = re.match(r"(?:\w+\.)*(In|Out|InOut|Commute)\b", annotation)
        return named and Mode[named[1].upper()]


def _mode_of(annotation: Any) -> Mode:
    if isinstance(annotation, Mode):
        return annotation
    return max(map(_mode_of, typing.get_args(annotation)), default=Mode.UNMARKED)


class Signature:
    """The flat order is the named parameters, keyword-only ones included, and then any further arguments."""

    def __init__(self, function: Callable[..., Any], name: str) -> None:
        self.name = name
        self._signature = inspect.signature(function)
        parameters = list(self._signature.parameters.values())
        if any(parameter.kind is Parameter.VAR_KEYWORD for parameter in parameters):
            raise TypeError(f"task '{name}' cannot have a ** parameter; name each, so that it can have a mode")
        self._named = [parameter for parameter in parameters if parameter.kind is not Parameter.VAR_POSITIONAL]
        self._rest = [parameter for parameter in parameters if parameter.kind is Parameter.VAR_POSITIONAL]
        self._keywords = [parameter.name for parameter in parameters if parameter.kind is Parameter.KEYWORD_ONLY]
        annotations = [_evaluate(parameter.annotation, function) for parameter in self._named + self._rest]
        self.modes = bytes(map(_mode_of, annotations)).ljust(len(self._named) + 1, b"\0")
        kinds = ["f" if each is float else "i" if each in (int, bool) else "*" for each in annotations]
        self.kinds = "".join(kinds[: len(self._named)])
        self.has_rest = bool(self._rest)
        self.is_flat = not self._rest and not self._keywords

    def binder(self) -> Callable[..., tuple[Any, ...]]:
        """A function of the same parameters that returns them flat. inspect's bind() takes ten times as long."""
        bare = [p.replace(annotation=p.empty, default=p.empty) for p in self._signature.parameters.values()]
        flat = [parameter.name for parameter in self._named] + [f"*{parameter.name}" for parameter in self._rest]
        bind: Any = eval(f"lambda {str(inspect.Signature(bare))[1:-1]}: ({''.join(name + ',' for name in flat)})")
        given = [parameter for parameter in self._named if parameter.default is not parameter.empty]
        bind.__defaults__ = tuple(p.default for p in given if p.name not in self._keywords)
        bind.__kwdefaults__ = {p.name: p.default for p in given if p.name in self._keywords}
        bind.__qualname__ = self.name
        return typing.cast("Callable[..., tuple[Any, ...]]", bind)

    def taking_flat(self, function: Callable[..., Any]) -> Callable[..., Any]:
        if not self._keywords:
            return function
        end = len(self._named)
        start = end - len(self._keywords)
        keywords = self._named[start:]

        def call(*args: Any) -> Any:  # a ufunc refuses some of the defaults that its signature shows
            given = zip(keywords, args[start:end], strict=True)
            return function(*args[:start], *args[end:], **{p.name: arg for p, arg in given if arg is not p.default})

        return call
