"""Plans: recipes in a form that can be varied. One is made by restating a winner's knobs relative to its shape."""

import math
import random
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from ...tiling.splits import cdiv, down, up
from ..families.family import Family, Values
from ..families.formula import Formula, combine, evaluate
from ..families.rule import Recipe
from .structures import Domain, Structure, products


class Term(NamedTuple):
    """How one knob follows the shape.

    choice: it is `size`.
    fixed:  it is `most`.
    cut:    it cuts `size` evenly, into the fewest pieces of up to `most` whose number is a multiple of `parts`, and is
            at least `least`. With `per`, a variable or another knob's pieces, `parts` counts over both.
    slope:  it is `least` and one more for every `parts` of `size`, up to `most`.
    """

    style: Literal["choice", "fixed", "cut", "slope"]
    size: Formula = 1
    most: int = 1
    least: int = 1
    parts: int = 1
    align: int = 1
    per: "Formula | Domain | None" = None


class Plan(NamedTuple):
    structure: Structure
    terms: tuple[Term, ...]


@lru_cache(maxsize=2**14)
def recipe_of(plan: Plan) -> Recipe:
    outline, domains = plan.structure
    terms = dict(zip(domains, plan.terms))

    def formula(domain: Domain, follow: bool = True) -> Formula:
        per = terms[domain].per
        if isinstance(per, Domain):  # two knobs cannot each follow the other
            assert per.extent is not None
            free = follow and not isinstance(terms[per].per, Domain)
            per = combine("cdiv", per.extent, formula(per, False)) if free else None
        return _formula(domain, terms[domain], per)

    return Recipe(outline.template, (*outline.fixed, *((domain.name, formula(domain)) for domain in domains)))


def _formula(domain: Domain, term: Term, per: Formula | None) -> Formula:
    if term.style == "choice":
        return term.size
    align = term.align if term.align <= term.most else domain.step
    value: Formula = term.most
    if term.style == "cut":
        parts = term.parts if per is None else combine("max", 1, combine("/", term.parts, per))
        pieces = combine("up", combine("cdiv", term.size, down(term.most, align) or term.most), parts)
        value = combine("up", combine("cdiv", term.size, pieces), align)
        value = combine("max", min(term.least, term.most), value) if term.least > align else value
    elif term.style == "slope" and term.least < term.most:
        rising = combine("+", term.least, combine("/", term.size, term.parts))
        value = combine("min", term.most, combine("up", rising, align))
    for ceiling in domain.ceilings:
        value = combine("min", ceiling, value)
    return value


class Breeder:
    """Makes plans at random."""

    def __init__(self, family: Family, rng: random.Random, most_cores: int | None) -> None:
        self._rng, self._sizes, self._variables = rng, products(family), list(family.sweeps)
        self._cores = min(family.case.platform.vector_cores, most_cores or 2**31)

    def restate(self, structure: Structure, knobs: Mapping[str, int], values: Values) -> Plan:
        """A plan that gives about these knobs at this shape."""
        return Plan(structure, tuple(self._term(structure, domain, knobs, values) for domain in structure.domains))

    def vary(self, plan: Plan, values: Values) -> Plan:
        """Nudge a number or two, or restate a knob as it comes out at this shape."""
        rng, terms, (structure, _) = self._rng, list(plan.terms), plan
        changes = rng.choice((1, 1, 2, 3))
        for _ in range(changes if terms else 0):
            domain = structure.domains[place := rng.randrange(len(terms))]
            if domain.choices:
                terms[place] = Term("choice", rng.choice(domain.choices))
            elif rng.random() < 0.35:
                knobs = recipe_of(Plan(structure, tuple(terms))).knobs(values)
                terms[place] = self._term(structure, domain, knobs, values)
            else:
                terms[place] = self._nudge(domain, terms[place])
        return Plan(structure, tuple(terms))

    def _term(self, structure: Structure, domain: Domain, knobs: Mapping[str, int], values: Values) -> Term:
        rng, value = self._rng, knobs.get(domain.name, domain.most)
        if domain.choices:
            fitting = [choice for choice in domain.choices if evaluate(choice, values) == value]
            return Term("choice", rng.choice(fitting or domain.choices))
        value = self._within(domain, value)
        higher = rng.choice((domain.most, self._within(domain, value * (domain.most / value) ** rng.random())))
        align, chance = rng.choice((domain.step, domain.align)), rng.random()
        if domain.extent is not None and chance < 0.5:
            return self._cut(structure, domain, knobs, values, value, higher)._replace(align=align)
        if chance < (0.8 if domain.extent is not None else 0.65):
            at_ceiling = any(evaluate(ceiling, values) <= value for ceiling in domain.ceilings)
            spare = at_ceiling or (domain.extent is None and rng.random() < 0.5)  # more cores than work do no harm
            return Term("fixed", most=higher if spare else value)
        favoured = [domain.extent] * 2 if isinstance(domain.extent, str | tuple) else []
        size = rng.choice([*self._sizes, *favoured])
        least = max(1, int(value * rng.uniform(0.2, 0.8)))
        return Term("slope", size, higher, least, max(1, evaluate(size, values) // max(1, value - least)), align)

    def _cut(
        self, structure: Structure, domain: Domain, knobs: Mapping[str, int], values: Values, value: int, higher: int
    ) -> Term:
        assert domain.extent is not None
        rng, extent = self._rng, evaluate(domain.extent, values)
        pieces, chance = cdiv(extent, value), rng.random()
        snug = self._within(domain, value * rng.uniform(1, 1.3))
        if chance < 0.25:
            return Term("cut", domain.extent, snug)
        others = [other for other in structure.domains if other.extent is not None and other != domain]
        per = rng.choice([None, None, *others, *others, *self._others(domain.extent)])
        if isinstance(per, Domain):
            assert per.extent is not None
            times = cdiv(evaluate(per.extent, values), max(1, knobs.get(per.name, 1)))
        else:
            times = evaluate(per or 1, values)
        least = self._within(domain, value * rng.choice((0, rng.uniform(0.3, 1))))
        if pieces * times <= self._cores and chance < 0.7:  # as many pieces, whatever their size
            return Term("cut", domain.extent, higher, least, pieces * times, per=per)
        least = value if pieces * times < self._cores / 2 else least  # whole rounds of all cores
        return Term("cut", domain.extent, snug if pieces * times > self._cores else higher, least, self._cores, per=per)

    def _others(self, extent: Formula) -> Sequence[Formula]:
        """The variables that an extent does not depend on."""

        def uses(formula: Formula, name: str) -> bool:
            return any(uses(part, name) for part in formula[1:]) if isinstance(formula, tuple) else formula == name

        return [name for name in self._variables if not uses(extent, name)]

    def _nudge(self, domain: Domain, term: Term) -> Term:
        rng = self._rng
        number = "most" if term.style == "fixed" else rng.choice(("most", "least", "parts", "parts", "align"))
        if number == "align":
            return term._replace(align=rng.choice((domain.step, domain.align, 2 * domain.align)))
        old, step = getattr(term, number), 1 if number == "parts" else domain.step
        new = round(old * math.exp(rng.gauss(0, rng.choice((0.05, 0.2, 0.6)))))
        new = old + rng.choice((-step, step)) if abs(new - old) < step else new
        if number == "parts":
            return term._replace(parts=max(1, new))
        new = self._within(domain, up(new, domain.align) if rng.random() < 0.3 else new)
        return term._replace(most=new) if number == "most" else term._replace(least=new)

    @staticmethod
    def _within(domain: Domain, value: float) -> int:
        return int(min(domain.most, domain.least + up(max(0, int(value) - domain.least), domain.step)))
