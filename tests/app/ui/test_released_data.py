"""A data folder that 812ad02's own code wrote opens whole."""

import os
import shutil
from pathlib import Path

import httpx2
import pytest
from PySide6.QtCore import Qt

from beholder.core.api_key import accepts
from beholder.core.guides import GuideSpec, load_guides
from beholder.core.settings import load_settings

DATA = Path(__file__).parents[2] / "released" / "812ad02" / "data"


@pytest.fixture
def upgrader(launch, home, tiny_vision, monkeypatch):
    shutil.copytree(DATA, home)
    shutil.copytree(tiny_vision, next(home.glob("models/maker-*")) / "checkpoint")
    for picture in home.glob("pictures/*"):
        os.utime(picture, ns=(0, 0))
    monkeypatch.chdir(home)  # the saved runs name their folder by a relative path
    return launch(**vars(load_settings()))


def test_settings_guides_and_the_model_are_kept(upgrader, home):
    settings = upgrader.settings
    assert (settings.detail, settings.max_tokens, settings.system_prompt) == ("low", 12, "Be brief.")
    assert [(each.name, each.kind) for each in load_guides(home)] == [("Bezahlt?", "fields")]
    assert upgrader.models.active.id == "maker/tiny-vision"


def test_the_api_key_still_works_and_is_no_longer_in_plain_text(upgrader, home):
    upgrader.window.preferences.change(api_on=True, api_port=0)
    upgrader.settle()
    with httpx2.Client(base_url=upgrader.window.api.server.url, trust_env=False) as client:
        keys = ("secret", "other", upgrader.settings.api_key)
        replies = [client.get("/v1/models", headers={"Authorization": f"Bearer {key}"}) for key in keys]
    assert [reply.status_code for reply in replies] == [200, 401, 401]
    assert "secret" not in (home / "settings.json").read_text()
    upgrader.window.preferences.change(api_key="typed anew")
    upgrader.settle()
    assert "typed anew" not in (home / "settings.json").read_text()
    assert accepts(load_settings().api_key, b"typed anew")


def test_a_conversation_opens_with_its_versions_pictures_and_draft_and_goes_on(upgrader):
    conversation = upgrader.chat.conversation
    assert (conversation.title, conversation.system_prompt) == ("Holiday in Łódź", "Be kind.")
    first, _, second, decision, third, last = conversation.path()
    assert [each.name for each in first.attachments] == ["写真.png", "two.pdf, page 2"]
    assert (second.attachments[0].region, second.guide) == ((4, 5, 30, 25), GuideSpec("choice", "cat, dog"))
    assert set(decision.facts["result"]["probabilities"]) == {"cat", "dog"}
    assert upgrader.views[-1].text.toPlainText().strip() == "A second version."
    assert upgrader.chat.draft.text == "Edited" and upgrader.chat.draft.editing == third.id
    upgrader.chat.step(last, -1)
    assert "paid" in upgrader.views[-1].text.toPlainText()
    upgrader.chat.cancel_edit()
    assert (upgrader.chat.draft.text, upgrader.chat.draft.attachments[0].page) == ("Unsent", 2)
    assert upgrader.ask("And now?").entry.facts["completion_tokens"] == 12
    upgrader.window.sidebar.search.setText("animal")
    upgrader.settle()
    assert [each.id for each in upgrader.window.sidebar.summaries] == ["holiday"]


@pytest.mark.parametrize(("newest", "kept"), [("e9381a85", "RM7.00"), ("db5fa95f", "corrected")])
def test_a_saved_run_resumes_with_its_answers(upgrader, home, newest, kept):
    (path,) = home.glob(f"batches/{newest}*")
    os.utime(path)
    upgrader.window.show_batch()
    upgrader.settle()
    page = upgrader.window.batch
    upgrader.press(page, "Resume")
    upgrader.settle()
    assert page.results.answers.index(0, 1).data(Qt.ItemDataRole.DisplayRole) == kept
    assert "3 of 3 files" in page.status.text() and len(list(home.glob("batches/*.sqlite"))) == 2
