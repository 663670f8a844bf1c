"""Gemma's BPE tokenizer, with its vocabulary left on disk.

Loaded whole, its 256,000 pieces and 580,000 merges take 330 MB and two seconds. But a text can use only the pieces that
are substrings of it, so each text gets a tokenizer of just those, which gives the same tokens.
"""

import json
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path, PurePath
from typing import Any

import tokenizers

from beholder_engine.errors import ModelError
from beholder_engine.nn.checkpoint import Checkpoint
from beholder_engine.nn.config import require

_SPACE = "\u2581"
_NORMALIZER = {"type": "Replace", "pattern": {"String": " "}, "content": _SPACE}
_SPLIT_AT_SPACES = {"type": "Split", "pattern": {"String": " "}, "behavior": "MergedWithPrevious", "invert": False}
_SCHEMA = """
    CREATE TABLE settings (json TEXT NOT NULL);
    CREATE TABLE pieces (piece BLOB PRIMARY KEY, id INTEGER NOT NULL, merges TEXT NOT NULL) WITHOUT ROWID;
"""
# The library insists that every byte can be spelt, by a fallback token or by its own character.
_BYTES = {f"<0x{byte:02X}>" for byte in range(256)} | set(map(chr, range(128)))
_PIECES_PER_QUERY = 500


def write_vocabulary(checkpoint: Checkpoint, path: Path) -> None:
    """Each piece is stored with the merges that make it, as (rank, length of the left part)."""
    whole = checkpoint.read_json("tokenizer.json")
    model = whole["model"]
    require("tokenizer", model["type"], "BPE")
    require("tokenizer's byte fallback", model.get("byte_fallback"), True)
    require("tokenizer's normalizer", whole["normalizer"], _NORMALIZER)
    require("tokenizer's pre-tokenizer", whole["pre_tokenizer"], None, _SPLIT_AT_SPACES)  # no space is left to split at
    require("padding side", checkpoint.read_json("tokenizer_config.json").get("padding_side"), "right")
    ids: dict[str, int] = model["vocab"] | {token["content"]: token["id"] for token in whole["added_tokens"]}
    merges: dict[str, list[tuple[int, int]]] = {}
    for rank, (left, right) in enumerate(model["merges"]):
        merges.setdefault(left + right, []).append((rank, len(left)))
    named = checkpoint.named_tokens
    settings = {
        "model": model | {"vocab": {}, "merges": []},
        "added_tokens": whole["added_tokens"],
        "unknown": model["unk_token"],
        "end": ids[named["eos_token"]],
        "pad": ids[named["pad_token"]],
        "longest": max(map(len, ids)),
    }
    with closing(sqlite3.connect(path)) as db, _explained(path), db:
        db.executescript(_SCHEMA)
        db.execute("INSERT INTO settings VALUES (?)", [json.dumps(settings)])
        rows = ((piece.encode(), ids[piece], json.dumps(merges.get(piece, []))) for piece in sorted(ids))
        db.executemany("INSERT INTO pieces VALUES (?, ?, ?)", rows)


class DiskTokenizer:
    """Text to token ids, from the file that `write_vocabulary` made. Text never becomes a special token."""

    def __init__(self, path: Path, length: int) -> None:
        self._path = path
        self._length = length
        with self._opened() as db:
            self._settings: dict[str, Any] = json.loads(db.execute("SELECT json FROM settings").fetchone()[0])
        self._always = _BYTES | {self._settings["unknown"]}
        self._always_rows = self._pieces(self._always)

    def encode(self, text: str) -> list[int]:
        """In lower case, as the model was trained, cut to fit, and with the end token."""
        settings = self._settings
        # Half a surrogate pair, from a console or a clipboard, is not text that the tokenizer takes.
        text = text[: self._length * settings["longest"]].encode(errors="replace").decode().lower()
        added = [token for token in settings["added_tokens"] if token["content"] in text]
        spelt = text.replace(" ", _SPACE)
        wanted = {spelt[at : at + length] for at in range(len(spelt)) for length in range(1, settings["longest"] + 1)}
        rows = self._always_rows + self._pieces(wanted.union(token["content"] for token in added) - self._always)
        local = {piece: number for number, (piece, _, _) in enumerate(rows)}
        merges = sorted((rank, piece[:cut], piece[cut:]) for piece, _, ways in rows for rank, cut in ways)
        part = {
            "version": "1.0",
            "added_tokens": [token | {"id": local[token["content"]]} for token in added],
            "normalizer": _NORMALIZER,
            "model": settings["model"] | {"vocab": local, "merges": [pair for _, *pair in merges]},
        }
        tokenizer = tokenizers.Tokenizer.from_str(json.dumps(part)).compile()
        numbers = tokenizer.encode(text, add_special_tokens=False, encode_special_tokens=True).ids
        return [*(rows[number][1] for number in numbers[: self._length - 1]), settings["end"]]

    def padded(self, text: str) -> list[int]:
        tokens = self.encode(text)
        return tokens + [self._settings["pad"]] * (self._length - len(tokens))

    def _pieces(self, wanted: set[str]) -> list[tuple[str, int, list[list[int]]]]:
        """Those that are in the vocabulary, each with its id and its merges."""
        keys = [piece.encode() for piece in wanted]
        rows: list[tuple[bytes, int, str]] = []
        with self._opened() as db:
            for start in range(0, len(keys), _PIECES_PER_QUERY):
                some = keys[start : start + _PIECES_PER_QUERY]
                rows += db.execute(f"SELECT * FROM pieces WHERE piece IN ({','.join('?' * len(some))})", some)
        return [(piece.decode(), number, json.loads(merges)) for piece, number, merges in rows]

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        """Opened for each use, so that any thread may call, and so that Windows can delete the model."""
        with _explained(self._path), closing(sqlite3.connect(read_only_uri(self._path.absolute()), uri=True)) as db:
            yield db


def read_only_uri(path: PurePath) -> str:
    """SQLite refuses a host, so a Windows share's server is written as part of the path."""
    return re.sub("^file://(?!/)", "file:////", path.as_uri()) + "?mode=ro"


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        raise ModelError(f"The vocabulary {path} cannot be used: {error}.") from error
