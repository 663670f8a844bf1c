"""Finds a short way to finish an answer that its grammar accepts."""

import re
import string
from collections import Counter

from llguidance import LLMatcher

from beholder_engine.guides.vocabulary import GuidanceVocab

_MAX_STEPS = 600
_OPEN_STRING = re.compile(rb'(?:[^"]|"(?:[^"\\]|\\.)*+")*+"', re.DOTALL)
_BETWEEN_VALUES = [bytes([byte]) for byte in b'}],"n0f[{']
_PRINTABLE = ".@:/-_" + string.digits + string.ascii_letters + string.punctuation + " "
_FILLERS = [bytes([byte]) for byte in dict.fromkeys(_PRINTABLE.encode() + bytes(range(256)))]
_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))


class GrammarCompleter:
    """Searches byte by byte for a short suffix that takes a matcher to an accepting state."""

    def __init__(self, vocab: GuidanceVocab, grammar: str, *, is_json: bool) -> None:
        self._vocab = vocab
        self._is_json = is_json
        # A pattern such as "push" allows anything until that word has been written.
        patterns = re.findall(r'"pattern":\s*"((?:[^"\\]|\\.)*)"', grammar)
        words = dict.fromkeys(word for each in patterns for word in re.findall(r"[\w:/.-]{2,}", each))
        self._string_endings = [b'"', *(word.encode() + b'"' for word in words)]

    def tokens(self, matcher: LLMatcher, text: bytes) -> list[int] | None:
        """What to write after `text`, where `matcher` stands. None if no ending is found."""
        matcher = matcher.deep_copy()
        ending = b""
        used: Counter[bytes] = Counter()
        for _ in range(_MAX_STEPS):
            if matcher.is_accepting():
                whole = ending.lstrip(_CONTINUATION_BYTES)  # the rest of an unfinished character goes byte by byte
                return self._spelled(ending[: len(ending) - len(whole)]) + self._vocab.tokenizer.tokenize_bytes(whole)
            step = matcher.compute_ff_bytes() or self._step(matcher, text + ending, used)
            if not step or not matcher.consume_tokens(self._spelled(step)):
                return None
            used[step] += 1
            ending += step
        return None

    def _step(self, matcher: LLMatcher, text: bytes, used: Counter[bytes]) -> bytes:
        closers = [] if not self._is_json else self._string_endings if _OPEN_STRING.match(text) else _BETWEEN_VALUES
        # Taking turns among the fillers gets through patterns such as [a-z]+@[a-z]+, where one filler would loop.
        candidates = (*closers, *sorted(_FILLERS, key=used.__getitem__))
        return next((each for each in candidates if matcher.validate_tokens(self._spelled(each)) == len(each)), b"")

    def _spelled(self, text: bytes) -> list[int]:
        return [self._vocab.of_byte[byte] for byte in text if byte in self._vocab.of_byte]
