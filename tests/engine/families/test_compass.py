"""A ready-made export, against Beholder's own graphs of the same weights."""

import json
import shutil

import numpy as np
import pytest

from beholder_engine import Choice, InputError, JsonSchema, Library, Message, ModelError, YesNo
from tests.engine.families.test_against_transformers import messages_of
from tests.reference.cases import SAVED
from tests.support.exported import write_export
from tests.support.talk import ask, picture, said, user

HALF_PRECISION = 0.02  # its state is rounded between calls
PROMPTS = {"format": 1, "system": "Judge.", "state": "Page: {state} th", "option": "e {question} {option}?"}


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    return write_export(tmp_path_factory.mktemp("exports") / "Compass")


@pytest.fixture
def worded(export, tmp_path):
    def worded(prompts):
        folder = shutil.copytree(export, tmp_path / "worded")
        (folder / "decision_prompts.json").write_text(json.dumps(prompts))
        return folder

    return worded


def test_it_gives_the_logits_of_the_same_weights_built_here(load, export):
    ours, theirs = load(SAVED / "lfm3_vl").context(), load(export, precision="int8").context()
    for context in (ours, theirs):
        context.load(messages_of("lfm3_vl"), "full")
    assert theirs.length == ours.length > 256
    for token in range(60, 72):
        np.testing.assert_allclose(theirs.logits(), ours.logits(), atol=HALF_PRECISION)
        ours.accept(token)
        theirs.accept(token)
    scores = [[each.logprob for each in context.score("Some more words")] for context in (ours, theirs)]
    np.testing.assert_allclose(*scores, atol=HALF_PRECISION)


def test_it_installs_by_name_and_reuses_across_turns_edits_and_restarts(load, export, hub):
    hub.repositories["maker/compass"] = export
    library = Library(endpoint=hub.endpoint)
    assert library.find("maker/compass").family == "compass"
    assert not [name for name, _ in hub.downloads if name.endswith("_data")]
    library.install("maker/compass")
    hub.repositories.clear()
    model, first = library.load("maker/compass"), [user(picture(1), "What is this?")]
    answer = ask(model.context("a"), first)
    for messages, reused in (
        ([*first, said(answer), user("More")], answer.prompt_tokens),
        ([user(picture(1), "And this?")], model.view(picture(1)).tokens),
    ):
        for context in (model.context("a"), library.load("maker/compass").context("a")):
            found = ask(context, messages, max_tokens=1)
            assert found.reused_tokens >= reused and found.tiles_encoded == 0
    ours = load(SAVED / "lfm3_vl").context()
    for each in (context, ours):
        each.load(messages)
    np.testing.assert_allclose(context.logits(), ours.logits(), atol=HALF_PRECISION)
    assert ask(context, first, JsonSchema({"type": "boolean"})).result.valid


@pytest.mark.parametrize(("guide", "options"), [(YesNo(), ["yes", "no"]), (Choice(["a", "b", "c"]), ["a", "b", "c"])])
def test_each_option_is_a_continuation_tokenised_apart_in_the_folders_words(load, worded, script, guide, options):
    model, question = load(worded(PROMPTS), precision="int8"), "Is {option} <|im_end|> so?"
    context, shown = model.context(), picture(1)
    answer = ask(context, [user(shown, "Signed in.\n\n", question)], guide, read_text=False)
    keys, computed = script.keys(context), sum(script.forwards)
    assert script.text(context) == (
        "<|im_start|>system\nJudge.<|im_end|>\n<|im_start|>user\n<|vision_start|><|vision_end|>Page: Signed in. the "
        f"{question} {options[-1]}?<|im_end|>\n<|im_start|>assistant\n<think></think>"
    )
    assert model.encode(" the")[0] not in keys and computed < len(keys) + 25 * (len(options) - 1)
    ours, margins = load(SAVED / "lfm3_vl").context(), []
    for option in options:
        ours.load([Message("system", "Judge."), user(shown, "Page: Signed in. th")])
        prefix = script.keys(ours)
        end = len(prefix) - prefix[::-1].index(model.end_token) - 1
        ours.rewind(end)
        for token in [*model.encode(f"e {question} {option}?"), *prefix[end:]]:
            ours.accept(token)
        margins.append(np.subtract(*ours.logits()[[*model.encode("Yes"), *model.encode("No")]]))
    expected = np.exp(margins) / np.exp(margins).sum()
    assert list(answer.result.probabilities.values()) == pytest.approx(expected, abs=0.005)


def test_without_its_prompts_a_decision_keeps_the_layout_in_other_words(load, export, script):
    context = load(export, precision="int8").context()
    ask(context, [user(picture(1), "Which?")], Choice(["cat", "dog"]))
    assert script.text(context).startswith("<|im_start|>system\n") and "answer: dog" in script.text(context)
    with pytest.raises(InputError, match="context holds"):
        ask(context, [user("Which?")], Choice(["cat", "dog " * 9000]))


@pytest.mark.parametrize("change", [{"format": 2}, {"sistem": ""}, {"system": 1}, {"option": "{question}"}])
def test_bad_prompts_are_refused(library, worded, change):
    with pytest.raises(InputError, match=r"decision_prompts\.json"):
        library.install(worded(PROMPTS | change))


def test_the_graphs_a_config_and_a_tokenizer_are_enough(load, export, tmp_path, script):
    left_out = shutil.ignore_patterns("*_config.json", "*.jinja")
    model = load(shutil.copytree(export, tmp_path / "bare", ignore=left_out), precision="int8")
    answer = ask(context := model.context(), [user(picture(1), "Is it?")], YesNo())
    assert answer.result.choice in ("yes", "no") and model.view(picture(1, (40, 40)), "full").size == (256, 256)
    assert script.text(context).endswith("<|im_end|>\n<|im_start|>assistant\n<think></think>")


def test_another_graph_is_refused(library, worded):
    folder = worded({})
    shutil.copy(folder / "onnx/decoder_q8f16.onnx", folder / "onnx/vision_encoder_fp16.onnx")
    with pytest.raises(ModelError, match="not an export that Beholder runs"):
        library.install(folder)


def test_on_a_mac_it_runs_on_onnx_runtime_and_says_why(mac, load, export):
    assert "ready-made" in load(export, precision="int8").backend_note
