"""A fused function follows each change to what its plain function reads, and is traced again only then."""

import collections
import copy
import dataclasses
import enum
import functools
import gc
import itertools
import math
import random
import sys
import types
import weakref

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from python_frames import runs_no_python

import shapejit as sj

X = np.arange(1.0, 7.0).reshape(2, 3)
SCALE = 2.0
CASES = []


def case(make):
    """`make` gives a function of an array, and a callable that changes the factor which it reads."""
    CASES.append(make)
    return make


@case
def closure():
    factor = 2.0

    def change(value):
        nonlocal factor
        factor = value

    return lambda x: x * factor, change


@case
def attribute_that_a_function_gains():
    def body(x):
        try:
            return x * body.factor
        except AttributeError:
            return x

    def change(value):
        if value != 0.5:
            body.factor = value

    return body, change


@case
def attribute_of_a_partial():
    scaled = functools.partial(sj.mul)
    return lambda x: scaled(x, scaled.factor), functools.partial(setattr, scaled, "factor")


@case
def global_variable():
    return lambda x: x * SCALE, lambda value: globals().update(SCALE=value)


@case
def global_in_a_comprehension_of_a_helper():
    def helper(x):
        return [x * SCALE for _ in range(1)][-1]

    return lambda x: helper(x) + 1, lambda value: globals().update(SCALE=value)


@case
def module_attribute():
    module = types.ModuleType("settings")
    return lambda x: x * module.factor, functools.partial(setattr, module, "factor")


@case
def nested_attribute():
    config = types.SimpleNamespace()
    return lambda x: x * config.inner.factor, lambda value: setattr(config, "inner", Plain(value))


@case
def attribute_through_a_variable():
    first, second = Plain(1.0), Plain(1.0)
    return lambda x: x * (first if SCALE else second).factor, functools.partial(setattr, first, "factor")


@case
def class_attribute_of_a_base():
    class Base:
        factor = 1.0

    instance = type("Derived", (Base,), {})()
    return lambda x: x * instance.factor, functools.partial(setattr, Base, "factor")


@case
def attribute_that_comes_to_hide_the_classes():
    instance = type("Hidden", (), {"factor": 0.5})()
    return lambda x: x * instance.factor, lambda value: value == 0.5 or setattr(instance, "factor", value)


@case
def slot_of_a_dataclass():
    config = dataclasses.make_dataclass("Config", ["factor"], slots=True)(1.0)
    return lambda x: (lambda c: x * c.factor)(config), functools.partial(setattr, config, "factor")


@case
def named_tuple():
    pair, holder = collections.namedtuple("Pair", "factor other"), Plain(None)
    return lambda x: x * holder.factor.factor, lambda value: setattr(holder, "factor", pair(value, 0))


@case
def a_property():
    instance = Plain(1.0)
    return lambda x: x * instance.doubled, functools.partial(setattr, instance, "factor")


@case
def special_method():
    instance = Plain(1.0)
    return lambda x: x * instance[0], functools.partial(setattr, instance, "factor")


@case
def bound_method():
    instance = Plain(1.0)
    return instance.scale, functools.partial(setattr, instance, "factor")


@case
def item_of_a_list_in_a_dict():
    table = {"factors": [0.0, 1.0]}
    return lambda x: x * table.get("factors")[1], functools.partial(table["factors"].__setitem__, 1)


@case
def default():
    def body(x, factor=1.0):
        return x * factor

    return body, lambda value: setattr(body, "__defaults__", (value,))


@case
def keyword_default():
    def body(x, *, factor=1.0):
        return x * factor

    return body, lambda value: body.__kwdefaults__.update(factor=value)


@case
def attribute_of_a_function():
    def body(x):
        return x * body.factor

    return body, functools.partial(setattr, body, "factor")


@case
def code_of_a_helper():
    def helper(x):
        return x

    return lambda x: helper(x), lambda value: setattr(
        helper, "__code__", eval(f"lambda x: x * {value}").__code__
    )


@case
def keyword_of_a_partial():
    body = functools.partial(lambda x, factor: x * factor, factor=1.0)
    return body, lambda value: body.keywords.update(factor=value)


@case
def another_fused_function():
    body, change = closure()
    inner = sj.fuse(body)
    return lambda x: inner(x) + sj.evaluate("x * pi", x=x, pi=math.sqrt(np.pi * np.pi)), change


def element_of_an_array():
    array = np.ones(1)
    return lambda x: x * float(array[0]), array.fill


def name_in_a_string():
    instance = Plain(1.0)
    return lambda x: x * operator_getattr(instance, "factor"), functools.partial(setattr, instance, "factor")


def computed_attribute():
    values = {}
    instance = type("Lazy", (), {"__getattr__": lambda self, name: values[name]})()
    return lambda x: x * instance.factor, functools.partial(values.__setitem__, "factor")


def formatted_object():
    instance = Plain(1.0)
    return lambda x: sj.evaluate(f"x * {instance}", x=x), functools.partial(setattr, instance, "factor")


def imported_inside():
    def body(x):
        from test_outside_state import SCALE as factor

        return x * factor

    return body, lambda value: globals().update(SCALE=value)


def ordered_dict():
    table = collections.OrderedDict()
    return lambda x: x * table["factor"], functools.partial(table.__setitem__, "factor")


OPAQUE_CASES = [element_of_an_array, name_in_a_string, computed_attribute, formatted_object]
OPAQUE_CASES += [imported_inside, ordered_dict]
operator_getattr = getattr


class Plain:
    def __init__(self, factor):
        self.factor = factor

    def __getitem__(self, index):
        return self.factor + index

    def __str__(self):
        return str(self.factor)

    @property
    def doubled(self):
        return 2 * self.factor

    def scale(self, x):
        return x * self.factor


@pytest.mark.parametrize("make", CASES + OPAQUE_CASES)
def test_a_change_is_followed(make):
    body, change = make()
    fused = sj.fuse(body)
    for value in (0.5, 0.25, 3, 0.5):
        change(value)
        for _ in range(2):
            assert_array_equal(fused(X), body(X), strict=True)
        assert runs_no_python(fused, X) == (make in CASES)


def test_a_number_that_keeps_changing_stops_compiling():
    body, change = closure()
    fused = sj.fuse(body)
    for step in range(300):
        change(step / 7)
        if step == 2:
            before = sj.statistics().cache_misses
        assert_array_equal(fused(X), X * (step / 7))
    assert sj.statistics().cache_misses == before
    for _ in range(100):
        fused(X)
    assert runs_no_python(fused, X)


def test_a_builtin_that_comes_to_be_hidden(monkeypatch):
    fused = sj.fuse(lambda x: abs(-x))
    assert_array_equal(fused(X), X)
    monkeypatch.setitem(globals(), "abs", lambda x: x)
    assert_array_equal(fused(X), -X)


def test_random_numbers_and_counters_are_drawn_once_for_each_call():
    def make():
        generator, numpy_generator, counter = random.Random(0), np.random.default_rng(0), itertools.count()
        return lambda x: x * generator.random() + numpy_generator.random() - next(counter)

    fused, plain = sj.fuse(make()), make()
    for _ in range(5):
        assert_array_equal(fused(X), plain(X))


def test_side_effects_happen_at_each_call_and_see_real_numbers():
    state, calls = {"time": 0.0}, []

    @sj.fuse
    def advance(x, dt, log):
        state["time"] += dt
        calls.append(dt)
        log.append(dt)
        return x * state["time"]

    for step in (1, 2, 3):
        log = []
        assert_array_equal(advance(X, 0.5, log), X * step / 2)
        assert log == [0.5]
    assert [type(each) for each in (state["time"], *calls)] == [float] * 4


def test_storing_a_computed_array_outside_is_refused_but_a_cycle_of_locals_is_not():
    state = Plain(None)

    def keep(x):
        state.factor = x * 2
        return x

    def recurse(x):
        doubled = x * 2
        total = lambda n: total(n - 1) + doubled if n else doubled  # noqa: E731
        return total(2) + random.random() * 0

    with pytest.raises(sj.Error, match="stores a traced value outside itself"):
        sj.fuse(keep)(X)
    assert_array_equal(sj.fuse(recurse)(X), 6 * X)


class Layer:
    shift = 10.0

    def __init__(self, factor):
        self.factor = factor
        self.own = sj.fuse(self.plain)

    def plain(self, x):
        return x * self.factor

    @sj.fuse
    def method(self, x, by=0):
        return self.plain(x) + by

    @classmethod
    @sj.fuse
    def of_class(cls, x):
        return x + cls.shift

    @sj.fuse
    @classmethod
    def of_class_inside(cls, x):
        return x + cls.shift

    @staticmethod
    @sj.fuse
    def static(x):
        return -x

    @sj.fuse
    @staticmethod
    def static_inside(x):
        return -x


def test_methods():
    a, b = Layer(2.0), Layer(3.0)
    for _ in range(2):
        assert_array_equal([a.method(X), b.method(X, by=1), Layer.method(a, X)], [2 * X, 3 * X + 1, 2 * X])
    assert runs_no_python(a.method, X)
    a.factor = 5.0
    out = np.empty_like(X)
    assert a.method(X, out=out) is out
    assert_array_equal(out, 5 * X)
    assert "f64[2, 3]" in a.method.explain(X)
    assert a.method.__name__ == "method" and len({a.method, a.method, b.method}) == 2
    assert_array_equal(sj.fuse(lambda x: a.method(x) + 1)(X), 5 * X + 1)


def test_class_methods_and_static_methods():
    derived = type("Derived", (Layer,), {"shift": 20.0})
    for owner in (Layer, derived, derived(1.0)):
        assert_array_equal([owner.of_class(X), owner.of_class_inside(X)], [X + owner.shift] * 2)
        assert_array_equal([owner.static(X), owner.static_inside(X)], [-X] * 2)


def test_a_deep_copy_reads_its_own_instance():
    original = Layer(2.0)
    original.own(X)
    twin = copy.deepcopy(original)
    twin.factor = 3.0
    assert_array_equal([original.own(X), twin.own(X), twin.method(X)], [2 * X, 3 * X, 3 * X])


def test_any_object_may_be_an_argument():
    level = enum.IntEnum("Level", {"LOW": 2, "HIGH": 3})
    fused = sj.fuse(lambda x, config: x * (config["k"] if isinstance(config, dict) else config.factor))
    table, instance = {}, Plain(0)
    for value in (2.0, 3.0, level.LOW, level.HIGH):
        table["k"] = instance.factor = value
        assert_array_equal([fused(X, table), fused(X, instance)], [X * value] * 2)


def test_an_object_that_was_read_is_not_kept_alive_nor_taken_for_its_successor():
    owner = Plain(0)
    fused = sj.fuse(lambda x, owner: x * owner.part.factor)
    for factor in range(20):
        owner.part = Plain(factor)
        assert_array_equal(fused(X, owner), X * factor)
        part = weakref.ref(owner.part)
        del owner.part
        assert part() is None


def test_neither_instances_nor_functions_nor_arrays_are_kept_alive():
    layer, x = Layer(2.0), X.copy()
    references = sys.getrefcount(x)
    layer.method(x), layer.own(x)
    assert sys.getrefcount(x) == references
    watched = [weakref.ref(layer), weakref.ref(layer.own)]
    del layer
    gc.collect()
    assert [each() for each in watched] == [None, None]
