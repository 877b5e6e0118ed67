"""The ways to spell a dtype."""

from ._core import DTYPES_BY_LONG_NAME, DType, Error

_BY_NAME = {**DType.__members__, **DTYPES_BY_LONG_NAME}


def is_dtype(value: object) -> bool:
    """Whether it is ours, NumPy's or PyTorch's, supported or not."""
    if isinstance(value, type):
        return value in (bool, int, float) or _inherits(value, "numpy", "generic")
    return (
        isinstance(value, DType)
        or _inherits(type(value), "numpy", "dtype")
        or _inherits(type(value), "torch", "dtype")
    )


def has_own_dtype(number: object) -> bool:
    """As a NumPy scalar does. It can count in promotion, which a constant in the code has no way to say."""
    return type(number) not in (bool, int, float)


def as_dtype(value: object) -> DType:
    """Takes what `is_dtype` does, and names such as "f32" and "float32"."""
    if isinstance(value, DType):
        return value
    if isinstance(value, type):
        name = {int: "i64", float: "f64"}.get(value, value.__name__.rstrip("_").replace("longlong", "int64"))
    else:
        name = str(value).strip().lower().removeprefix("torch.")
    if name not in _BY_NAME:
        raise Error(f"{value!r} is not a supported dtype; those are {', '.join(DType.__members__)}")
    return _BY_NAME[name]


def _inherits(cls: type, module: str, name: str) -> bool:
    return any((base.__module__, base.__name__) == (module, name) for base in cls.__mro__)
