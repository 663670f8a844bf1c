"""A model's vocabulary as llguidance needs it, made once for each loaded model."""

import weakref
from dataclasses import dataclass

from llguidance import LLTokenizer, TokenizerWrapper

from beholder_engine.context.vocabulary import Vocabulary


@dataclass(frozen=True)
class Tokens:
    tokenizer: LLTokenizer
    of_byte: dict[int, int]


_tokens: weakref.WeakKeyDictionary[Vocabulary, Tokens] = weakref.WeakKeyDictionary()


class _PlainText:
    """llguidance's own reading of a tokenizer would turn an "<image>" in a schema into the special token."""

    bos_token_id = None

    def __init__(self, vocabulary: Vocabulary) -> None:
        source = vocabulary.path.read_text(encoding="utf-8")
        read = LLTokenizer(source, n_vocab=vocabulary.size, eos_token=vocabulary.end_token, slices=[])
        self.tokens = [read.decode_bytes([token]) for token in range(vocabulary.size)]
        self.special_token_ids = [token for token in range(vocabulary.size) if read.is_special_token(token)]
        self.eos_token_id = vocabulary.end_token
        self._encode = weakref.WeakMethod(vocabulary.encode)  # or the vocabulary would keep itself alive

    def __call__(self, text: str) -> list[int]:
        encode = self._encode()
        return encode(text) if encode else []


def tokens_of(vocabulary: Vocabulary) -> Tokens:
    if vocabulary not in _tokens:
        plain = _PlainText(vocabulary)
        special = set(plain.special_token_ids)
        of_byte = {text[0]: token for token, text in enumerate(plain.tokens) if len(text) == 1 and token not in special}
        _tokens[vocabulary] = Tokens(LLTokenizer(TokenizerWrapper(plain)), of_byte)
    return _tokens[vocabulary]
