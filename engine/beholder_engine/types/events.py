"""What asking yields: any number of `Progress`, of `Thought`, of `Piece` and of `CallPiece`, then one `Answer`."""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Final, Literal

from beholder_engine.media.items import Box
from beholder_engine.types.messages import ToolCall

UNSETTLED = "The page leaves this open."
UNSETTLED_DATE = "The day and the month could be either way round."

# The stages of `Progress`. They count lines or pages, tiles, and prompt tokens.
EXTRACT_TEXT: Final = "text"
ENCODE_IMAGE: Final = "looking"
PREFILL: Final = "reading"
FinishReason = Literal["stop", "stop_string", "length", "context_full", "repetition", "cancelled"]


@dataclass(frozen=True)
class Progress:
    """Work before the first token."""

    stage: Literal["text", "looking", "reading"]
    done: int
    total: int


@dataclass(frozen=True)
class TokenScore:
    """A token's log-probability."""

    token: int
    logprob: float
    top_logprobs: tuple["TokenScore", ...] = ()  # the likeliest tokens at its position, best first


@dataclass(frozen=True)
class Piece:
    """A text delta, in whole characters. The pieces of an answer add up to its text."""

    text: str
    scores: tuple[TokenScore, ...] = ()  # with `Options.logprobs`: of the tokens since the last piece


@dataclass(frozen=True)
class CallPiece:
    """A delta of a tool call's arguments. The pieces with one `id` add up to their JSON."""

    id: str
    name: str
    text: str


@dataclass(frozen=True)
class Thought:
    """A reasoning delta, with `Options.thinking`."""

    text: str


@dataclass(frozen=True, kw_only=True)
class Source:
    """The place on a page that an answer, or a value in it, comes from."""

    file: str
    page: int  # from 1
    box: Box | None  # in the pixels of the uncropped picture or page; None in a plain text file
    text: str  # as printed
    digest: str  # of the picture or document in the message
    section: str = ""  # in a file with no pages to show: its slide, its sheet or its heading
    is_mark: bool = False  # it points at a thing, and `text` is its name, if it has one
    seconds: float | None = None  # in a clip
    answer_span: tuple[int, int] | None = None  # where it stands in the answer's text, if it does


@dataclass(frozen=True, kw_only=True)
class FieldEvidence:
    """Where a field's value is printed, and whether a person should check it."""

    NOT_FOUND: ClassVar[str] = "It was not found on the page."

    needs_review: bool
    reason: str = ""
    printed: str | None = None
    page: int | None = None
    box: Box | None = None
    digest: str = ""  # of the picture or document in the message
    currency: str = ""  # of an amount
    date_order: str = ""  # "DMY" or "MDY", as a date in figures was read
    swapped_date: str = ""  # its other reading, where the document did not settle the order
    ambiguity: str = ""  # what the document leaves open, such as "date order" or "$"
    readings: dict[str, Any] = field(default_factory=dict)  # then: the value under each way of settling that

    @staticmethod
    def without_readings(reason: str) -> str:
        """They come last."""
        return reason.partition(UNSETTLED_DATE)[0].partition(UNSETTLED)[0].strip()

    def with_date_order(self, order: str) -> "FieldEvidence":
        """Once other documents have settled it. If it is not `date_order`, the value is then `swapped_date`."""
        reason = self.without_readings(self.reason)
        settled = replace(self, needs_review=bool(reason), reason=reason, date_order=order, swapped_date="")
        return replace(settled, ambiguity="", readings={})


@dataclass(frozen=True, kw_only=True)
class Structured:
    """What a schema or a pattern gave."""

    value: Any  # the parsed JSON or the matched text; None unless valid
    valid: bool
    cut_short: bool  # it was closed early, to fit the token budget
    problem: str  # why it is not valid
    confidence: dict[str, float]  # for each value, by JSON Pointer; "" is the whole answer
    evidence: dict[str, FieldEvidence] = field(default_factory=dict)  # for values chosen from a page, by JSON Pointer
    pages: tuple[int, ...] = ()  # of this bill, in a file that holds several
    others: tuple["Structured", ...] = ()  # that file's further bills


@dataclass(frozen=True, kw_only=True)
class Decision:
    """What a yes/no, a choice or a score gave."""

    choice: str
    confidence: float
    probabilities: dict[str, float]
    none_fit: bool  # the model said no to every option, so `choice` is only the least wrong
    unsure: bool = False  # `choice` is hardly likelier than the next
    score: float | None = None  # for a Score: the expected level, counted from 0


@dataclass(frozen=True, kw_only=True)
class Answer:
    """The final result of a request, with its token usage and timings."""

    text: str
    finish_reason: FinishReason
    prompt_tokens: int
    reused_tokens: int
    completion_tokens: int
    tiles_encoded: int
    dropped_turns: int  # the oldest turns, which the model no longer sees
    first_token_s: float
    tokens_per_s: float
    result: Structured | Decision | None = None  # with a guide
    thought: str = ""  # with `Options.thinking`
    thought_tokens: int = 0  # besides `completion_tokens`
    sources: tuple[Source, ...] = ()  # best first
    not_found: tuple[str, ...] = ()  # its numbers and codes that are printed on no page
    notes: tuple[str, ...] = ()  # for the reader: what could not be read, or was not shown to the model
    answered: bool = True  # False where the documents or the picture do not tell
    looked_closer: bool = False  # the glance did not settle it. A source is the part that did, if one did.
    verbatim: bool = False  # it is the pages' own text, and no Markdown
    tool_calls: tuple[ToolCall, ...] = ()  # with the `Tools` guide


Event = Progress | Thought | Piece | CallPiece | Answer
