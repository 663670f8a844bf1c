"""Facts about a model, and the models that Beholder offers."""

import json
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Any, Literal

from beholder_engine.types.capabilities import Capabilities

Status = Literal["available", "unfinished", "installed"]

# Measured on the SmolVLM models: 8-bit weights and their scales, then the runtime, a picture and a conversation.
_BYTES_PER_PARAMETER = 1.3
_WORKING_BYTES = 550_000_000


@dataclass(frozen=True, kw_only=True)
class ModelInfo:
    """A model in the catalogue or in the model store."""

    id: str
    name: str
    family: str
    licence: str
    capabilities: Capabilities
    parameters: int  # in the catalogue, those that are held in memory
    download_bytes: int = 0
    summary: str = ""
    repository: str | None = None  # on Hugging Face
    revision: str | None = None
    folder: str | None = None  # the user's own, which is read in place
    checksums: dict[str, str] = field(default_factory=dict)
    tested: bool = False  # whether Beholder has been run on these very weights
    status: Status = "available"
    flaw: str = ""  # what it got wrong in the check that ends an install
    helper: bool = False  # it does one job, and does not chat

    @property
    def installed(self) -> bool:
        return self.status == "installed"

    @property
    def memory_bytes(self) -> int:
        """Roughly what it takes to run."""
        return int(self.parameters * _BYTES_PER_PARAMETER) + _WORKING_BYTES


def info_from(record: dict[str, Any], *, helper: bool) -> ModelInfo:
    fields: dict[str, Any] = record | {"capabilities": Capabilities(**record["capabilities"])}
    return ModelInfo(**fields, helper=helper)


@cache
def _catalogue() -> Any:
    return json.loads(files("beholder_resources").joinpath("catalogue.json").read_bytes())


def catalogue(*, helpers: bool = False) -> dict[str, ModelInfo]:
    records = _catalogue()["helpers" if helpers else "models"]
    return {record["id"]: info_from(record, helper=helpers) for record in records}


def default_id() -> str:
    return str(_catalogue()["default"])


def embedder_id() -> str:
    return str(_catalogue()["embedder"])
