"""The shape that a request gives its answer: a schema, or tool calls. Each dialect nests the fields its own way."""

import json
from collections.abc import Sequence
from typing import Any, Literal

from pydantic import Field

from beholder.core.guides import GuideSpec
from beholder.core.tools import ToolSpec
from beholder.server.bodies import Body, Json
from beholder_engine import InputError, Tool

MAX_TOOL_CHARACTERS = 500_000


class Format(Body):
    """A `response_format`, the `json_schema` inside one, or a `text.format`."""

    harmless = frozenset({"name", "strict"})  # every schema is held strictly

    type: Literal["text", "json_object", "json_schema"] = "json_schema"
    json_schema: "Format | None" = None
    definition: Json | None = Field(default=None, alias="schema")
    description: str = ""

    def guide(self) -> GuideSpec:
        inner = self.json_schema or self
        if self.type == "text":
            return GuideSpec()
        if inner.definition is None and self.type == "json_schema":
            raise InputError('A format of the type json_schema needs its JSON Schema, under "schema".')
        schema = {"type": "object"} if inner.definition is None else inner.definition
        return schema_guide(schema | {"description": inner.description} if inner.description else schema)


def schema_guide(schema: Json) -> GuideSpec:
    return GuideSpec("fields", json.dumps(schema))


class WireTool(Body):
    """A tool, a choice of one, or the `function` inside either."""

    harmless = frozenset({"strict", "cache_control"})

    type: str = "function"
    function: "WireTool | None" = None
    name: str = ""
    description: str = ""
    parameters: Json = Field(default_factory=dict)

    def tool(self) -> Tool:
        if self.type != "function":
            raise InputError(
                f"Tools of the type {self.type[:40]!r} are not supported. Send tools of the type function."
            )
        inner = self.function or self
        return Tool(inner.name, inner.description, inner.parameters)


class ToolChoice(WireTool):
    """A `tool_choice` that is an object: one tool, or `allowed_tools`."""

    allowed_tools: "ToolChoice | None" = None
    mode: Literal["auto", "required"] = "auto"
    tools: list[WireTool] = Field(default_factory=list)


AnyToolChoice = Literal["auto", "none", "required", "any"] | ToolChoice


def tool_spec(offered: Sequence[WireTool], choice: AnyToolChoice, *, parallel: bool = True) -> ToolSpec | None:
    tools = [each.tool() for each in offered]
    if len(json.dumps([vars(each) for each in tools], ensure_ascii=False)) > MAX_TOOL_CHARACTERS:
        raise InputError(f"These tools take over {MAX_TOOL_CHARACTERS:,} characters. Send fewer.")
    mode: Any = choice
    if isinstance(choice, ToolChoice):
        is_subset = choice.type == "allowed_tools"
        subset = choice.allowed_tools or choice
        names = {each.tool().name for each in (subset.tools if is_subset else [choice])}
        if unknown := names - {each.name for each in tools}:
            raise InputError(f"tool_choice names {min(unknown)[:128]!r}, which is not among the tools. Add it to them.")
        tools = [each for each in tools if each.name in names]
        mode = subset.mode if is_subset else "required"
    required = mode in ("required", "any")
    if required and not tools:
        raise InputError("tool_choice requires a call, and there are no tools. Send some, or leave it out.")
    return ToolSpec(tools, required=required, parallel=parallel) if tools and mode != "none" else None
