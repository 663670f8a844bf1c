import pytest

from beholder_engine import InputError, Pattern
from tests.support.talk import ask, user

SENTENCE = "The man walks along the beach with his dog. "


@pytest.mark.parametrize(
    "loop",
    [
        SENTENCE * 40,
        "".join(f"{n}. {SENTENCE}\n" for n in range(1, 40)),
        "- a cat\n- a dog\n" * 100,
        "```\n" + '  File "a.py", line 1\n    run()\n' * 50,
        "0" * 1500,
    ],
    ids=["prose", "numbered list", "cycle", "code", "digits"],
)
def test_a_loop_is_ended(model, script, loop):
    script.computes = False
    script.reply(f"Well.\n\n{loop}")
    answer = ask(model.context(), [user("Go")], max_tokens=3000)
    assert answer.finish_reason == "repetition" and len(answer.text) < len(loop) / 4


@pytest.mark.parametrize(
    ("question", "text"),
    [
        ("Go", "| a | b |\n|---|---|\n" + "| 0 | 0 |\n" * 20),
        ("Go", "- 1 x Espresso 2.50\n" * 12),
        ("Go", "".join(f"| {n} | Widget | in stock and ready to be sent out today |\n" for n in range(40))),
        ("Go", "Title\n" + "-" * 80 + "\nText"),
        ("Write it 10 times", SENTENCE * 10),
    ],
    ids=["same rows", "same items", "like rows", "rule", "asked for"],
)
def test_what_rightly_repeats_is_not(model, script, question, text):
    script.computes = False
    script.reply(text)
    assert ask(model.context(), [user(question)], max_tokens=3000).text == text.strip()


def test_an_answer_that_was_cut_short_goes_on_as_it_would_have(model, script):
    whole, question = model.context(), [user("Go")]
    ask(whole, question, max_tokens=12, logit_bias=(letters := dict.fromkeys(range(97, 123), 50.0)))
    first = ask(context := model.context(), question, max_tokens=5, logit_bias=letters)
    rest = ask(context, question, max_tokens=7, logit_bias=letters, answer_prefix=first.text)
    assert script.keys(context) == script.keys(whole) and len(rest.text) == 7
    assert rest.reused_tokens == first.prompt_tokens + 4
    with pytest.raises(InputError, match="only in free text"):
        ask(context, question, Pattern("a+"), answer_prefix="a")
