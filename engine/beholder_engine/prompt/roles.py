"""Brings a conversation to the roles that a chat template can be relied on to render."""

import json
from collections.abc import Sequence

from beholder_engine.types.messages import Message, Part, ToolCall


def with_one_system_message(messages: Sequence[Message]) -> list[Message]:
    """Templates drop or refuse a system message that is not the first."""
    system = [each for each in messages if each.role == "system"]
    others = [each for each in messages if each.role != "system"]
    if not system:
        return others
    tools = [tool for each in system for tool in each.tools]
    return [Message("system", *_paragraphs([each.parts for each in system]), tools=tools), *others]


def without_tool_roles(messages: Sequence[Message]) -> list[Message]:
    """For a template that has no tools. A result is told with its call, in the user's turn.

    Shown a call in its own turn, a small model imitates it in place of answering.
    """
    answered = [each.call for each in messages if each.call]
    plain: list[Message] = []
    follows_result = False
    for message in messages:
        if message.tool_calls:
            open_calls = [[f"I called {_spelled(each)}."] for each in message.tool_calls if each not in answered]
            if parts := _paragraphs([message.parts, *open_calls]):
                plain.append(Message("assistant", *parts))
        elif message.role == "tool" or (follows_result and message.role == "user"):
            heading = [f"The result of {_spelled(message.call)}: "] if message.call else []
            earlier = plain.pop().parts if plain and plain[-1].role == "user" else ()
            plain.append(Message("user", *_paragraphs([earlier, [*heading, *message.parts]])))
        else:
            plain.append(message)
        follows_result = message.role == "tool"
    return plain


def _spelled(call: ToolCall) -> str:
    arguments = (f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in call.arguments.items())
    return f"{call.name}({', '.join(arguments)})"


def _paragraphs(groups: Sequence[Sequence[Part]]) -> list[Part]:
    return [part for group in groups if any(group) for part in ("\n\n", *group)][1:]
