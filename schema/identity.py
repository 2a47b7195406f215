"""Content hashes that name things. They are part of the format and never change."""

import hashlib
import json
from collections.abc import Mapping

_canonical = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode


def digest(*parts: object) -> str:
    """16 hex digits that stand for JSON-like parts, whatever the order of their keys."""
    return hashlib.sha256(_canonical(parts).encode()).hexdigest()[:16]


def content_hash(data: bytes) -> str:
    """32 hex digits that stand for the bytes of a file or of machine code."""
    return hashlib.sha256(data).hexdigest()[:32]


def case_id(benchmark: str, revision: int | None, params: Mapping[str, str]) -> str:
    return digest(benchmark, revision, dict(params))


def variant_id(variant: Mapping[str, str]) -> str:
    return digest(dict(variant)) if variant else _NO_VARIANT


_NO_VARIANT = digest({})
