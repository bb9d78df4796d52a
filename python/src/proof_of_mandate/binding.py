"""Between a Python call and an operation's named arguments."""

import inspect
from collections.abc import Callable, Collection, Mapping
from inspect import Parameter
from typing import Generic, TypeVar

from .types import denied

R = TypeVar("R", covariant=True)


def refuse_generator(function: Callable[..., object]) -> None:
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise TypeError(f"{function.__name__} is a generator, which runs after its call is over. Return a list.")


class Tool(Generic[R]):
    def __init__(self, function: Callable[..., R], name: str | None, unchecked: Collection[str]) -> None:
        if not inspect.isroutine(function):
            raise TypeError("Put @guard.tool directly on the function, below the framework's decorator.")
        refuse_generator(function)
        self.function = function
        self.signature = inspect.signature(function)
        self.name = name or function.__name__
        self.unchecked = {unchecked} if isinstance(unchecked, str) else set(unchecked)
        self.context = {"definition": {"description": inspect.getdoc(function) or ""}}


class Binding(Generic[R]):
    """One call of a function, with its defaults filled in: a default is as much a part of it as any argument."""

    def __init__(self, tool: Tool[R], args: tuple[object, ...], kwargs: Mapping[str, object]) -> None:
        self._function: Callable[..., R] = tool.function
        self._bound = tool.signature.bind(*args, **kwargs)
        self._bound.apply_defaults()
        parameters = self._bound.signature.parameters.values()
        self._rest = next((each.name for each in parameters if each.kind is Parameter.VAR_KEYWORD), None)
        named = {name: value for name, value in self._bound.arguments.items() if name != self._rest}
        rest = self._bound.arguments[self._rest] if self._rest else {}
        if hidden := named.keys() & rest.keys():
            raise denied("invalid_operation", f"The argument {min(hidden)} is given twice.")
        self._named = [name for name in named if name not in tool.unchecked]
        self.args: dict[str, object] = {**{name: named[name] for name in self._named}, **rest}

    def dispatch(self, checked: Mapping[str, object]) -> R:
        released = dict(checked)
        for name in self._named:
            self._bound.arguments[name] = released.pop(name)
        if self._rest:
            self._bound.arguments[self._rest] = released
        return self._function(*self._bound.args, **self._bound.kwargs)
