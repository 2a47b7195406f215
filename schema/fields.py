"""Reads the record classes' own annotations, so that each column is defined once."""

import dataclasses
import functools
import types
import typing
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

T = TypeVar("T")


@dataclasses.dataclass(frozen=True)
class Field:
    name: str
    type: Any
    """The annotation, without its description and without `| None`."""
    optional: bool
    doc: str | None
    """None for a field that holds other records rather than a column of its own."""
    derived: bool


@functools.cache
def fields(record: type) -> tuple[Field, ...]:
    hints = typing.get_type_hints(record, include_extras=True)
    found = []
    for field in dataclasses.fields(record):
        hint, doc = hints[field.name], None
        if typing.get_origin(hint) is typing.Annotated:
            hint, doc = typing.get_args(hint)
        union = typing.get_origin(hint) in (typing.Union, types.UnionType)
        optional = union and type(None) in typing.get_args(hint)
        if optional:
            hint = typing.get_args(hint)[0]
        found.append(Field(field.name, hint, optional, doc, not field.init))
    return tuple(found)


def columns(record: type) -> tuple[Field, ...]:
    """The fields of a record that are plain columns."""
    return tuple(field for field in fields(record) if field.doc)


def from_plain(record: type[T], plain: Mapping[str, Any]) -> T:
    """Rebuild a record from the dicts and lists that JSON or Arrow give."""
    return record(
        **{
            name: None if plain[name] is None else convert(plain[name])
            for name, convert in _converters(record)  # type: ignore[arg-type]
            if name in plain
        }
    )


@functools.cache
def _converters(record: type) -> list[tuple[str, Callable[[Any], Any]]]:
    return [(field.name, _converter(field.type)) for field in fields(record) if not field.derived]


def _converter(hint: Any) -> Callable[[Any], Any]:
    origin = typing.get_origin(hint)
    if origin is tuple:
        item = _converter(typing.get_args(hint)[0])
        return lambda values: tuple(map(item, values))
    if origin is Mapping:
        return dict
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        return functools.partial(from_plain, hint)
    return lambda value: value
