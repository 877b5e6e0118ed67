"""The operator table against the schemas that the installed PyTorch reports."""

import torch

import shapejit as sj


def test_every_schema_is_one_of_atens(tally):
    unknown = []
    for name in sj._core.operator_names():
        packet = getattr(torch.ops.aten, name)
        reported = {str(getattr(packet, overload)._schema) for overload in packet.overloads()}
        ours = [f"aten::{schema}" for schema, *_ in sj._core.overloads(name)]
        unknown += [schema for schema in ours if schema not in reported]
        tally["operators"] += 1
        tally["schemas"] += len(ours)
        tally[f"match PyTorch {torch.__version__}"] += len(reported.intersection(ours))
    if torch.__version__ < "2.8":  # which brought the products that take an out_dtype
        unknown = [schema for schema in unknown if "out_dtype" not in schema]
    if torch.__version__ < "2.14":  # where a triangle's diagonal was a plain int
        unknown = [schema for schema in unknown if "SymInt diagonal" not in schema]
    assert not unknown
