"""Errors that a user can act on. Any other exception is a bug."""

import difflib
from collections.abc import Iterable


class BenchiveError(Exception):
    """Bad usage or input. The message names the cause."""


class FormatError(BenchiveError):
    """A record or file breaks the archive format."""


class NewerFormatError(FormatError):
    """A file was written by a later release."""


def no_match(what: str, given: str, choices: Iterable[str]) -> BenchiveError:
    """The error for a mistyped name: it offers near matches, or else the first few choices."""
    known = {choice.casefold(): choice for choice in choices}
    near = difflib.get_close_matches(given.casefold(), known, n=3)
    hint = ""
    if near:
        hint = f" Did you mean {' or '.join(known[name] for name in near)}?"
    elif known:
        shown = sorted(known.values())
        hint = f" Choices: {', '.join(shown[:12])}{', ...' if len(shown) > 12 else '.'}"
    return BenchiveError(f"No {what} matches {given!r}.{hint}")
