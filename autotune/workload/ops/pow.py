"""Pow in a test list, where the range of the second input may fix the exponent."""

import math

from .call import Call


def adapt(call: Call) -> Call:
    if len(call.shapes) != 2 or len(call.ranges) != 2 or math.prod(call.shapes[1]) != 1:
        return call
    bounds = call.ranges[1]
    if not (isinstance(bounds, list | tuple) and bounds and type(bounds[0]) in (int, float)):
        return call
    fixed = all(bound == bounds[0] for bound in bounds) and abs(bounds[0]) < math.inf
    return call._replace(attrs={"exponent": bounds[0]} | call.attrs) if fixed else call
