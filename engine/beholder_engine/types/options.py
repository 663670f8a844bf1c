"""Generation options."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from beholder_engine.base.errors import InputError
from beholder_engine.media.detail import Detail, check_detail

if TYPE_CHECKING:
    from beholder_engine.types.protocols import Floats

# From the tokens generated so far and the next token's logits, which it may change in place, to new logits.
LogitsProcessor = Callable[[Sequence[int], "Floats"], "Floats"]


@dataclass(frozen=True, kw_only=True)
class Options:
    """Sampling parameters and limits for one request. The defaults are greedy."""

    detail: Detail = "auto"  # for pictures that have none of their own
    max_tokens: int = 1024
    temperature: float = 0.0
    top_k: int = 0  # 0 keeps every token
    top_p: float = 1.0
    min_p: float = 0.0
    repetition_penalty: float = 1.0
    frequency_penalty: float = 0.0
    presence_penalty: float = 0.0
    logit_bias: Mapping[int, float] = field(default_factory=dict, hash=False)  # added to these tokens' logits
    logits_processors: tuple[LogitsProcessor, ...] = ()  # after the penalties, and before a guide's mask
    seed: int | None = None
    stop: tuple[str, ...] = ()
    logprobs: int | None = None  # report each token's log-probability, and so many of the likeliest beside it
    stop_tokens: tuple[int, ...] = ()  # besides the model's own
    read_text: bool = True  # read the print on pictures, search documents, and hold the answer to them
    date_order: Literal["DMY", "MDY"] | None = None  # for dates that a document leaves open; None is the locale's
    country: str | None = None  # such as AU: where a bill is from, if it does not tell
    stop_on_repetition: bool = True
    answer_prefix: str = ""  # the start of the answer, already written; only what follows it is returned
    drop_turns: bool = True  # the oldest, from a conversation that outgrows the context. Otherwise it is refused.
    thinking: bool = False
    max_thought_tokens: int = 2048  # besides `max_tokens`: a thought that reaches this is closed, and the answer begins

    def __post_init__(self) -> None:
        check_detail(self.detail)
        for name, valid, rule in (
            ("max_tokens", self.max_tokens >= 1, "1 or more"),
            ("max_thought_tokens", self.max_thought_tokens >= 1, "1 or more"),
            ("temperature", 0 <= self.temperature < math.inf, "0 or more"),
            ("top_k", self.top_k >= 0, "0 or more"),
            ("top_p", 0 < self.top_p <= 1, "above 0 and at most 1"),
            ("min_p", 0 <= self.min_p <= 1, "between 0 and 1"),
            ("repetition_penalty", 0 < self.repetition_penalty < math.inf, "above 0"),
            ("frequency_penalty", math.isfinite(self.frequency_penalty), "a number"),
            ("presence_penalty", math.isfinite(self.presence_penalty), "a number"),
            ("logit_bias", all(map(math.isfinite, self.logit_bias.values())), "made of numbers"),
            ("logprobs", self.logprobs is None or self.logprobs >= 0, "0 or more"),
            ("country", not self.country or re.fullmatch("[A-Z]{2}", self.country), "a code such as US, GB or DE"),
            ("seed", self.seed is None or self.seed >= 0, "0 or more"),
            ("stop", not isinstance(self.stop, str) and all(self.stop), "a tuple of strings that are not empty"),
        ):
            if not valid:
                raise InputError(f"{name.replace('_', ' ').capitalize()} must be {rule}, not {getattr(self, name)!r}.")
