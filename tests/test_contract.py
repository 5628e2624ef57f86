"""Registering an operator enrols it here."""

from tiletune.plugin.contract import OperatorContract
from tiletune.tiling.ops import built_in

# One problem of these reaches a key of nearly every template, so that few problems reach them all.
_FEWER = {
    "RmsNorm": 12,
    "AddRmsNorm": 20,
    "InplaceAddRmsNorm": 8,
    "SwiGlu": 24,
    "MatMulV3": 10,
    "Transpose": 70,
    "Pow": 80,
}
_NOT_SEARCHED = {"MatMulV3": (96, 65632, 1114112)}  # a bank cannot ask for the first two, and no device timed the third

for _operator in built_in():
    _keys = sum(len(template.keys) for template in _operator.templates)
    _usual = 12 + 14 * _keys if _operator.vendor else 4
    _members = {"operator": _operator, "problems": _FEWER.get(_operator.name, _usual)}
    _members["keys_not_searched"] = _NOT_SEARCHED.get(_operator.name, ())
    globals()[f"Test{_operator.name}"] = type(f"Test{_operator.name}", (OperatorContract,), _members)
