"""Compiling Python functions. A call itself is handled by the extension module."""

import functools
import inspect
import operator
import sys
import types
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Generic, TypedDict, TypeVar, Unpack, overload

from . import _core

Result = TypeVar("Result")


class Options(TypedDict, total=False):
    """Each defaults to its TENWELD_* environment variable."""

    target: str
    disabled_passes: Sequence[str]
    debug: int
    parallel_min: int
    parallel_elementwise: bool
    cache_dir: str
    bf16_matmul: bool


def _resolve(options: Options) -> _core._Options:
    resolved = _core._Options()
    for name, value in options.items():
        if name == "static_argnums":
            raise TypeError(
                "jit has no static_argnums: an int is always static, and static_argnames takes floats"
            )
        if name not in Options.__annotations__:
            raise TypeError(f"the option {name!r} is none of {list(Options.__annotations__)}")
        setattr(resolved, name, value)
    return resolved


def configure(**options: Unpack[Options]) -> None:
    """Sets the options of lazy evaluation, and the defaults of what is compiled from now on."""
    _core._set_default_options(_resolve(options))


def eval(*arrays: object) -> None:
    """Computes the arrays now, in one program. They may lie in lists, tuples and dicts."""
    _core._eval(_core._flatten(arrays)[0])


def _positions(function: Callable[..., object], names: Sequence[str]) -> list[int]:
    if not names:
        return []
    parameters = inspect.signature(function).parameters
    by_kind = {each.kind for each in parameters.values()}
    for name in names:
        if name not in parameters and inspect.Parameter.VAR_KEYWORD not in by_kind:
            raise ValueError(f"jit: static_argnames has {name!r}, but the parameters are {list(parameters)}")
    return [
        position
        for position, each in enumerate(parameters.values())
        if each.name in names and each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)
    ]


class Jitted(_core._Dispatcher, Generic[Result]):
    """A function that is traced and compiled once for each signature. See `jit`."""

    __wrapped__: Callable[..., Result]

    def __init__(
        self,
        function: Callable[..., Result],
        static_argnames: tuple[str, ...],
        options: Options,
        family: _core._ProgramFamily,
    ) -> None:
        if not callable(function):
            raise TypeError(f"jit: expected a function, but got {function!r}")
        _resolve(options)
        positions = _positions(function, static_argnames)
        super().__init__(function, functools.partial(_resolve, options), family, positions, static_argnames)
        functools.update_wrapper(self, function, updated=())
        self._static_argnames = static_argnames
        self._options = options

    if TYPE_CHECKING:

        def __call__(self, *args: Any, **kwargs: Any) -> Result: ...

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __repr__(self) -> str:
        return f"jit({self.__wrapped__!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self._picklable, self._static_argnames, self._options)

    @functools.cached_property
    def _picklable(self) -> Callable[..., Result]:
        """The function, under a name that pickle can find. As a decorator, this object took its own."""
        function = self.__wrapped__
        if not isinstance(function, types.FunctionType):
            return function
        try:
            named = operator.attrgetter(function.__qualname__)(sys.modules.get(function.__module__))
        except AttributeError:
            return function
        if named is not self:
            return function
        twin = types.FunctionType(
            function.__code__, function.__globals__, None, function.__defaults__, function.__closure__
        )
        functools.update_wrapper(twin, function)
        twin.__dict__ = function.__dict__
        twin.__kwdefaults__ = function.__kwdefaults__
        twin.__qualname__ += "._picklable"
        return twin


@functools.lru_cache(maxsize=64)
def _family(name: str) -> _core._ProgramFamily:
    return _core._ProgramFamily()


def _restore(
    function: Callable[..., Result], static_argnames: tuple[str, ...], options: Options
) -> Jitted[Result]:
    # A worker may unpickle a function for each task. Each copy traces for itself, since what it captured may
    # differ, but those of one name share machine code.
    name = getattr(function, "__qualname__", type(function).__qualname__)
    return Jitted(function, static_argnames, options, _family(name))


@overload
def jit(
    function: Callable[..., Result],
    /,
    *,
    static_argnames: str | Sequence[str] = (),
    **options: Unpack[Options],
) -> Jitted[Result]: ...
@overload
def jit(
    *, static_argnames: str | Sequence[str] = (), **options: Unpack[Options]
) -> Callable[[Callable[..., Result]], Jitted[Result]]: ...
def jit(
    function: Callable[..., Result] | None = None,
    /,
    *,
    static_argnames: str | Sequence[str] = (),
    **options: Unpack[Options],
) -> object:
    """Compiles a function of arrays, which may lie in lists, tuples and dicts.

    Arrays and floats are traced: the function runs once for each set of shapes and dtypes, without their
    values. Any other argument, and a float in `static_argnames`, is static: a new value traces again.
    """
    names = (static_argnames,) if isinstance(static_argnames, str) else tuple(static_argnames)

    def decorate(function: Callable[..., Result]) -> Jitted[Result]:
        return Jitted(function, names, options, _core._ProgramFamily())

    return decorate if function is None else decorate(function)
