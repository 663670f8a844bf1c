"""Short ways to say common things in tests."""

from beholder_engine import Message, Options, picture_from_image
from tests.support.drawings import noise


def picture(seed, size=(48, 40)):
    return picture_from_image(noise(seed, size), f"noise {seed}")


def user(*parts):
    return Message("user", *parts)


def said(answer):
    return Message("assistant", answer.text)


def ask(context, messages, guide=None, **options):
    *_, answer = context.ask(messages, Options(**{"max_tokens": 8} | options), guide=guide)
    return answer
