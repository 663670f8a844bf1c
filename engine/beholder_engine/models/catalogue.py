"""Facts about a model, and the models that Beholder offers."""

import json
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal

from beholder_engine.runtime.recipes import Precision
from beholder_engine.types.capabilities import Capabilities
from beholder_engine.types.decision_prompts import Calibration

Status = Literal["available", "unfinished", "installed"]
SMALL_PARAMETERS = 700_000_000
OCR_ID = "pp-ocr-v6"
FORMULA_READER_ID = "granite-docling-258m"
PASSAGE_EMBEDDER_ID = "multilingual-minilm"
RANKER_ID = "mmarco-ranker"
READER_ID = "roberta-squad2"
READY_MADE_FAMILY = "compass"  # it runs from its download, with nothing built
_NOT_ON_CORE_ML = ("qwen3_5", READY_MADE_FAMILY)

# Measured on the SmolVLM models: the weights and their scales, then the runtime, a picture and a conversation.
_BYTES_PER_PARAMETER = {"int8": 1.3, "int4": 0.9}
_WORKING_BYTES = 550_000_000
# Those bytes cover SmolVLM's vocabulary. Each further token costs this much, in the tokenizer and the guides' tables.
_COVERED_TOKENS = 49_280
_BYTES_PER_TOKEN = 2_200
_BUILT_BYTES_PER_PARAMETER = 1.15
_CORE_ML_BYTES_PER_PARAMETER = 2.1  # besides: the package, and what the Mac compiles it to


@dataclass(frozen=True, kw_only=True)
class Scores:
    """Published benchmark results out of 100, with thinking off. docs/models.md gives their sources."""

    mmstar: float
    ocrbench: float
    measured_by: str


@dataclass(frozen=True, kw_only=True)
class ModelInfo:
    """A model in the catalogue or in the model store."""

    id: str
    name: str
    family: str
    licence: str
    capabilities: Capabilities
    parameters: int  # in the catalogue, those that are held in memory
    vision_parameters: int = 0  # those of them that are in the vision tower, if that is known
    vocabulary_size: int = 0  # if it is known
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
    def is_bundled(self) -> bool:
        """Whether it comes with Beholder, and so is always installed."""
        return self.id == OCR_ID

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
        vocabulary = max(0, self.vocabulary_size - _COVERED_TOKENS) * _BYTES_PER_TOKEN
        return int(self.parameters * _BYTES_PER_PARAMETER[self.precision]) + _WORKING_BYTES + vocabulary

    @property
    def runs_on_core_ml(self) -> bool:
        return not self.helper and self.family not in _NOT_ON_CORE_ML

    @property
    def scores(self) -> Scores | None:
        return Scores(**found) if (found := _catalogue()["scores"].get(self.id)) else None

    @property
    def reads_handwriting(self) -> bool:
        """Better than OCR does. A small model makes up sentences."""
        return self.installed and self.capabilities.pictures and not self.is_small

    @property
    def is_small(self) -> bool:
        """Whether it needs help to read a document, and to say what a picture does not show."""
        return self.parameters < SMALL_PARAMETERS

    @property
    def writes_only_english(self) -> bool:
        return self.id in _catalogue()["english_only"]

    @property
    def calibration(self) -> Calibration:
        return Calibration(**_catalogue()["calibrations"].get(self.id, {}))

    @property
    def licence_limit(self) -> str:
        """Who may not use it freely, for the licences that Beholder knows."""
        return next((each["limit"] for each in _catalogue()["licence_limits"] if self.licence in each["licences"]), "")


def built_bytes(info: ModelInfo, backend: str) -> int:
    """Roughly the disk space that its graphs take, beside its download."""
    core_ml = _CORE_ML_BYTES_PER_PARAMETER * (backend == "coreml" and info.runs_on_core_ml)
    return int(info.parameters * (_BUILT_BYTES_PER_PARAMETER + core_ml))


def info_from(record: dict[str, Any], *, helper: bool) -> ModelInfo:
    fields: dict[str, Any] = record | {"capabilities": Capabilities(**record["capabilities"])}
    return ModelInfo(**fields, helper=helper)


@cache
def _catalogue() -> Any:
    return json.loads(files("beholder_resources").joinpath("catalogue.json").read_bytes())


def catalogue(*, helpers: bool = False) -> dict[str, ModelInfo]:
    records = _catalogue()["helpers" if helpers else "models"]
    return {record["id"]: info_from(record, helper=helpers) for record in records}


def with_catalogue_facts(info: ModelInfo) -> ModelInfo:
    """A stored record has the catalogue's entry as it was at the install. Today's may say more."""
    if not (listed := catalogue(helpers=info.helper).get(info.id)):
        return info
    return replace(
        info, summary=listed.summary, vision_parameters=listed.vision_parameters, vocabulary_size=listed.vocabulary_size
    )


def ocr_folder() -> Path:
    return Path(str(files("beholder_resources") / "ocr"))


def ranking() -> list[str]:
    """The ids of the models that may be recommended, the most capable first. All see, and are openly licensed."""
    return list(_catalogue()["ranking"])


def outranks(model_id: str, other: str) -> bool:
    """False unless both are ranked."""
    ranked = ranking()
    return other in ranked and model_id in ranked[: ranked.index(other)]


def default_id() -> str:
    return str(_catalogue()["default"])


def embedder_id() -> str:
    return str(_catalogue()["embedder"])
