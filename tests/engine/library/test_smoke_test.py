import json

import pytest

from beholder_engine import InputError, Library
from beholder_engine.library.smoke_test import smoke_test

pytestmark = pytest.mark.checked


def test_a_model_that_fails_is_flagged_and_not_active_until_chosen(library, tiny_vision):
    info = library.install(tiny_vision)
    assert info.installed and "the colour of a red circle" in info.flaw
    assert Library().find(info.id).flaw == info.flaw and library.active() is None
    with pytest.raises(InputError, match="failed its check"):
        library.load()
    library.use(info.id)
    assert library.active() == info


def test_a_model_that_always_says_red_fails(model, script):
    red = model.encode("red")

    def says_red(state, logits):
        said = state.keys[-2:]
        logits[red[2] if said == red[:2] else red[1] if said[1] == red[0] else red[0]] = 1e4
        return logits

    script.steer = says_red
    assert "blue circle, it answered 'redred" in smoke_test(model)


def test_a_record_from_before_the_check_opens_as_sound(library, tiny_vision, home):
    library.install(tiny_vision)
    (path,) = home.rglob("model.json")
    record = json.loads(path.read_bytes())
    del record["flaw"], record["capabilities"]["thinking"]
    path.write_text(json.dumps(record))
    assert library.active().name == tiny_vision.name


@pytest.mark.parametrize(
    "name", ["smolvlm-256m", "smollm2-135m", pytest.param("smolvlm2-500m", marks=pytest.mark.large)]
)
def test_real_models_pass(name, real_models):
    assert smoke_test(Library(real_models(name)).load(name)) == ""
