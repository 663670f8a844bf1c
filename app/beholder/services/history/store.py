"""Conversations in SQLite. One thread uses a store at a time."""

import json
import logging
import sqlite3
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from itertools import starmap
from pathlib import Path
from typing import Any, TypeVar

from beholder.core.database import Database
from beholder.core.guides import GuideSpec
from beholder.services.history.records import (
    UNTITLED,
    Attachment,
    Conversation,
    Draft,
    StoredMessage,
    Summary,
    title_for,
)
from beholder_engine import phrase_query, searchable

_log = logging.getLogger(__name__)
T = TypeVar("T")

_MIGRATIONS = [
    """
    CREATE TABLE conversations (
        id TEXT PRIMARY KEY, title TEXT NOT NULL, system_prompt TEXT NOT NULL, leaf TEXT, draft TEXT NOT NULL,
        updated REAL NOT NULL, deleted INTEGER NOT NULL DEFAULT 0
    );
    CREATE TABLE messages (
        number INTEGER PRIMARY KEY, id TEXT UNIQUE NOT NULL,
        conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE, role TEXT NOT NULL, parent TEXT,
        text TEXT NOT NULL, attachments TEXT NOT NULL, guide TEXT NOT NULL, facts TEXT NOT NULL
    );
    CREATE INDEX messages_by_conversation ON messages (conversation);
    CREATE TABLE uses (
        conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE, file TEXT NOT NULL,
        PRIMARY KEY (conversation, file)
    );
    CREATE VIRTUAL TABLE words USING fts5(
        text, content = messages, content_rowid = number, prefix = '1 2',
        tokenize = 'unicode61 remove_diacritics 2'
    );
    CREATE TRIGGER added AFTER INSERT ON messages BEGIN
        INSERT INTO words (rowid, text) VALUES (new.number, new.text);
    END;
    CREATE TRIGGER removed AFTER DELETE ON messages BEGIN
        INSERT INTO words (words, rowid, text) VALUES ('delete', old.number, old.text);
    END;
    CREATE TRIGGER changed AFTER UPDATE OF text ON messages BEGIN
        INSERT INTO words (words, rowid, text) VALUES ('delete', old.number, old.text);
        INSERT INTO words (rowid, text) VALUES (new.number, new.text);
    END
    """,
    # Also, an attachment may have `detail`, `pages` and `is_text`.
    """
    CREATE TABLE printed (number INTEGER PRIMARY KEY, key TEXT UNIQUE NOT NULL, file TEXT NOT NULL, text TEXT NOT NULL);
    CREATE VIRTUAL TABLE printed_words USING fts5(
        text, content = printed, content_rowid = number, tokenize = 'unicode61 remove_diacritics 2'
    );
    CREATE TRIGGER printed_added AFTER INSERT ON printed BEGIN
        INSERT INTO printed_words (rowid, text) VALUES (new.number, new.text);
    END;
    CREATE TRIGGER printed_removed AFTER DELETE ON printed BEGIN
        INSERT INTO printed_words (printed_words, rowid, text) VALUES ('delete', old.number, old.text);
    END
    """,
    "SELECT 1",  # an attachment may have `chosen`, which an earlier release would take for damage
]
_TITLE_AND_DATE = "CAST(title AS TEXT), max(0.0, min(CAST(updated AS REAL), 3e10))"  # usable, whatever they hold


class History:
    """The conversations database, with full-text search."""

    def __init__(self, path: Path | None) -> None:
        """With no path, nothing outlives the process."""
        self._database = Database(path, _MIGRATIONS)
        with self._database.transaction() as db:
            db.create_function("folded", 1, lambda text: text.decode(errors="replace").casefold(), deterministic=True)

    def close(self) -> None:
        self._database.close()

    def summaries(self, search: str = "") -> list[Summary]:
        """Newest first. With a search, those whose title, message or attachment has every word."""
        words = _storable(search).replace("\0", " ").casefold().split()
        with self._database.transaction() as db:
            own = "FROM messages WHERE conversation = conversations.id"
            first = f"SELECT attachments {own} AND attachments != '[]' ORDER BY number LIMIT 1"
            draft = f"iif(EXISTS (SELECT 1 {own}), NULL, draft)"
            query = f"SELECT id, {_TITLE_AND_DATE}, ({first}), {draft} FROM conversations WHERE NOT deleted"
            found = _matching(db, words) if words else {}
            return [
                replace(summary, excerpt=_excerpt(found.get(summary.id, ""), words))
                for summary in filter(None, starmap(_summary, db.execute(f"{query} ORDER BY 3 DESC")))
                if summary.id in found or all(word in summary.title.casefold() for word in words)
            ]

    def load(self, key: str) -> Conversation | None:
        """A part that is damaged comes back empty, so that the rest can be read."""
        with self._database.transaction() as db:
            query = (
                f"SELECT {_TITLE_AND_DATE}, CAST(system_prompt AS TEXT), leaf, draft FROM conversations WHERE id = ?"
            )
            if not (row := db.execute(query, (key,)).fetchone()):
                return None
            title, updated, prompt, leaf, draft = row
            conversation = Conversation(key, title, prompt, leaf, _parsed(draft, Draft.from_json, Draft()), updated)
            query = "SELECT id, role, parent, CAST(text AS TEXT), attachments, guide, facts FROM messages"
            for row in db.execute(f"{query} WHERE conversation = ? ORDER BY number", (key,)):
                entry, role, parent, text, attached, guide, facts = row
                conversation.entries[entry] = StoredMessage(
                    role=role,
                    parent=parent if parent in conversation.entries else None,  # an older one, so there is no circle
                    text=text,
                    attachments=_parsed(attached, lambda records: tuple(map(Attachment.from_json, records)), ()),
                    guide=_parsed(guide, lambda record: GuideSpec(**record), GuideSpec()),
                    facts=_parsed(facts, dict, {}),
                    id=entry,
                )
            return conversation

    def save(self, conversation: Conversation, *entries: StoredMessage) -> None:
        """The conversation's own fields and these messages, together or not at all."""
        c = conversation
        with self._database.transaction() as db:
            db.execute(
                "INSERT INTO conversations VALUES (?1, ?2, ?3, ?4, ?5, ?6, 0) ON CONFLICT (id) DO UPDATE "
                "SET title = ?2, system_prompt = ?3, leaf = ?4, draft = ?5, updated = ?6",
                (c.id, _storable(c.title), _storable(c.system_prompt), c.leaf, json.dumps(asdict(c.draft)), c.updated),
            )
            for entry in entries:
                parts = ([asdict(each) for each in entry.attachments], asdict(entry.guide), entry.facts)
                db.execute(
                    "INSERT INTO messages VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) "
                    "ON CONFLICT (id) DO UPDATE SET text = ?5, facts = ?8",
                    (entry.id, c.id, entry.role, entry.parent, _storable(entry.text), *map(json.dumps, parts)),
                )
            files = c.draft.files | {each.file for entry in entries for each in entry.attachments}
            db.executemany("INSERT OR IGNORE INTO uses VALUES (?, ?)", [(c.id, file) for file in files])

    def save_printed(self, attachment: Attachment, text: str) -> None:
        """Keep the words that are printed on an attachment, for search."""
        with self._database.transaction() as db:
            row = (attachment.key, attachment.file, _storable(text))
            db.execute("INSERT OR IGNORE INTO printed VALUES (NULL, ?, ?, ?)", row)

    def unread(self, attachments: Sequence[Attachment]) -> list[Attachment]:
        with self._database.transaction() as db:
            return [
                a for a in attachments if not db.execute("SELECT 1 FROM printed WHERE key = ?", (a.key,)).fetchone()
            ]

    def rename(self, key: str, title: str) -> None:
        with self._database.transaction() as db:
            db.execute("UPDATE conversations SET title = ? WHERE id = ?", (_storable(title), key))

    def set_deleted(self, key: str, deleted: bool) -> None:
        """Hide a conversation, or bring it back. `purge` makes it final."""
        with self._database.transaction() as db:
            db.execute("UPDATE conversations SET deleted = ? WHERE id = ?", (deleted, key))

    def purge(self, key: str | None, erase: Callable[[list[str], list[str]], object]) -> list[str]:
        """Erase one hidden conversation, or all, and return their ids.

        `erase` is given those ids and the files that no other conversation uses. The rows go only once it has
        returned, so a purge that is cut short is done again.
        """
        with self._database.transaction() as db:
            doomed = "SELECT id FROM conversations WHERE deleted AND (?1 IS NULL OR id = ?1)"
            query = f"SELECT file FROM uses GROUP BY file HAVING min(conversation IN ({doomed}))"
            if keys := [each for (each,) in db.execute(doomed, (key,))]:
                erase(keys, [file for (file,) in db.execute(query, (key,))])
                db.execute(f"DELETE FROM conversations WHERE id IN ({doomed})", (key,))
                db.execute("INSERT INTO words (words) VALUES ('optimize')")  # or the index keeps the deleted words
                _forget_printed(db)
            return keys

    def forget_unsent(self, erase: Callable[[list[str]], object]) -> None:
        """Let go of the files that were taken out of a draft. `erase` is given those that nothing uses any more."""
        with self._database.transaction() as db:
            drafted = "SELECT 1 FROM conversations WHERE id = uses.conversation AND instr(draft, file)"
            sent = "SELECT 1 FROM messages WHERE conversation = uses.conversation AND instr(attachments, file)"
            query = f"DELETE FROM uses WHERE NOT EXISTS ({drafted}) AND NOT EXISTS ({sent}) RETURNING file"
            dropped = set(db.execute(query).fetchall())
            _forget_printed(db)
            erase([file for (file,) in dropped - set(db.execute("SELECT file FROM uses"))])

    def files(self) -> set[str]:
        """Those that any conversation uses."""
        with self._database.transaction() as db:
            return {file for (file,) in db.execute("SELECT file FROM uses")}


def _summary(key: str, title: str, updated: float, attached: str | None, unsent: str | None) -> Summary | None:
    """One with nothing sent is known by its draft, and is not listed if that is empty."""
    draft = _parsed(unsent, Draft.from_json, Draft()) if unsent else Draft()
    if unsent and title == UNTITLED and draft.is_empty:
        return None
    first = _parsed(attached, lambda records: Attachment.from_json(records[0]), None) if attached else None
    title = title_for(draft) if unsent and title == UNTITLED else title
    return Summary(key, title, updated, attachment=first or next(iter(draft.attachments), None))


def _parsed(stored: str, make: Callable[[Any], T], empty: T) -> T:
    try:
        return make(json.loads(stored))
    except (ValueError, TypeError, LookupError, AttributeError) as error:
        _log.warning("Passing over a damaged part of a conversation: %s", error)
        return empty


def _forget_printed(db: sqlite3.Connection) -> None:
    if db.execute("DELETE FROM printed WHERE file NOT IN (SELECT file FROM uses)").rowcount:
        db.execute("INSERT INTO printed_words (printed_words) VALUES ('optimize')")


def _matching(db: sqlite3.Connection, words: list[str]) -> dict[str, str]:
    """One matching message, or else the print of one matching attachment, for each conversation that has any."""
    found: dict[str, str] = {}
    for rows, index in (("printed JOIN uses USING (file)", "printed_words"), ("messages", "words")):
        if any(
            " " in searchable(word) for word in words
        ):  # a script with no spaces, in which this index finds no words
            where = " AND ".join(["instr(folded(CAST(text AS BLOB)), ?)"] * len(words))
            values = words
        else:
            where = f"number IN (SELECT rowid FROM {index} WHERE {index} MATCH ?)"
            values = [" ".join(f"{phrase_query(word)}*" for word in words)]
        found |= db.execute(
            f"SELECT conversation, CAST(text AS TEXT) FROM {rows} WHERE {where} GROUP BY conversation", values
        )
    return found


def _excerpt(text: str, words: list[str]) -> str:
    start = max(0, text.casefold().find(words[0]) - 12) if text else 0
    return ("…" if start else "") + " ".join(text[start : start + 80].split())


def _storable(text: str) -> str:
    """SQLite refuses half a surrogate pair, which a clipboard or a file name can hold."""
    return text.encode(errors="replace").decode()
