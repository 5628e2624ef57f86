"""Registering an operator enrols it here."""

from tiletune.plugin.contract import OperatorContract
from tiletune.tiling.ops import built_in

for _operator in built_in():
    _keys = sum(len(template.keys) for template in _operator.templates)
    _members = {"operator": _operator, "problems": 12 + 14 * _keys if _operator.vendor else 4}
    globals()[f"Test{_operator.name}"] = type(f"Test{_operator.name}", (OperatorContract,), _members)
