"""A program written against a release keeps working. `record.py` says how a release is recorded."""

import json
from pathlib import Path

import pytest

from tests.released import programs, surface

RELEASED = json.loads((Path(__file__).parent / "812ad02" / "interface.json").read_bytes())


def breaks(released, now):
    """Why a call that fitted the released parameters might not fit these."""
    positional = [[each["name"] for each in both if each["kind"] != "KEYWORD_ONLY"] for both in (released, now)]
    if positional[1][: len(positional[0])] != positional[0]:
        yield f"the positional parameters were {positional[0]}"
    before, after = ({each["name"]: each for each in both} for both in (released, now))
    for name, old in before.items():
        if name not in after:
            yield f"{name} is gone"
        elif old["default"] not in (None, after[name]["default"]):
            yield f"the default of {name} has changed"
    for name in after.keys() - before.keys():
        if after[name]["default"] is None and not after[name]["kind"].startswith("VAR_"):
            yield f"{name} is new and required"


def test_every_released_name_takes_the_calls_that_it_took():
    now = surface.library()
    assert not RELEASED["library"].keys() - now.keys()
    found = {name: list(breaks(old, now[name])) for name, old in RELEASED["library"].items() if old is not None}
    assert not {name: reasons for name, reasons in found.items() if reasons}


@pytest.mark.parametrize(
    "changed", [lambda b, a=1: 0, lambda a: 0, lambda a, b=2: 0, lambda a, b=1, *, c: 0, lambda a, *, b=1: 0]
)
def test_a_broken_signature_is_noticed(changed):
    assert list(breaks(surface.parameters(lambda a, b=1: 0), surface.parameters(changed)))


def test_every_released_flag_is_there_and_no_more_are_required():
    now = surface.commands()
    for command, flags in RELEASED["commands"].items():
        assert flags.keys() <= now[command].keys(), command
        assert all(flags.get(flag) for flag, required in now[command].items() if required), command


def test_commands_and_routes_give_every_released_field(library, hub, tmp_path):
    library.use(type(library)(endpoint=hub.endpoint).install("maker/tiny-vision").id)
    now = programs.run(tmp_path)
    assert not {name: lost for name, fields in RELEASED["json"].items() if (lost := set(fields) - set(now[name]))}
