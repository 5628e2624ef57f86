"""Write a distilled rule as C++, by tracing the Python that `lookup` runs for it.

A rule becomes three kinds of function. `Match` tests that a call is of the family, `Choose` walks the tree and works
out the knobs, and a `Tile` for each template derives the tiling data and tests the kernel's limits.
"""

import itertools
import random
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

from ....kernels.lang.limits import limits
from ....tiling.case import Case
from ....tiling.operator import Launch
from ....tiling.space import Knobs
from ....tiling.splits import Ints
from ....tiling.struct import Field
from ...distil.shapes import typical
from ...families.family import Values
from ...families.rule import CANNOT_RUN, Recipe, Rule, choose, guarded_launch, guarded_tiling, leaves
from ...records.alike import variant
from .arrays import Arrays, braced, literal
from .symbolic.explore import ConcreteRun, Run, sample, trace
from .symbolic.sums import Bounds
from .symbolic.symbols import PLACEHOLDER, Untraceable
from .symbolic.writer import FAIL, MOST

_SAMPLES = 24  # shapes on which the symbols' results are compared with those of ints


@dataclass
class _Tile:
    """The leaves that share a template and its structural knobs."""

    name: str
    template: str
    fixed: dict[str, int]
    free: tuple[str, ...]  # the other knobs
    bounds: dict[str, Bounds] = field(default_factory=dict)  # by C++ name: the variables, then the free knobs


class RuleCode:
    def __init__(self, rule: Rule, name: str, statement: str, arrays: Arrays) -> None:
        self.rule, self.family, self.name, self.statement, self.arrays = rule, rule.family, name, statement, arrays
        self.variables = {variable: f"n{number}" for number, variable in enumerate(self.family.sweeps)}
        self.tiles: dict[object, _Tile] = {}

    def text(self) -> str:
        """A namespace whose `Match` answers calls of the family. Raises `Untraceable`."""
        matching, choosing = trace(self._match, CANNOT_RUN), trace(self._choose, CANNOT_RUN)
        self._compare_with_ints()
        answer = "Answer& answer"
        call = [answer, "const Inputs& shapes", "std::string_view kind", "const Shape& sizes"]
        parts = [
            f"inline constexpr char kEvidence[] = {literal(self.statement)};",
            f"inline constexpr Scope kKept{{{self.arrays.chip(self.family.case)}, kEvidence, {{0, 0}}, {{0, 0}}}};",
            *(
                _function(tile.name, [answer, *_ints(tile.bounds)], trace(partial(self._tile, tile), CANNOT_RUN))
                for tile in self.tiles.values()
            ),
            _function("Choose", [answer, *_ints(self.variables.values())], choosing),
            _function("Match", call, matching),
        ]
        return f"namespace {self.name} {{\n\n" + "\n\n".join(parts) + f"\n\n}}  // namespace {self.name}\n"

    def _match(self, run: Run) -> None:
        values = self._values_in_shapes(run) if self.family.case.operator.host_function else self._values_in_sizes(run)
        for name, sweep in self.family.sweeps.items():
            run.require((values[name] >= sweep.low) & (values[name] <= sweep.high))
            run.require(sweep.holds(values[name]))
        form = variant(self.family.case_at(values), {}).form
        if PLACEHOLDER in form.kind:
            raise Untraceable("the kind of its form holds a size")
        wanted = braced(*map(run.spell, form.sizes))
        run.write(f"if (kind != {literal(form.kind)} || !Equal(sizes, {wanted})) {FAIL}")
        run.write(f"if (!Choose({', '.join(['answer', *map(run.spell, values.values())])})) answer = {{&kKept}};")

    def _values_in_shapes(self, run: Run) -> Values:
        ranks = list(map(len, self.family.shapes))
        run.write(f"if (!HasRanks(shapes, {braced(*ranks)})) {FAIL}")
        shapes = [
            [run.variable(f"shapes[{number}][{axis}]", (-MOST, MOST)) for axis in range(rank)]
            for number, rank in enumerate(ranks)
        ]
        holds, values = self.family.match(shapes)
        run.require(holds)
        return {name: values[name] for name in self.variables}

    def _values_in_sizes(self, run: Run) -> Values:
        """A host that asks by canonical form gives no shapes, so each variable must be a factor of one of the sizes."""
        largest, sizes = {name: sweep.high for name, sweep in self.family.sweeps.items()}, self.family.case.form.sizes
        run.write(f"if (sizes.size() != {len(sizes)}) {FAIL}")
        moved = {name: self._sizes_moved_by(name, largest) for name in largest}
        values = {}
        for name, places in moved.items():
            own = places.difference(*(others for other, others in moved.items() if other != name))
            place = min((place for place in own if sizes[place] % largest[name] == 0), default=None)
            if self.family.sweeps[name].count == 1:
                values[name] = largest[name]
            elif place is None:
                raise Untraceable(f"its canonical sizes do not show {name}; give the operator a host_function")
            else:
                values[name] = run.variable(f"sizes[{place}]", (-MOST, MOST)) // (sizes[place] // largest[name])
        return values

    def _sizes_moved_by(self, name: str, largest: Values) -> set[int]:
        sweep = self.family.sweeps[name]
        for size in (sweep.at_most(sweep.high - 1), sweep.at_most(sweep.high // 2), sweep.low):
            with suppress(*CANNOT_RUN):
                pairs = zip(self.family.case.form.sizes, self.family.case_at({**largest, name: size}).form.sizes)
                return {place for place, (before, after) in enumerate(pairs) if before != after}
        return set()

    def _choose(self, run: Run) -> None:
        sweeps = self.family.sweeps
        values = {
            name: run.variable(cpp, (sweeps[name].low, sweeps[name].high)) for name, cpp in self.variables.items()
        }
        recipe = choose(self.rule.tree, values)
        run.require(recipe is not None)
        assert recipe
        tile, given = self._tile_of(recipe), self._arguments(recipe, values)
        for name, value in given.items():
            low, high = run.bounds(value)
            old = tile.bounds.get(name, (low, high))
            tile.bounds[name] = max(-MOST, min(low, old[0])), min(MOST, max(high, old[1]))
        run.write(f"return {tile.name}({', '.join(['answer', *map(run.spell, given.values())])});")

    def _arguments(self, recipe: Recipe, values: Values) -> dict[str, Ints]:
        knobs = recipe.knobs(values)
        given = {cpp: values[name] for name, cpp in self.variables.items()}
        return given | {f"k{number}": knobs[name] for number, name in enumerate(self._tile_of(recipe).free)}

    def _tile_of(self, recipe: Recipe) -> _Tile:
        structural = self._structural_knobs[recipe.template]
        fixed = {name: each for name, each in sorted(recipe.formulas) if name in structural and isinstance(each, int)}
        free = tuple(sorted(name for name, _ in recipe.formulas if name not in fixed))
        new = _Tile(f"Tile{len(self.tiles)}", recipe.template, fixed, free)
        return self.tiles.setdefault((recipe.template, *fixed.items(), free), new)

    @cached_property
    def _structural_knobs(self) -> dict[str, set[str]]:
        """By template: those that its layouts fix, and that `tile` may therefore use as it uses any int."""
        found: dict[str, set[str]] = {recipe.template: set() for _, recipe in leaves(self.rule.tree) if recipe}
        for (case, _), name in itertools.product(self._samples, found):
            found[name].update(*(layout.fixed for layout in case.template(name).layouts(case.form, case.platform)))
        return found

    @cached_property
    def _samples(self) -> list[tuple[Case, Values]]:
        """The corners of the family, and shapes from within it."""
        rng, sweeps, found = random.Random(0), self.family.sweeps, list[tuple[Case, Values]]()
        ends = itertools.product(*((sweep.high, sweep.low) for sweep in sweeps.values()))
        drawn = typical(self.family, rng, _SAMPLES)
        for sizes in itertools.islice(itertools.chain(ends, drawn), _SAMPLES):
            with suppress(*CANNOT_RUN):
                found.append((self.family.case_at(values := dict(zip(sweeps, sizes))), values))
        return found

    def _launch(self, tile: _Tile, run: Run, guarded: bool = True) -> tuple[Case, Knobs, Launch]:
        given = [run.variable(name, bounds) for name, bounds in tile.bounds.items()]
        case = self.family.case_at(dict(zip(self.variables, given)))
        knobs = tile.fixed | dict(zip(tile.free, given[len(self.variables) :]))
        if guarded:
            as_given = Recipe(tile.template, tuple((name, name) for name in knobs))
            launch, conditions = guarded_launch(case, as_given, knobs)
            general = variant(case, {})  # the host cannot tell its calls from the family's
            for holds in conditions + (limits(general, launch) if general.form.kind != case.form.kind else []):
                run.require(holds)
        else:
            launch = case.launch(tile.template, knobs)
        launch = launch._replace(key=_pinned(launch.key, case.template(tile.template).keys))
        for member, values in _members(case, tile.template, launch):
            for value in values if member.ctype != "float32" else ():
                run.require((value >= member.bounds[0]) & (value <= min(MOST, member.bounds[1])))
        return case, knobs, launch

    def _tile(self, tile: _Tile, run: Run) -> None:
        case, knobs, launch = self._launch(tile, run)
        struct = case.template(tile.template).struct
        replaced = [key for key in self.rule.vendor_keys if key == launch.key or not self.rule.same_key]
        run.require(bool(replaced))
        named = braced(*(braced(literal(name), run.spell(value)) for name, value in sorted(knobs.items())))
        workspace = run.spell(case.operator.deployment.workspace_bytes(case.form))
        start = (
            f"Start(answer, kScope, {launch.key}u, {run.spell(launch.block_dim)}, {workspace}, {struct.size}, {named})"
        )
        stores = [_store(run, member, values) for member, values in _members(case, tile.template, launch)]
        spans = self.arrays.per_call(case, struct), self.arrays.replaced(case, replaced)
        run.write(f"static constexpr Scope kScope{braced(self.arrays.chip(case), 'kEvidence', *spans)};")
        run.write(f"std::uint8_t* const data = {start};")
        for statement in filter(None, stores):
            run.write(statement)

    def _compare_with_ints(self) -> None:
        """Code that asks for a value's type can treat a symbol otherwise than an int. That must not reach a chip.

        The limits take most of the time, so they are compared once for each `Tile` and verdict.
        """
        compared = set()
        for case, values in self._samples:
            with suppress(*CANNOT_RUN):
                if not (recipe := choose(self.rule.tree, values)):
                    continue
                tile, wanted = self._tile_of(recipe), guarded_tiling(case, recipe, values)
                guarded = (tile.name, wanted is None) not in compared
                compared.add((tile.name, wanted is None))
                if wanted or guarded:
                    traced = sample(partial(self._sampled, tile, guarded), self._arguments(recipe, values), CANNOT_RUN)
                    if traced and (not wanted or traced != (wanted.key, wanted.block_dim, case.storable(wanted))):
                        raise Untraceable(f"symbols and ints give different tilings for {case.problem.describe()}")

    def _sampled(self, tile: _Tile, guarded: bool, run: ConcreteRun) -> tuple[int, int, bytes]:
        case, _, launch = self._launch(tile, run, guarded)
        fields: dict[str, Any] = {}
        for member, values in _members(case, tile.template, launch):
            fields[member.name] = list(map(run.value, values)) if member.length else run.value(values[0])
        struct = case.template(tile.template).struct
        return launch.key, run.value(launch.block_dim), struct.pack(struct.complete(fields))


def _pinned(key: Ints, keys: Sequence[int]) -> int:
    """A key that depends on the sizes branches."""
    for known in keys:
        if key == known:
            return known
    raise LookupError(key)


def _members(case: Case, template: str, launch: Launch) -> Iterator[tuple[Field, Sequence[Ints]]]:
    """Each field of the tiling data with its values, without the per-call ones."""
    per_call = case.operator.call_fields(case.problem)
    for name, member in case.template(template).struct.fields.items():
        if name not in per_call:
            values = launch.fields[name] if member.length else [launch.fields[name]]
            if len(values) != (member.length or 1):
                raise LookupError(name)
            yield member, values


def _store(run: Run, member: Field, values: Sequence[Ints]) -> str | None:
    """The statement that fills a field in. The data starts as zeros."""
    if member.ctype == "float32":
        texts, kind, listed = list(map(run.spell_float, values)), "float", "double"
        for text in texts:
            run.write(f"if (!FitsFloat({text})) {FAIL}")
    else:
        texts, kind, listed = list(map(run.spell, values)), f"std::{member.ctype}_t", ""
        while texts and texts[-1] == "0":
            texts.pop()
    types = "" if member.ctype == "int64" else f"<{', '.join(filter(None, (kind, listed)))}>"
    return f"Put{types}(data + {member.offset}, {braced(*texts)});  // {member.name}" if texts else None


def _ints(names: Iterable[str]) -> list[str]:
    return [f"Int {name}" for name in names]


def _function(name: str, parameters: Sequence[str], body: Sequence[str]) -> str:
    return "\n".join([f"inline bool {name}({', '.join(parameters)}) {{", *(f"    {line}" for line in body), "}"])
