"""Facts about a model, and the models that Beholder offers."""

import json
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Any, Literal

from beholder_engine.backends.recipes import Precision
from beholder_engine.types.capabilities import Capabilities

Status = Literal["available", "unfinished", "installed"]
READY_MADE_FAMILY = "compass"  # it runs from its download, with nothing built

# Measured on the SmolVLM models: the weights and their scales, then the runtime, a picture and a conversation.
_BYTES_PER_PARAMETER = {"int8": 1.3, "int4": 0.9}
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
    precision: Precision = "int8"  # the one chosen for it
    freed: bool = False  # its downloaded weights were deleted, and it runs from its build alone

    @property
    def installed(self) -> bool:
        return self.status == "installed"

    @property
    def precisions(self) -> tuple[Precision, ...]:
        """Those that can be chosen for it, the most exact first."""
        return ("int8",) if self.helper or self.family == READY_MADE_FAMILY else ("int8", "int4")

    @property
    def can_be_freed(self) -> bool:
        return self.installed and bool(self.repository) and not self.freed and self.family != READY_MADE_FAMILY

    @property
    def memory_bytes(self) -> int:
        """Roughly what it takes to run."""
        return int(self.parameters * _BYTES_PER_PARAMETER[self.precision]) + _WORKING_BYTES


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
