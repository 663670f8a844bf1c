"""Describes what programs can rely on: the library's names and signatures, the commands' flags, and the routes."""

import dataclasses
import inspect

import click

import beholder_engine
from beholder.cli.main import beholder

# The library makes these itself, so their constructors are not part of the interface.
MADE_BY_THE_LIBRARY = ("Context", "Model")


def parameters(function):
    return [
        {
            "name": each.name,
            "kind": each.kind.name,
            "default": None if each.default is each.empty else repr(each.default).partition("(")[0],
        }
        for each in inspect.signature(function).parameters.values()
    ]


def members(kind):
    """Each public method's parameters. Fields and properties have none."""
    found = {field.name: None for field in dataclasses.fields(kind)} if dataclasses.is_dataclass(kind) else {}
    for name, member in inspect.getmembers(kind):
        is_constructor = name == "__init__" and kind.__name__ not in MADE_BY_THE_LIBRARY
        if inspect.isfunction(member) and (is_constructor or not name.startswith("_")):
            found[name] = parameters(member)
        elif isinstance(member, property) and not name.startswith("_"):
            found[name] = None
    return found


def library():
    found = {}
    for name in beholder_engine.__all__:
        value = getattr(beholder_engine, name)
        found[name] = parameters(value) if inspect.isfunction(value) else None
        if inspect.isclass(value):
            found |= {f"{name}.{member}": signature for member, signature in members(value).items()}
    return found


def commands(command=beholder, path="beholder"):
    """Each command's flags and arguments, and whether each is required."""
    found = {path: {flag: each.required for each in command.params for flag in each.opts}}
    if isinstance(command, click.Group):
        for name, child in command.commands.items():
            found |= commands(child, f"{path} {name}")
    return found
