"""What a function's code can read beyond its own arguments, and how closely it looks at what it is given.

Only an instruction that carries a name can read anything but the stack. An unknown one of that kind, as a new
Python may bring, makes the code opaque. Any other unknown instruction is harmless.
"""

import dis
import functools
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from types import CodeType

Habits = int  # some of the bits of Habit
Path = tuple[str, ...]  # a variable and the attributes taken from it, as ("sj", "gelu")


class Habit:
    """What code may do that a stand-in for a number, or a snapshot of an object, does not allow for.

    They are plain bits, since a Flag would double the cost of a function that is traced at each call.
    """

    NONE = 0
    OPAQUE = 1 << 0  # anything at all
    NEEDS_NUMBERS = 1 << 1  # tells a number from its stand-in, as `type(n)` does
    NEEDS_BOOLS = 1 << 2  # `flag is True`
    TESTS_CLASSES = 1 << 3  # `isinstance`
    TESTS_IDENTITY = 1 << 4  # `a is b`
    INSPECTS = 1 << 5  # reads what no name in the code shows, as formatting an object does
    STORES = 1 << 6  # changes a list or a dict, if it has one
    SUMS = 1 << 7  # calls `sum`, which adds true floats more exactly than their stand-ins


@dataclass
class Reads:
    globals: set[Path] = field(default_factory=set)
    cells: set[Path] = field(default_factory=set)
    attributes: set[str] = field(default_factory=set)  # of values that are no path
    habits: Habits = Habit.NONE


_NAMING = frozenset(dis.hasname + dis.hasfree)
_ATTRIBUTE_LOADS = ("LOAD_ATTR", "LOAD_METHOD")
_CLOSURE_MAKERS = ("MAKE_CELL", "LOAD_CLOSURE")
_STORES = ("STORE_SUBSCR", "STORE_SLICE", "DELETE_SUBSCR", "INPLACE_")
_FORMATS = ("FORMAT_", "CONVERT_VALUE")


@functools.lru_cache(maxsize=1024)
def reads_of(code: CodeType) -> Reads:
    """Includes what the functions nested in it read."""
    reads = Reads()
    _add_reads(code, frozenset(code.co_freevars), reads)
    return reads


def _add_reads(code: CodeType, outer_cells: frozenset[str], reads: Reads) -> None:
    if outer_cells.intersection(code.co_cellvars):  # a comprehension's variable that hides one of them
        reads.habits |= Habit.OPAQUE
    previous = None
    for instruction, path in _with_paths(code):
        name = instruction.opname
        if name == "LOAD_GLOBAL":
            reads.globals.add(path)
        elif name == "LOAD_DEREF" and path[0] in outer_cells:
            reads.cells.add(path)
        elif name == "LOAD_DEREF":
            reads.attributes.update(path[1:])
        elif name in _ATTRIBUTE_LOADS:
            reads.attributes.add(instruction.argval)
        elif isinstance(nested := instruction.argval, CodeType):
            _add_reads(nested, outer_cells.intersection(nested.co_freevars), reads)
        elif name == "IS_OP":
            reads.habits |= _identity_test(None if instruction.is_jump_target else previous)
        else:
            reads.habits |= _habits_of(instruction, outer_cells)
        previous = instruction


def _with_paths(code: CodeType) -> Iterator[tuple[dis.Instruction, Path]]:
    """The load of a variable comes with its path, and stands for the loads of those attributes too."""
    instructions = list(dis.get_instructions(code))
    place = 0
    while place < len(instructions):
        instruction, path = instructions[place], []
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_DEREF"):
            following = (instructions[each] for each in range(place + 1, len(instructions)))
            path = [each.argval for each in itertools.takewhile(_continues_path, following)]
        yield instruction, (instruction.argval, *path)
        place += 1 + len(path)


def _continues_path(instruction: dis.Instruction) -> bool:
    """In `(a if c else b).x`, the attribute follows `b`, but a jump brings `a` to it too."""
    return instruction.opname in _ATTRIBUTE_LOADS and not instruction.is_jump_target


def _identity_test(right_side: dis.Instruction | None) -> Habits:
    if right_side is not None and right_side.opname == "LOAD_CONST":
        if right_side.argval is None:
            return Habit.NONE
        if isinstance(right_side.argval, bool):
            return Habit.NEEDS_BOOLS
    return Habit.NEEDS_NUMBERS | Habit.TESTS_IDENTITY


def _habits_of(instruction: dis.Instruction, outer_cells: frozenset[str]) -> Habits:
    name, value = instruction.opname, instruction.argval
    if instruction.opcode in _NAMING:
        is_own_cell = name in ("STORE_DEREF", "DELETE_DEREF") and value not in outer_cells
        return Habit.NONE if is_own_cell or name in _CLOSURE_MAKERS else Habit.OPAQUE
    if name == "MATCH_CLASS":  # which reads attributes by names of the class's choice
        return Habit.NEEDS_NUMBERS | Habit.TESTS_CLASSES | Habit.INSPECTS
    if name.startswith(_STORES) or (name == "BINARY_OP" and instruction.argrepr.endswith("=")):
        return Habit.STORES
    if name.startswith(_FORMATS) or (name == "LOAD_CONST" and isinstance(value, str) and "%" in value):
        return Habit.INSPECTS
    return Habit.NONE
