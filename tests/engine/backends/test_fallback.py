import numpy as np
import psutil
import pytest

from beholder_engine import InputError, LoadOptions, Options, Piece
from beholder_engine.backends.choice import System, choose_backend
from beholder_engine.backends.coreml import process
from beholder_engine.backends.onnx import gpu, session
from beholder_engine.context.sampling import log_softmax
from beholder_engine.models import trial
from tests.bench.agreement import compare
from tests.reference.cases import SAVED
from tests.support.talk import ask, picture, said, user

MAC, LINUX = System("Darwin", "arm64", "15.0"), System("Linux", "x86_64", "6.1.0-generic")
OTHERS = [
    LINUX,
    System("Darwin", "arm64", "14.7"),
    System("Darwin", "x86_64", "15.1"),
    System("Windows", "ARM64", "11"),
]
QUESTION = [user(picture(1), "What?")]


def test_choice():
    assert choose_backend("auto", MAC) == choose_backend("auto", System("Darwin", "arm64", "26.1")) == "coreml"
    assert choose_backend("onnx", MAC) == choose_backend("auto", MAC, "fp32") == "onnx"
    for system in OTHERS:
        assert choose_backend("auto", system) == "onnx"
        assert choose_backend("coreml", system, to_run=False) == "coreml"
        with pytest.raises(InputError, match="Apple silicon and macOS 15"):
            choose_backend("coreml", system)


@pytest.mark.parametrize("folder", ["tiny_vision", "tiny_text"])
@pytest.mark.parametrize(("backend", "words"), [("coreml", "needs a Mac"), ("gpu", "No GPU")])
def test_impossible_backend_is_refused_for_every_model(library, request, monkeypatch, folder, backend, words):
    monkeypatch.setattr("beholder_engine.models.library.this_system", lambda: LINUX)
    monkeypatch.setattr(gpu, "_web_gpu", list)
    with pytest.raises(InputError, match=words):
        library.load(library.install(request.getfixturevalue(folder)).id, LoadOptions(backend=backend))


@pytest.mark.parametrize(
    ("fault", "words"), [("garbage", "disagree"), ("will not compile", "Error compiling"), ("", "slower")]
)
def test_failed_trial_falls_back_and_is_remembered_for_this_system_version(mac, load, monkeypatch, fault, words):
    mac.fault.write_text(fault)
    with monkeypatch.context() as patch:
        patch.setattr(trial, "LEAST_SPEED", 0 if fault else 1000)
        first = load(precision="int8")
    mac.fault.unlink()
    for model in (first, load(precision="int8")):
        assert model.backend == "onnx" and words in model.backend_note
        assert ask(model.context(), QUESTION).completion_tokens == 8
    mac.version = "15.2"
    assert load(precision="int8").backend == "coreml"


def test_a_recurrent_model_runs_on_onnx_on_a_mac_and_says_why(mac, load, library):
    model = load(SAVED / "qwen3_5", precision="int8")
    assert model.backend == "onnx" and "recurrent layers" in model.backend_note
    with pytest.raises(InputError, match="Core ML cannot run"):
        library.install(model.id, LoadOptions(backend="coreml"))


def test_losing_the_child_keeps_a_convolution_state_that_came_from_disk(mac, load):
    earlier = ask(load(SAVED / "lfm2_vl", precision="int8").context("a"), QUESTION)
    model, exact = load(SAVED / "lfm2_vl", precision="int8"), load(SAVED / "lfm2_vl").context()
    context = model.context("a")
    exact._transcript._spellings = context._transcript._spellings
    for each in (context, exact):
        each.load([*QUESTION, said(earlier), user("More")])
        each.rewind(earlier.prompt_tokens + earlier.completion_tokens)
    assert context._tape.state.length >= context.length - 1 and model.backend == "coreml"
    mac.fault.write_text("overflows")
    assert compare(*(log_softmax(each.logits()) for each in (exact, context)))[0] <= 0.01 and model.backend == "onnx"


@pytest.mark.parametrize("fault", ["killed", "hangs", "overflows"])
def test_losing_the_child_in_mid_answer_loses_nothing(mac, load, monkeypatch, fault):
    earlier = ask(load(precision="int8").context("a"), QUESTION)
    model, messages = load(precision="int8"), [*QUESTION, said(earlier), user("More")]
    context, pieces = model.context("a"), []
    assert model.backend == "coreml"
    for event in context.ask(messages, Options(max_tokens=20)):
        pieces += [event.text] if isinstance(event, Piece) else []
        if len(pieces) == 3 and model.backend == "coreml":
            monkeypatch.setattr(process, "CALL_PATIENCE_S", 1)
            mac.fault.write_text(fault)
            for child in psutil.Process().children() if fault == "killed" else ():
                child.kill()
    assert (model.backend, event.completion_tokens, event.text) == ("onnx", 20, "".join(pieces))
    assert event.reused_tokens >= earlier.prompt_tokens and "Core ML is not used" in model.backend_note
    exact = load().context()
    exact._transcript._spellings = context._transcript._spellings
    exact.load(messages)
    for token in context._tape.keys[event.prompt_tokens :]:
        exact.accept(token)
    rows = [[log_softmax(each.logits()) for each in (exact, context)]]
    for token in range(65, 85):
        exact.accept(token)
        context.accept(token)
        rows.append([log_softmax(each.logits()) for each in (exact, context)])
    assert compare(*np.array(rows).swapaxes(0, 1))[0].mean() <= 0.01


def test_gpu_build_goes_through_the_same_trial(load, monkeypatch):
    """With the processor standing in for the GPU's provider."""
    monkeypatch.setattr(gpu, "_built_in", lambda: "CPUExecutionProvider")
    monkeypatch.setattr(session, "use_gpu", lambda options: None)
    monkeypatch.setattr(trial, "LEAST_SPEED", 0)
    model = load(precision="int8", backend="gpu")
    assert ask(model.context(), QUESTION).tiles_encoded == 5 and model.backend == "gpu"
