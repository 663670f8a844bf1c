"""Questions about photos. The model is a tiny one that sees a kite wherever a picture is mostly red."""

from dataclasses import replace
from functools import partial

import pytest
from PIL import Image

from beholder_engine import Options, Piece, YesNo, picture_from_image, read_media
from beholder_engine.llm.guides.decisions import DecisionGuide
from beholder_engine.models import loader
from tests.support.drawings import disc, video
from tests.support.talk import ask, user


def field(kite=None):
    image = Image.new("RGB", (1000, 800), "green")
    if kite:
        image.paste("red", kite)
    return picture_from_image(image, "field.png")


@pytest.fixture
def sees_red(monkeypatch, understood):
    def log_odds(self, host, messages):
        yield from ()
        image = messages[-1].media[0].image()
        red = sum(count for count, colour in image.getcolors() if colour[0]) / (image.width * image.height)
        return [60 * red - 1.3]

    monkeypatch.setattr(DecisionGuide, "log_odds", log_odds)
    monkeypatch.setattr("beholder_engine.tasks.steps.closer.any_log_odds", partial(log_odds, None))
    understood |= {"photo_job": "thing", "subject": "the kite"}


@pytest.mark.small
@pytest.mark.parametrize("job", ["thing", "explain", "count", "yes-no"])
def test_a_question_about_what_is_not_there_is_declined_after_a_closer_look(model, sees_red, understood, job):
    understood["photo_job"] = job
    answer = ask(model.context(), [user(field(), "Farbe des kite?")])
    assert answer.text == "No, " * (job == "yes-no") + "I cannot see any kite in this picture." and not answer.answered
    assert answer.looked_closer and not answer.sources


def test_a_strong_model_is_never_overruled_and_gets_more_tiles(model, script, sees_red):
    script.reply("There is no kite.")
    answer = ask(model.context(), [user(field(), "Kite colour?")], max_tokens=30)
    assert answer.text == "There is no kite." and answer.looked_closer
    assert sum(key < 0 for key in script.state.keys) == model.view(field(), "medium").tokens


@pytest.mark.small
@pytest.mark.parametrize("guide", [None, YesNo()])
def test_a_small_thing_is_found_in_a_part_and_that_part_is_marked(model, sees_red, understood, guide):
    understood["photo_job"] = "presence" if guide else "thing"
    answer = ask(model.context(), [user(picture := field((850, 650, 980, 780)), "A kite?")], guide)
    (mark,) = answer.sources
    assert (mark.box, mark.digest, mark.is_mark) == ((400, 320, 1000, 800), picture.digest, True)
    assert answer.answered and answer.looked_closer and (not guide or answer.text == "yes")


@pytest.mark.small
@pytest.mark.parametrize(("kite", "detail"), [((0, 0, 500, 500), "auto"), (None, "low")])
def test_there_is_no_closer_look_where_the_glance_is_enough_or_the_detail_was_chosen(model, sees_red, kite, detail):
    answer = ask(model.context(), [user(field(kite), "Kite colour?")], detail=detail)
    assert not answer.looked_closer and not answer.sources and answer.answered == bool(kite)


@pytest.mark.parametrize(
    ("key", "box", "reply", "text"),
    [
        ("bbox_2d", "[100, 250, 300, 500]", 'Here: ```json\n[{{"bbox_2d": {}, "label": "kite"}}]\n```', "Here: kite"),
        ("box_2d", "[250, 100, 500, 300]", '[{{"label": "kite", "box_2d": {}}}, {{"box_2d": [5, 5', "kite"),
    ],
)
def test_boxes_become_marks_and_are_never_printed(load, script, monkeypatch, key, box, reply, text):
    monkeypatch.setitem(loader._BOX_KEYS, "smolvlm", key)
    script.reply(reply.format(box))
    *events, answer = load().context().ask([user(field().crop((100, 0, 600, 400)), "Kite?")], Options(max_tokens=200))
    assert answer.text == "".join(each.text for each in events if isinstance(each, Piece)) == text
    assert [(each.box, each.text) for each in answer.sources] == [((150, 100, 250, 200), "kite")]


@pytest.mark.parametrize("reply", ["Use `ls` or {x} [1].", '[{"bbox_2d": [300, 250, 100, 5000], "label": "kite"}]'])
def test_other_brackets_stay_and_an_impossible_box_is_not_drawn(load, script, monkeypatch, reply):
    monkeypatch.setitem(loader._BOX_KEYS, "smolvlm", "bbox_2d")
    script.reply(reply)
    answer = ask(load().context(), [user(field(), "Kite?")], max_tokens=200)
    assert not answer.sources and answer.text == ("" if "bbox" in reply else reply)


def test_a_moment_in_an_answer_about_a_clip_is_a_source(model, script):
    (clip,) = read_media(video([disc(colour, (64, 64)) for colour in ("red", "lime", "blue", "red")]), name="c.mp4")
    script.reply("Blue at 0:02, not at 9:59.")
    answer = ask(model.context(), [user(clip, "When?")], max_tokens=50)
    (moment,) = answer.sources
    assert 2 <= moment.seconds < 3 and answer.text[slice(*moment.answer_span)] == "0:02" and "frames" in answer.notes[0]


@pytest.mark.small
def test_a_small_model_describes_a_clip_a_frame_at_a_time(model, script):
    (clip,) = read_media(video([disc(colour, (64, 64)) for colour in ("red", "lime", "blue")]))
    script.dictate("A disc.")
    answer = ask(model.context(), [user(clip, "What happens?")])
    assert answer.text == "- 0:00 A disc." and answer.sources[0].seconds < 1


def test_a_model_that_knows_only_english_says_so(model, understood):
    toolkit = model._toolkit
    model._toolkit = replace(toolkit, model=replace(toolkit.model, writes_only_english=True))
    understood["language"] = "other"
    answer = ask(model.context(), [user(field(), "Was ist das?")])
    assert not answer.answered and "only English" in answer.text and "Qwen" in answer.text
