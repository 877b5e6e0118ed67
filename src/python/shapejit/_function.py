"""Several operators as one call: from a Python function, or from text."""

import copy
import copyreg
import functools
import inspect
import operator
import os
import re
import sys
import types
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any

from . import _core
from ._bytecode import Habit
from ._call import UNKNOWN_HABITS, Call
from ._callable import Traceable
from ._core import Error, Role
from ._expr import Trace, trace_among
from ._runners import Runners
from ._scripts import MOST_SCRIPTS, Scripted
from ._stored import Variant, by_name, find_variant, guess_variants, variant_of, variant_of_format_1
from ._survey import Survey, pure

# Of what `_unpickle` takes. A change needs a new number and a new sample, and must still read the old ones.
_PICKLE_VERSION = 5
# A limit on the ways of calling that a pickle stores, for a program that keeps passing new constants.
_MOST_VARIANTS = 1024
# A survey costs as much as several traces, so after MOST_SCRIPTS misses only every 64th miss gets one.
_MISSES_BETWEEN_SURVEYS = 64


class Function(Traceable):
    """A graph of operators with no shapes in it, made by `fuse`, `parse` or `load`. Threads may share it.

    Call it with arrays and numbers. It returns its result, or a tuple of them; `out=` takes the same.
    """

    _positional_names: Sequence[str] = ()

    def __init__(self) -> None:
        raise TypeError("a Function comes from shapejit.fuse, shapejit.parse or shapejit.load")

    def __repr__(self) -> str:
        return f"<shapejit.Function {self.__name__}>"

    def __copy__(self) -> "Function":
        return self

    def __deepcopy__(self, memo: dict[int, Any]) -> "Function":
        """It is immutable, and a copy made by pickling would know only some ways to call it."""
        return self

    def _name_at(self, position: int) -> str:
        return self._positional_names[position] if position < len(self._positional_names) else ""


class _RecordedFunction(Scripted, Function):
    """Runs its Python code at every call that no script can be shown to serve."""

    def __init__(self) -> None:
        super().__init__()
        self._runners = Runners()
        self._misses = 0
        self._is_opaque = False  # at the latest survey

    def _call_anew(self, /, *args: Any, **kwargs: Any) -> Any:
        keywords = dict(kwargs)  # as a script will meet them
        out = kwargs.pop("out", None)
        if (outer := trace_among(args, kwargs)) is not None:
            if out is not None:
                raise Error(
                    "a traced call takes no out=; return the value, and give out= to the fused function"
                )
            return self._record(outer, args, kwargs)
        call = Call(self, args, kwargs)
        survey = self._survey_if_due(call)
        if survey is None or survey.habits & Habit.OPAQUE:
            recording, can_repeat = call.record(UNKNOWN_HABITS, checks_calls=survey is not None), False
        else:
            recording = call.record(survey.habits)
            can_repeat = survey.snapshot.holds() and call.kept_its_constants()  # It has changed nothing.
        runner = self._runners.find(recording)
        inputs = runner.inputs(recording)
        result = runner.run(*inputs) if out is None else runner.run(*inputs, out=out)
        if out is None and recording.make_named_tuple is not None:
            result = recording.make_named_tuple(result)
        if survey is not None and can_repeat:
            self._remember(call.script(recording, survey, runner, keywords))
        if not self._is_opaque:
            self._note(call, recording.pins)
        return result

    def _survey_if_due(self, call: Call) -> Survey | None:
        is_due = self._misses < MOST_SCRIPTS or self._misses % _MISSES_BETWEEN_SURVEYS == 0
        survey = call.survey() if is_due else None
        self._misses += 1
        if survey is not None:
            self._is_opaque = bool(survey.habits & Habit.OPAQUE)
        if self._is_opaque:  # It will most likely stay so.
            self._misses = max(self._misses, MOST_SCRIPTS + 1)
        return survey

    def explain(self, /, *args: Any, out: Any = None, **kwargs: Any) -> str:
        """Describes this call: its stages, its loops, its IR and its machine code. It writes nothing."""
        if trace_among(args, kwargs) is not None:
            raise Error("explain takes arrays, since a traced value has no shape yet")
        call = Call(self, args, kwargs)
        habits = call.survey().habits
        recording = call.record(UNKNOWN_HABITS if habits & Habit.OPAQUE else habits)
        runner = self._runners.find(recording)
        return runner.run.explain(*runner.inputs(recording), out=out)

    def _note(self, call: Call, pins: dict[int, object]) -> None:
        """A hook that runs after each call that was traced."""


class _FusedFunction(_RecordedFunction):
    _body: Callable[..., Any]

    def __init__(self, body: Callable[..., Any]) -> None:
        super().__init__()
        parameters = inspect.signature(body).parameters
        if "out" in parameters and not isinstance(body, Traceable):
            raise TypeError("fuse adds the parameter 'out' itself; return the results instead")
        self.__name__ = type(body).__name__
        functools.update_wrapper(self, body, updated=())
        self._body = body
        self._calls: dict[str, Call] = {}  # each way that it was called, for pickling
        self._needs_python = not isinstance(body, types.FunctionType | functools.partial | Traceable)
        self._positional_names = [
            name for name, parameter in parameters.items() if parameter.kind < parameter.VAR_POSITIONAL
        ]

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        """In a class it is a method, if its body would be one."""
        is_method = instance is not None and isinstance(self._body, types.FunctionType)
        return _BoundFunction(self, instance) if is_method else self

    def _record(self, trace: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        return self._body(*args, **kwargs)

    def _note(self, call: Call, pins: dict[int, object]) -> None:
        self._needs_python |= bool(call.objects)
        if not self._needs_python and len(self._calls) < _MOST_VARIANTS:
            key = repr((call.keywords, call.arrays, call.numbers, call.constants, pins))
            if key not in self._calls:
                self._calls[key] = call.without_arrays()

    def __deepcopy__(self, memo: dict[int, Any]) -> Function:
        """The copy of a bound method belongs to the copy of its instance."""
        body = copy.deepcopy(self._body, memo)
        return self if body is self._body else fuse(body)

    def __reduce__(self) -> tuple[Any, ...]:
        """Stores recordings, made now: of the calls so far, and of those that the signature suggests."""
        survey = Call(self, (), {}).survey()
        if self._needs_python or self._is_opaque or survey.habits & Habit.OPAQUE or survey.may_store:
            return _unpickle, (_PICKLE_VERSION, "python", self._twin)
        variants, failures = [], []
        for call in [*self._calls.values()]:
            habits = call.survey().habits
            try:
                variants.append(variant_of(call, call.record(habits), habits))
            except Exception as error:  # What it reads has changed since, and the call now fails.
                failures.append(error)
        variants += guess_variants(self, inspect.signature(self._body), survey.habits, failures)
        if not variants:
            raise Error(
                f"{self.__name__}: call it once before pickling it, to show what it takes"
            ) from failures[0]
        return _pickled_variants(self, [*{repr(each): each for each in variants}.values()][:_MOST_VARIANTS])

    @functools.cached_property
    def _twin(self) -> Callable[..., Any]:
        """The body, in a form that pickles. Its name now refers to this object, so a copy gets another."""
        body = self._body
        if not isinstance(body, types.FunctionType) or not _is_named_by(self, body):
            return body
        twin = types.FunctionType(
            body.__code__, body.__globals__, body.__name__, body.__defaults__, body.__closure__
        )
        twin.__kwdefaults__, twin.__qualname__ = body.__kwdefaults__, f"{body.__qualname__}._twin"
        twin.__module__ = body.__module__
        return twin


def _is_named_by(function: Function, body: types.FunctionType) -> bool:
    named: object = sys.modules.get(body.__module__)
    for name in body.__qualname__.split("."):
        named = getattr(named, name, None)
    return named is function


class _BoundFunction(functools.partial[Any]):
    """A fused method, with its instance."""

    func: _FusedFunction

    def __getattr__(self, name: str) -> Any:
        if name in ("__name__", "__qualname__"):
            return getattr(self.func, name)
        raise AttributeError(f"a fused method has no attribute '{name}'")

    def __eq__(self, other: object) -> bool:
        return type(other) is _BoundFunction and self.func is other.func and self.args[0] is other.args[0]

    def __hash__(self) -> int:
        return hash((self.func, id(self.args[0])))

    def explain(self, /, *args: Any, **kwargs: Any) -> str:
        text: str = self.func.explain(*self.args, *args, **kwargs)
        return text

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (*self.args, self.func.__name__)


class _UnpickledFunction(_RecordedFunction):
    def __init__(self, name: str, positional_names: Sequence[str], variants: Sequence[Any]) -> None:
        super().__init__()
        self.__name__ = name
        self._positional_names = positional_names
        self._variants = [Variant(*fields) for fields in variants]
        self._habits = Habit.STORES
        if any(step[0] is operator.is_ for each in self._variants for step in each.arithmetic):
            self._habits |= Habit.TESTS_IDENTITY

    def _record(self, trace: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        named = by_name(self._positional_names, args, kwargs)
        if (replay := find_variant(self._variants, named)) is None:
            raise Error(
                f"{self.__name__}: it was pickled with no program for these arguments ({', '.join(named)}); "
                "call it this way once before pickling it"
            )
        return replay()

    def __reduce__(self) -> tuple[Any, ...]:
        return _pickled_variants(self, self._variants)


class _ParsedFunction(Function):
    def __init__(self, name: str, program: _core.Program) -> None:
        self.__name__ = name
        self._program = program
        self._positional_names = program.input_names

    def _in_order(self, args: Sequence[Any], kwargs: dict[str, Any]) -> list[Any]:
        names = self._positional_names
        keywords = [_with_pythons_names(name) for name in kwargs]
        if len(args) > len(names) or sorted(keywords) != sorted(names[len(args) :]):
            given = f"{len(args)} by position" + (f" and {', '.join(kwargs)} by name" if kwargs else "")
            raise Error(f"{self.__name__}: takes the inputs ({', '.join(names)}), but got {given}")
        named = dict(zip(keywords, kwargs.values(), strict=True))
        return [*args, *(named[name] for name in names[len(args) :])]

    def _record(self, trace: Trace, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        return trace.apply_program(self._program, self._in_order(args, kwargs))

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (_PICKLE_VERSION, "text", self._program.text)


class _DeclaredFunction(_ParsedFunction):
    """Its inputs have declared shapes, which a trace would lose. So its program runs as it is."""

    def __call__(self, /, *args: Any, out: Any = None, **kwargs: Any) -> Any:
        return super().__call__(*self._in_order(args, kwargs), out=out)

    def explain(self, /, *args: Any, out: Any = None, **kwargs: Any) -> str:
        """Describes this call: its stages, its loops, its IR and its machine code. It writes nothing."""
        return super().explain(*self._in_order(args, kwargs), out=out)

    def _compile(
        self, args: Sequence[Any], kwargs: dict[str, Any]
    ) -> tuple[_core.Program, list[Role], type | None]:
        roles = self._program.input_roles
        for name, role, value in zip(self._positional_names, roles, args, strict=True):
            if _core.role_of(value) is not role:
                wanted = "an array" if role is Role.ARRAY else "a number"
                raise Error(f"{self.__name__}: input '{name}' must be {wanted}, not {type(value).__name__}")
        return self._program, roles, tuple if self._program.output_count > 1 else None


class _LoadedFunction(_DeclaredFunction):
    def __reduce__(self) -> tuple[Any, ...]:
        """With the weights, since the file may be gone or different by then."""
        return _unpickle, (_PICKLE_VERSION, "model", self.__name__, _core.model_bytes(self._program))


class _Expression(Traceable):
    """What follows the arrow of the text form. Each call names its inputs."""

    __name__ = "evaluate"

    def __init__(self, text: str) -> None:
        self._text = _with_pythons_names(text)

    def _record(self, trace: Trace, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        inputs = [(_with_pythons_names(name), trace.is_scalar(value)) for name, value in kwargs.items()]
        return trace.apply_program(_core.Program.parse_body(self._text, inputs), list(kwargs.values()))

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (_PICKLE_VERSION, "expression", self._text)


def _with_pythons_names(text: str) -> str:
    """Python normalizes keywords, so that a micro sign arrives as a Greek mu. A text must follow."""

    def normalized(word: re.Match[str]) -> str:
        return unicodedata.normalize("NFKC", word[0]) if word[0].isidentifier() else word[0]

    return text if text.isascii() else re.sub(r"(?:\w|[^\s\x00-\x7f])+", normalized, text)


def _pickled_variants(function: Function, variants: Sequence[Variant]) -> tuple[Any, ...]:
    fields = function.__name__, list(function._positional_names), [tuple(each) for each in variants]
    return _unpickle, (_PICKLE_VERSION, "recordings", *fields)


def _pickled_weight(weight: _core.Packed) -> tuple[Any, ...]:
    """Its plain elements, since the machine that reads them may need other panels."""
    if weight.format is not None:
        fields = *_core.unpack_quantized(weight), weight.activations, weight.sum_dim
        return _unpickle, (_PICKLE_VERSION, "quantized", *fields)
    elements = evaluate("weight", weight=weight)
    if weight.groups is not None:
        return _unpickle, (_PICKLE_VERSION, "filters", elements, weight.groups)
    return _unpickle, (_PICKLE_VERSION, "packed", elements, weight.sum_dim)


copyreg.pickle(_core.Packed, _pickled_weight)


def _quantized_weight(
    codes: Any, name: str, scales: Any, zero_points: Any, activations: str, sum_dim: int
) -> _core.Packed:
    weight = _core.pack_quantized(codes, name, scales, zero_points, activations=activations)
    return weight if sum_dim == -1 else weight.mT


def _function_of_format_1(name: str, positional_names: Sequence[str], variants: Sequence[Any]) -> Function:
    return _UnpickledFunction(
        name, positional_names, [variant_of_format_1(parse(text), *fields) for text, *fields in variants]
    )


def _unpickle(version: int, kind: str, *fields: Any) -> Any:
    """Pickles name this function, so it keeps its name and its module."""
    if version > _PICKLE_VERSION:
        raise Error(f"this pickle has format {version}, which needs a newer shapejit than {_core.VERSION}")
    makers: dict[str, Callable[..., Any]] = {
        "text": parse,
        "expression": _expression,
        "variants": _function_of_format_1,
        "recordings": _UnpickledFunction,
        "python": fuse,
        "packed": _core.pack,
        "filters": _core.pack_filters,
        "quantized": _quantized_weight,
        "model": lambda name, file: _LoadedFunction(name, _core.model_in(file)),
    }
    return makers[kind](*fields)


def fuse(body: Callable[..., Any]) -> Function:
    """Makes a function of shapejit's operators run as few kernels as it can, most often one.

    It gives what `body` gives, and writes what it writes, or it refuses. `body` is called with a traced value
    for each array, and again whenever anything that it reads may have changed. A new value of a number
    compiles nothing.
    """
    if isinstance(body, staticmethod | classmethod):
        return type(body)(fuse(body.__func__))  # type: ignore[return-value]
    return _FusedFunction(body)


def parse(text: str) -> Function:
    """A Function from the text form, such as "(x, b) -> gelu(x + b)"."""
    program = _core.Program.parse(_with_pythons_names(text))
    kind = _DeclaredFunction if program.has_declarations else _ParsedFunction
    return kind(" ".join(text.split())[:80], program)


def load(path: str | os.PathLike[str]) -> Function:
    """The model that `shapejit.torch.save` wrote, as a Function of its inputs. It needs no PyTorch."""
    return _LoadedFunction(os.path.basename(os.fsdecode(path)), _core.load(path))


# The size is a limit for a program that formats values into its text.
_expression = functools.lru_cache(maxsize=512)(_Expression)


@pure
def evaluate(expression: str, /, *, out: Any = None, **inputs: Any) -> Any:
    """Computes an expression of the text form, such as "sqrt(x*x + y*y) > 1", on the named inputs."""
    return _expression(expression)(**inputs, out=out)
