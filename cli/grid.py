"""Plain text tables that fit the terminal and never cut a cell."""

import os
import shutil
import sys
import textwrap
from collections.abc import Container, Iterator, Sequence
from itertools import zip_longest

_GAP = "  "


def screen_width() -> int:
    """A pipe or a file has no edge, so there each row stays on one line."""
    if sys.stdout.isatty() or "COLUMNS" in os.environ:
        return shutil.get_terminal_size().columns
    return sys.maxsize


def grid(
    header: Sequence[str], columns: Sequence[Sequence[str]], right: Container[str], width: int
) -> Iterator[str]:
    """Lines of a table. Text wraps at spaces; if that is too little, each row becomes a list."""
    distinct = [{name, *cells} for name, cells in zip(header, columns, strict=True)]
    widths = [max(map(_width, cells)) for cells in distinct]
    room = width - len(_GAP) * (len(header) - 1)
    if sum(widths) > room:
        least = [
            most if name in right else _longest_word(cells, most)
            for name, cells, most in zip(header, distinct, widths, strict=True)
        ]
        if sum(least) > room and len(header) > 1:
            return _records(header, columns)
        widths = _share(least, widths, room)
    laid = [
        {cell: _lay(cell, size, name in right) for cell in cells}
        for name, cells, size in zip(header, distinct, widths, strict=True)
    ]
    return _lines(header, columns, laid, widths)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _longest_word(cells: set[str], most: int) -> int:
    """Prose in a column narrower than 16 is not readable."""
    return max(min(most, 16), *(_width(word) for cell in cells for word in cell.split(" ")))


def _share(least: list[int], most: list[int], room: int) -> list[int]:
    """Hand the spare room to the narrowest columns that can use it."""
    widths = list(least)
    for _ in range(room - sum(least)):
        widths[min((w, i) for i, w in enumerate(widths) if w < most[i])[1]] += 1
    return widths


def _lay(cell: str, width: int, right: bool) -> list[str]:
    lines = [cell]
    if _width(cell) > width:
        fits = max(width * len(cell) // _width(cell), 1)
        lines = textwrap.wrap(cell, fits, break_long_words=False, break_on_hyphens=False) or [""]
    pad = str.rjust if right else str.ljust
    return [pad(line, width + len(line) - _width(line)) for line in lines]


def _lines(
    header: Sequence[str],
    columns: Sequence[Sequence[str]],
    laid: list[dict[str, list[str]]],
    widths: list[int],
) -> Iterator[str]:
    cells = [
        [forms[name], ["-" * size], *map(forms.__getitem__, column)]
        for name, column, forms, size in zip(header, columns, laid, widths, strict=True)
    ]
    for row in zip(*cells, strict=True):
        for parts in zip_longest(*row):
            if None in parts:
                parts = tuple(part or " " * size for part, size in zip(parts, widths, strict=True))
            yield _GAP.join(parts).rstrip()


def _records(header: Sequence[str], columns: Sequence[Sequence[str]]) -> Iterator[str]:
    margin = max(map(len, header))
    for number, row in enumerate(zip(*columns, strict=True), 1):
        yield f"-- row {number} --"
        for name, cell in zip(header, row, strict=True):
            if cell:
                yield f"{name:<{margin}}{_GAP}{cell}"
