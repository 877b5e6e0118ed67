"""One callable for each name in the operator table. Their types are in the stub beside this file."""

from . import _core
from ._einsum import Einsum, Tensordot
from ._operator import Arange, IndexOperator, ListOperator, Operator, SourceOperator, ViewOperator


def _class_for(name: str, is_view: bool) -> type[Operator]:
    if is_view:
        return ViewOperator
    if name in ("einsum", "tensordot"):
        return Einsum if name == "einsum" else Tensordot
    parameters = _core.merged_parameters(name)
    if not any(each.is_tensor for each in parameters):
        return Arange if name == "arange" else SourceOperator
    if any(each.is_indices for each in parameters):
        return IndexOperator
    return ListOperator if parameters[0].is_list else Operator


_operators = {name: _class_for(name, is_view)(name) for name, is_view in _core.operator_names().items()}
globals().update(_operators)
__all__ = list(_operators)
