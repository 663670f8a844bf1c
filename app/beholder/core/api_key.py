"""The local API's key is stored as a salted hash, since Beholder only ever has to recognise it."""

import hashlib
import re
import secrets
from functools import lru_cache

_HASHED = re.compile(r"pbkdf2-sha256:([0-9a-f]{32}):([0-9a-f]{64})")
_ROUNDS = 100_000


def hashed(key: str) -> str:
    """No key, and one that is hashed already, stay as they are."""
    if not key or _HASHED.fullmatch(key):
        return key
    salt = secrets.token_hex(16)
    return f"pbkdf2-sha256:{salt}:{_digest(key.encode(errors='replace'), salt)}"


def accepts(key: str, given: bytes) -> bool:
    """`key` is hashed, or as it was typed."""
    if found := _HASHED.fullmatch(key):
        return secrets.compare_digest(_digest(given, found[1]), found[2])
    return secrets.compare_digest(given, key.encode(errors="replace"))


@lru_cache(8)  # a client sends the same key with every request
def _digest(key: bytes, salt: str) -> str:
    return hashlib.pbkdf2_hmac("sha256", key, bytes.fromhex(salt), _ROUNDS).hex()
