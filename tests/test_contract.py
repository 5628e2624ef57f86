"""Registering an operator enrols it here."""

from tiletune.plugin.contract import OperatorContract
from tiletune.tiling.ops import built_in

_NOT_SEARCHED = {"MatMulV3": (96, 65632, 1114112)}  # a bank cannot ask for the first two, and no device timed the third

for _operator in built_in():
    _members = {"operator": _operator, "problems": 24 if _operator.author == "vendor" else 4}
    _members["keys_not_searched"] = _NOT_SEARCHED.get(_operator.name, ())
    globals()[f"Test{_operator.name}"] = type(f"Test{_operator.name}", (OperatorContract,), _members)
