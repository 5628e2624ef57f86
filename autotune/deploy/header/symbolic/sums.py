"""Integer expressions in a normal form, with the bounds that are known for them on one path through a function.

An expression is a constant plus multiples of atoms. An atom is a variable or a non-linear operation, and is known by
its number. Equal expressions are thus mostly equal tuples, which settles many of a kernel's limits without any code.
"""

import math
import operator
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias

Terms: TypeAlias = tuple[tuple[int, int], ...]  # atoms in ascending order, each with its factor
Bounds: TypeAlias = tuple[int, int]

MEANINGS: dict[str, Callable[..., Any]] = {
    "*": operator.mul,
    "/": operator.floordiv,
    "%": operator.mod,
    "&": operator.and_,
    "min": min,
    "max": max,
    "<=0": lambda a: a <= 0,
    "==0": lambda a: a == 0,
    "?": lambda condition, a, b: a if condition else b,
}


class Sum(NamedTuple):
    constant: int
    terms: Terms = ()

    def plus(self, other: "Sum", times: int = 1) -> "Sum":
        factors = dict(self.terms)
        for atom, factor in other.terms:
            factors[atom] = factors.get(atom, 0) + times * factor
        terms = tuple(sorted(term for term in factors.items() if term[1]))
        return Sum(self.constant + times * other.constant, terms)

    def minus(self, other: "Sum") -> "Sum":
        return self.plus(other, -1)

    def times(self, factor: int) -> "Sum":
        return ZERO.plus(self, factor)

    def factored(self) -> tuple[int, Terms]:
        """What the terms have in common, and the rest of them, whose first factor is positive."""
        common = math.gcd(*(factor for _, factor in self.terms)) * (1 if self.terms[0][1] > 0 else -1)
        return common, tuple((atom, factor // common) for atom, factor in self.terms)


ZERO, ONE = Sum(0), Sum(1)


class Atom(NamedTuple):
    operation: str  # one of MEANINGS, "variable", or "test" for a comparison of floats
    operands: tuple[Any, ...]


def _hull(numbers: Iterable[int]) -> Bounds:
    numbers = list(numbers)
    return min(numbers), max(numbers)


class Algebra:
    """Truth values are the numbers 0 and 1. A divisor must have been assumed to differ from zero."""

    def __init__(self) -> None:
        self.atoms: list[Atom] = []
        self._numbers: dict[Atom, int] = {}
        self._known: dict[Terms, Bounds] = {}

    def atom(self, operation: str, operands: tuple[Any, ...], low: int, high: int) -> Sum:
        atom = Atom(operation, operands)
        if atom not in self._numbers:
            self._numbers[atom] = len(self.atoms)
            self.atoms.append(atom)
        return self.narrow(Sum(0, ((self._numbers[atom], 1),)), low, high)

    def sole_atom(self, value: Sum) -> Atom | None:
        """The atom that the value is, with nothing added."""
        alone = not value.constant and len(value.terms) == 1 and value.terms[0][1] == 1
        return self.atoms[value.terms[0][0]] if alone else None

    def bounds(self, value: Sum) -> Bounds:
        low = high = 0
        for atom, factor in value.terms:
            least, most = sorted(factor * end for end in self._known[((atom, 1),)])
            low, high = low + least, high + most
        if len(value.terms) > 1:
            common, terms = value.factored()
            if terms in self._known:
                least, most = sorted(common * end for end in self._known[terms])
                low, high = max(low, least), min(high, most)
        return value.constant + low, value.constant + high

    def narrow(self, value: Sum, low: int, high: int) -> Sum:
        """Take note that the value lies in these bounds. Returns it, as a constant if they leave it no choice."""
        if value.terms:
            common, terms = value.factored()
            first, last = (low, high) if common > 0 else (high, low)
            least, most = -((value.constant - first) // common), (last - value.constant) // common
            old = self._known.get(terms, (least, most))
            self._known[terms] = max(least, old[0]), min(most, old[1])
        return self.settled(value)

    def settled(self, value: Sum) -> Sum:
        low, high = self.bounds(value)
        return Sum(low) if low == high else value

    def add(self, a: Sum, b: Sum, sign: int = 1) -> Sum:
        (a_low, a_high), (b_low, b_high) = self.bounds(a), self.bounds(b.times(sign))
        return self.narrow(a.plus(b, sign), a_low + b_low, a_high + b_high)

    def multiply(self, a: Sum, b: Sum) -> Sum:
        a, b = self.settled(a), self.settled(b)
        if not a.terms or not b.terms:
            return b.times(a.constant) if not a.terms else a.times(b.constant)
        low, high = _hull(x * y for x in self.bounds(a) for y in self.bounds(b))
        for quotient, divisor in ((a, b), (b, a)):
            # (x // d + c) * d is x - x % d + c * d. In this form, the last piece of a cut is seen to be 1 to d.
            atom = self.sole_atom(Sum(0, quotient.terms))
            if atom and atom.operation == "/" and atom.operands[1] == divisor:
                whole = atom.operands[0].minus(self.remainder(*atom.operands))
                return self.narrow(whole.plus(divisor, quotient.constant), low, high)
        scale, operands = 1, []
        for value in (a, b):  # constant factors go outside, where a later division can see them
            common = math.gcd(value.constant, value.factored()[0])
            operands.append(_divided(value, common))
            scale *= common
        return self.atom("*", tuple(sorted(operands)), -(-low // scale), high // scale).times(scale)

    def _split(self, a: Sum, b: Sum) -> tuple[Sum, Sum]:
        """A quotient and a rest that make `a`, as far as the terms of `a` show multiples of `b`."""
        if b.terms:
            atom, factor = b.terms[-1]
            whole = dict(a.terms).get(atom, 0) == factor and len(a.minus(b).terms) == len(a.terms) - len(b.terms)
            if whole and (not a.minus(b).terms or self.bounds(a.minus(b))[0] >= 0):
                return ONE, a.minus(b)
            return ZERO, a
        if all(factor % b.constant == 0 for _, factor in a.terms):
            return _divided(a, b.constant), Sum(a.constant % b.constant)
        return ZERO, a

    def divide(self, a: Sum, b: Sum) -> Sum:
        """Rounds down, as Python does."""
        quotient, rest = self._split(self.settled(a), b := self.settled(b))
        if not rest.terms and not b.terms:
            return quotient
        low, high = self.bounds(b)
        divisors = [end for end in (low, -1, 1, high) if end and low <= end <= high] or [1]
        least, most = _hull(x // y for x in self.bounds(rest) for y in divisors)
        return self.add(quotient, Sum(least) if least == most else self.atom("/", (rest, b), least, most))

    def remainder(self, a: Sum, b: Sum) -> Sum:
        """Has the divisor's sign, as in Python."""
        rest = self._split(self.settled(a), b := self.settled(b))[1]
        (least, most), (low, high) = self.bounds(rest), self.bounds(b)
        if rest == ZERO or (not rest.terms and not b.terms) or (least >= 0 and most < low):
            return rest
        top = min(most, high - 1) if least >= 0 else high - 1
        result = self.atom("%", (rest, b), min(0, low + 1), max(0, top))
        if low > 0:
            self.narrow(b.minus(result), 1, high)
        return result

    def smaller(self, a: Sum, b: Sum, sign: int = 1) -> Sum:
        """The minimum, or with a sign of -1 the maximum."""
        least, most = self.bounds(a.minus(b).times(sign))
        (a_low, a_high), (b_low, b_high) = self.bounds(a), self.bounds(b)
        a_first, b_first = (a_high <= b_low, b_high <= a_low)[::sign]
        if most <= 0 or a_first or least >= 0 or b_first:
            return a if most <= 0 or a_first else b
        pick = min if sign > 0 else max
        result = self.atom(pick.__name__, tuple(sorted((a, b))), pick(a_low, b_low), pick(a_high, b_high))
        for operand in (a, b):
            gap = operand.minus(result).times(sign)
            self.narrow(gap, 0, self.bounds(gap)[1])
        return result

    def at_most_zero(self, a: Sum) -> Sum:
        low, high = self.bounds(a)
        if high <= 0 or low > 0:
            return Sum(int(high <= 0))
        common, terms = a.factored()
        if common < 0:
            return ONE.minus(self.at_most_zero(ONE.minus(a)))
        if self.bounds(Sum(0, terms)) == (0, 1):
            return ONE.minus(Sum(0, terms))
        return self.atom("<=0", (Sum(-(-a.constant // common), terms),), 0, 1)

    def is_zero(self, a: Sum) -> Sum:
        low, high = self.bounds(a)
        if low >= 0 or high <= 0:
            return self.at_most_zero(a if low >= 0 else a.times(-1))
        common = a.factored()[0]
        return ZERO if a.constant % common else self.atom("==0", (_divided(a, common),), 0, 1)

    def truth(self, a: Sum) -> Sum:
        return self.settled(a) if self.is_truth(a) else ONE.minus(self.is_zero(a))

    def is_truth(self, a: Sum) -> bool:
        low, high = self.bounds(a)
        return low >= 0 and high <= 1

    def both(self, a: Sum, b: Sum) -> Sum:
        """Python's `&`, on numbers too."""
        a, b = self.settled(a), self.settled(b)
        if not a.terms and not b.terms:
            return Sum(a.constant & b.constant)
        if a == b or ZERO in (a, b):
            return a if a == b else ZERO
        if self.is_truth(a) and self.is_truth(b) and ONE in (a, b):
            return b if a == ONE else a
        (a_low, a_high), (b_low, b_high) = self.bounds(a), self.bounds(b)
        low = 0 if max(a_low, b_low) >= 0 else -(1 << min(a_low, b_low).bit_length())
        return self.atom("&", tuple(sorted((a, b))), low, max(a_high, b_high, 0))

    def either(self, a: Sum, b: Sum) -> Sum:
        """Python's `|`, on numbers too."""
        ones = ONE if self.is_truth(a) and self.is_truth(b) else Sum(-1)
        return ones.minus(self.both(ones.minus(a), ones.minus(b)))

    def select(self, condition: Sum, a: Sum, b: Sum) -> Sum:
        condition = self.truth(condition)
        if not condition.terms or a == b:
            return a if condition.constant or a == b else b
        return self.atom("?", (condition, a, b), *_hull((*self.bounds(a), *self.bounds(b))))

    def assume(self, condition: Sum) -> None:
        """Narrow the bounds to the case in which this truth value is 1."""
        for value, outcome in ((condition, 1), (ONE.minus(condition), 0)):
            atom = self.sole_atom(value)
            if atom and atom.operation == "<=0":
                low, high = self.bounds(atom.operands[0])
                self.narrow(atom.operands[0], *((low, 0) if outcome else (1, high)))
            elif atom and atom.operation == "==0" and outcome:
                self.narrow(atom.operands[0], 0, 0)
            elif atom and atom.operation == "&" and outcome and all(map(self.is_truth, atom.operands)):
                for operand in atom.operands:
                    self.assume(operand)
        self.narrow(condition, 1, 1)

    def conjuncts(self, condition: Sum) -> list[Sum]:
        """The truth values that must all be 1 for this one to be."""
        atom = self.sole_atom(condition)
        if atom and atom.operation == "&" and all(map(self.is_truth, atom.operands)):
            return [part for operand in atom.operands for part in self.conjuncts(operand)]
        return [condition]

    def evaluate(self, value: Sum, variables: Mapping[str, int], known: dict[int, int]) -> int:
        """The value for these variables. `known` remembers the atoms from call to call."""
        for atom, _ in value.terms:
            if atom not in known:
                operation, operands = self.atoms[atom]
                if operation == "variable":
                    known[atom] = variables[operands[0]]
                elif operation == "test":
                    known[atom] = int(operands[0].evaluate(lambda each: self.evaluate(each, variables, known)))
                else:
                    values = [self.evaluate(each, variables, known) for each in operands]
                    known[atom] = int(MEANINGS[operation](*values))
        return value.constant + sum(known[atom] * factor for atom, factor in value.terms)


def _divided(value: Sum, divisor: int) -> Sum:
    """The terms must be multiples of the divisor. The constant is rounded down."""
    return Sum(value.constant // divisor, tuple((atom, factor // divisor) for atom, factor in value.terms))
