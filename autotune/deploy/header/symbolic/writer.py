"""Spell expressions as C++ on 64-bit integers, with the helpers of arithmetic.h.

An atom gets a statement when it is first needed. Its bounds say whether plain C++ does: a division must round down,
and a product or a sum that may overflow must return false in its place.
"""

import math
from typing import Any

from .sums import ONE, Algebra, Sum
from .symbols import FloatExpression, Untraceable

MOST = 2**63 - 1  # and the least is its negative, so that negating and dividing never overflow
FAIL = "return false;"


class Writer:
    def __init__(self, algebra: Algebra) -> None:
        self.algebra = algebra
        self.lines: list[str] = []
        self._names: dict[Any, str] = {}  # by atom, and by sum if it took statements
        self._count = 0

    def whole(self, value: Sum) -> str:
        """An expression without side effects, which needs brackets as an operand unless it is one word."""
        if value in self._names:
            return self._names[value]
        known = self.algebra.settled(value)
        parts = [(self._atom(atom), factor) for atom, factor in known.terms]
        if max(map(abs, (known.constant, *(factor for _, factor in parts)))) > MOST:
            raise Untraceable("a constant does not fit in 64 bits")
        reach = sum(abs(factor) * self._magnitude(Sum(0, ((atom, 1),))) for atom, factor in known.terms)
        if reach + abs(known.constant) > MOST:
            total = str(known.constant)
            for name, factor in parts:
                term = name if factor == 1 else self._checked("Multiply", name, str(factor))
                total = term if total == "0" else self._checked("Add", total, term)
            self._names[value] = total
            return total
        words = [(name if abs(factor) == 1 else f"{abs(factor)} * {name}", factor) for name, factor in parts]
        if known.constant or not words:
            words.append((str(abs(known.constant)), known.constant))
        words.sort(key=lambda word: word[1] < 0)
        text = "".join(f" {'-' if factor < 0 else '+'} {word}" for word, factor in words)
        return text[3:] if text[1] == "+" else f"-{text[3:]}"

    def condition(self, holds: Sum) -> str:
        """A truth value, as an expression for `if`."""
        for value, outcome in ((holds, True), (ONE.minus(holds), False)):
            atom = self.algebra.sole_atom(value)
            if atom and value.terms[0][0] not in self._names and atom.operation in ("<=0", "==0"):
                sign, opposite = ("==", "!=") if atom.operation == "==0" else ("<=", ">")
                return self._comparison(atom.operands[0], sign if outcome else opposite)
            if atom:
                return f"{self.whole(value)} {'!=' if outcome else '=='} 0"
        return f"{self.whole(holds)} != 0"

    def real(self, value: FloatExpression | Sum | float) -> str:
        if isinstance(value, Sum):
            return f"static_cast<double>({self.whole(value)})"
        if isinstance(value, float):
            if not math.isfinite(value):
                raise Untraceable(f"a field or a limit depends on the number {value}")
            return f"({value!r})"
        value.check()
        if value.operation == "?":
            condition, a, b = value.operands
            return f"({self.condition(condition)} ? {self.real(a)} : {self.real(b)})"
        a, b = map(self.real, value.operands)
        if value.operation == "/" and isinstance(value.operands[1], FloatExpression):
            self.lines.append(f"if (std::fpclassify({b}) == FP_ZERO) {FAIL}")
        return f"({a} {value.operation} {b})"

    def _magnitude(self, value: Sum) -> int:
        return min(MOST, max(map(abs, self.algebra.bounds(value))))

    def _operand(self, value: Sum) -> str:
        text = self.whole(value)
        return text if text.isalnum() else f"({text})"

    def _comparison(self, difference: Sum, sign: str) -> str:
        left = Sum(0, tuple(term for term in difference.terms if term[1] > 0))
        return f"{self.whole(left)} {sign} {self.whole(left.minus(difference))}"

    def _new_name(self) -> str:
        self._count += 1
        return f"v{self._count}"

    def _checked(self, function: str, a: str, b: str) -> str:
        name = self._new_name()
        self.lines.append(f"Int {name};")
        self.lines.append(f"if (!{function}({a}, {b}, {name})) {FAIL}")
        return name

    def _atom(self, number: int) -> str:
        if number not in self._names:
            operation, operands = self.algebra.atoms[number]
            if operation == "variable":
                name = operands[0]
            elif operation == "*" and math.prod(map(self._magnitude, operands)) >= MOST:
                name = self._checked("Multiply", *map(self.whole, operands))
            else:
                text, name = self._operation(operation, operands), self._new_name()
                self.lines.append(f"const Int {name} = {text};")
                if operation == "&" and self.algebra.bounds(Sum(0, ((number, 1),)))[0] < -MOST:
                    self.lines.append(f"if ({name} == INT64_MIN) {FAIL}")
            self._names[number] = name
        return self._names[number]

    def _operation(self, operation: str, operands: tuple[Any, ...]) -> str:
        if operation == "test":
            return self.real(operands[0])
        if operation in ("<=0", "==0"):
            return self._comparison(operands[0], operation[:2])
        if operation == "?":
            condition, a, b = operands
            return f"{self.condition(condition)} ? {self.whole(a)} : {self.whole(b)}"
        negative = any(self.algebra.bounds(operand)[0] < 0 for operand in operands)
        constant = not any(self.algebra.settled(operand).terms for operand in operands)  # as `int`s they may overflow
        if operation in ("min", "max") or (negative and operation in ("/", "%")):
            function = {"min": "Min", "max": "Max", "/": "FloorDiv", "%": "FloorMod"}[operation]
            return f"{function}({', '.join(map(self.whole, operands))})"
        a, b = map(self._operand, operands)
        return f"{f'Int{{{a}}}' if constant else a} {operation} {b}"
