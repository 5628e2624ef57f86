import inspect
import subprocess
import sys
from pathlib import Path

import pytest

import tiletune
from tiletune.autotune.cli.app import application
from tiletune.autotune.cli.options import assignments
from tiletune.autotune.options import option_fields

POW = {"op": "Pow", "shapes": [[300000], []], "dtype": "float32", "platform": "Ascend950PR_9599"}
# These say what the problems are. From Python a problem says so itself, or `declare` and `with_bank` do.
PROBLEM_FLAGS = {"files", "op", "shape", "dtype", "attr", "platform", "context", "kernel", "bank"}
COMMANDS = application().commands
NO_KEYWORD = {"tune": {"html", "csv"}, "platforms": {"names"}}  # reports are `compare`'s; names are positional
PLURALS = {"knob": "knobs", "variant": "variants"}


@pytest.mark.parametrize("name", sorted(COMMANDS.keys() - {"db"}))
def test_every_flag_is_a_keyword_argument_with_the_same_default(name):
    keywords = inspect.signature(getattr(tiletune, name)).parameters
    command = COMMANDS[name]
    defaults = command.make_context(name, [], resilient_parsing=True).params
    for flag in command.params:
        if flag.name not in {"json", *PROBLEM_FLAGS, *NO_KEYWORD.get(name, ())}:
            default = keywords[PLURALS.get(flag.name, flag.name)].default
            assert (
                default is inspect.Parameter.empty
                if flag.required
                else (defaults[flag.name] or None) == (default or None)
            )


def test_help_describes_every_option():
    assert all(f"{option.name}: " in tiletune.tune.__doc__ for option in option_fields())


def test_the_flags_of_a_device_are_keyword_arguments_too():
    assert tiletune.tune(POW, repeats=3, measure_timeout=9, trials=2).evidence == "simulated"
    with pytest.raises(TypeError, match=r"'repeat'.*repeats"):
        tiletune.tune(POW, repeat=3)


@pytest.mark.parametrize(
    "wrong",
    [{"trials": "5"}, {"seed": -1}, {"max_cores": 0}, {"pins": {"tile": 1.5}}, {"sampler": object()}, {"jobs": 0}],
)
def test_a_wrong_value_is_refused_by_name(wrong):
    with pytest.raises(tiletune.InputError, match=next(iter(wrong)).replace("_", "-")):
        tiletune.tune(POW, **wrong)


def test_a_mistyped_command_gets_a_hint(cli):
    done = cli("lokup")
    assert (done.status, "Did you mean 'lookup'" in done.err) == (2, True)


def test_knobs_are_read_as_people_type_them():
    assert assignments("--pin", ["cores=8, tile = 64", "depth=2 cores=8"]) == {"cores": 8, "tile": 64, "depth": 2}
    with pytest.raises(tiletune.InputError, match="two values"):
        assignments("--pin", ["cores=8", "cores=9"])


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_under_the_output_is_one_line():
    with Path("/dev/full").open("w") as full:
        words = [sys.executable, "-m", "tiletune", "platforms", "--json"]
        done = subprocess.run(words, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (2, "error: cannot write the output: No space left on device\n")
