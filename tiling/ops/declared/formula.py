"""What a declared kernel computes, as a list of vector instructions with named operands."""

import ast
from collections.abc import Sequence
from typing import NamedTuple

from ...errors import ProblemError, raised_as


class Instruction(NamedTuple):
    work: str  # the timing constant that prices it
    wide: bool = False  # runs at the speed of 32-bit lanes, whatever the dtype
    operands: int = 1


INSTRUCTIONS = {
    **dict.fromkeys(("copy", "duplicate", "abs", "neg", "not", "relu"), Instruction("copy")),
    **dict.fromkeys(("adds", "muls", "maxs", "mins", "shift"), Instruction("scalar")),
    **dict.fromkeys(("add", "sub", "max", "min", "and", "or"), Instruction("add", operands=2)),
    "mul": Instruction("mul", operands=2),
    **dict.fromkeys(("compare", "select"), Instruction("compare", operands=2)),
    "cast": Instruction("cast", wide=True),
    **dict.fromkeys(("exp", "ln", "sqrt", "rsqrt"), Instruction("exp", wide=True)),
    "div": Instruction("div", wide=True, operands=2),
    "reciprocal": Instruction("div", wide=True),
    "power": Instruction("power", wide=True, operands=2),
    **{name: Instruction(name, wide=True) for name in ("sigmoid", "gelu", "mish", "floor", "cos")},
}
REDUCTIONS = ("row_sum", "row_mean", "row_max", "row_min")
WITH_A_NUMBER = {"add": "adds", "sub": "adds", "mul": "muls", "max": "maxs", "min": "mins"}
_SIGNS: dict[type[ast.AST], str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "div",
    ast.Pow: "power",
    ast.BitAnd: "and",
    ast.BitOr: "or",
    ast.LShift: "shift",
    ast.RShift: "shift",
    ast.USub: "neg",
    ast.Invert: "not",
}
_MOST_STEPS, _MOST_CHARACTERS = 40, 500


class Step(NamedTuple):
    """Each result has a name of its own."""

    result: str
    instruction: str
    operands: tuple[str, ...]


class Formula(NamedTuple):
    steps: tuple[Step, ...]
    outputs: dict[str, str]  # the value that each output takes

    @property
    def reduces(self) -> bool:
        return any(step.instruction in REDUCTIONS for step in self.steps)


def chain(instructions: Sequence[str], inputs: Sequence[str], outputs: Sequence[str]) -> Formula:
    """Bare instructions, each feeding the next.

    The last ones that take two operands read the further inputs, and any earlier one reads the first input again.
    """
    readers = [place for place, name in enumerate(instructions) if INSTRUCTIONS[name].operands == 2]
    unread, steps, running = list(inputs[1:]), list[Step](), inputs[0]
    first = inputs[0]
    for place, name in enumerate(instructions):
        later = sum(reader > place for reader in readers)
        others = unread[: max(0, len(unread) - later)] if place in readers or (not readers and place == 0) else []
        unread = unread[len(others) :]
        if place in readers and not others:
            others = [first]
        steps.append(Step(f"#{place}", name, (running, *others)))
        first, running = steps[0].result if instructions[0] == "cast" else first, steps[-1].result
    return Formula(tuple(steps), dict.fromkeys(outputs, running))


def parse(lines: Sequence[str], inputs: Sequence[str], outputs: Sequence[str]) -> Formula:
    """Lines such as `y = x * sigmoid(x)`. They are parsed, and never run."""
    reader = _Reader(inputs)
    for number, line in enumerate(lines, 1):
        with raised_as(ProblemError, f"step {number}"):
            reader.assign(line)
    if unset := [name for name in outputs if name not in reader.assigned]:
        raise ProblemError(f"no step assigns the output {unset[0]}")
    formula = Formula(tuple(reader.steps), {name: reader.values[name] for name in outputs})
    used = {*formula.outputs.values(), *(operand for step in formula.steps for operand in step.operands)}
    if idle := [name for name, value in reader.values.items() if value not in used]:
        raise ProblemError(f"{idle[0]} plays no part in any output")
    if idle := [name for name in inputs if name not in used]:
        raise ProblemError(f"no step reads the input {idle[0]}")
    return formula


class _Reader:
    def __init__(self, inputs: Sequence[str]) -> None:
        self.values, self.assigned, self.steps = {name: name for name in inputs}, set[str](), list[Step]()

    def assign(self, line: str) -> None:
        if len(line) > _MOST_CHARACTERS:
            raise ProblemError(f"a step has at most {_MOST_CHARACTERS} characters; split it")
        try:
            statements = ast.parse(line.strip()).body
        except (SyntaxError, ValueError):
            statements = []
        match statements:
            case [ast.Assign([ast.Name(name)], expression)]:
                if (value := self._value(expression)) is None:
                    raise ProblemError(f"{name} is a constant; write the number where it is used")
                self.values[name] = value
                self.assigned.add(name)
            case _:
                raise ProblemError(f"{line!r} is not an assignment such as y = x * sigmoid(x)")

    def _value(self, node: ast.expr) -> str | None:
        """The name of its value, or None for a number."""
        match node:
            case ast.Constant(int() | float()):
                return None
            case ast.Name(name):
                if name not in self.values:
                    raise ProblemError(f"{name} is neither an input nor an earlier result; write scalars as numbers")
                return self.values[name]
            case ast.BinOp(base, ast.Pow(), ast.Constant(2)):
                return self._emit("mul", [self._value(base)] * 2)
            case ast.BinOp(left, ast.Div(), right):
                operands = [self._value(left), self._value(right)]
                return self._emit("muls" if operands[1] is None else "div", operands)
            case ast.BinOp(left, sign, right) if type(sign) in _SIGNS:
                return self._emit(_SIGNS[type(sign)], [self._value(left), self._value(right)])
            case ast.UnaryOp(sign, operand) if type(sign) in _SIGNS:
                return self._emit(_SIGNS[type(sign)], [self._value(operand)])
            case ast.Compare(left, [_], [right]):
                return self._emit("compare", [self._value(left), self._value(right)])
            case ast.Call(ast.Name(name), arguments, []):
                if name not in (*INSTRUCTIONS, *REDUCTIONS):
                    raise ProblemError(f"unknown function {name!r}; known: {', '.join((*INSTRUCTIONS, *REDUCTIONS))}")
                if not 1 <= len(arguments) <= (1 if name in REDUCTIONS else 3):
                    raise ProblemError(f"{name} cannot take {len(arguments)} arguments")
                return self._emit(name, [self._value(argument) for argument in arguments])
        raise ProblemError(f"{ast.unparse(node)!r} is not made of names, numbers, arithmetic and functions")

    def _emit(self, instruction: str, operands: list[str | None]) -> str | None:
        named = tuple(operand for operand in operands if operand is not None)
        if not named:
            return None
        if len(self.steps) == _MOST_STEPS:
            raise ProblemError(f"the steps come to more than {_MOST_STEPS} instructions")
        instruction = WITH_A_NUMBER.get(instruction, instruction) if len(named) == 1 else instruction
        self.steps.append(Step(f"#{len(self.steps)}", instruction, named))
        return self.steps[-1].result
