"""One callable for each name in the operator table. Their types are in the stub beside this file."""

from . import _core
from ._operator import ListOperator, Operator, ViewOperator

_operators = {
    name: ViewOperator(name) if is_view else Operator(name)
    for name, is_view in _core.operator_names().items()
}
_operators["cat"] = ListOperator("cat")
globals().update(_operators)
__all__ = list(_operators)
