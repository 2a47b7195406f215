"""The host's side of a case. `module.name@revision` is found in that module's `PROCEDURES`."""

import importlib
import pkgutil
from typing import Any

from benchive.collector.outcomes import Unsupported
from benchive.collector.procedures.base import Procedure


def find_procedure(name: str) -> type[Procedure[Any]]:
    module = name.partition(".")[0]
    known: dict[str, type[Procedure[Any]]] = {}
    if any(found.name == module for found in pkgutil.iter_modules(__path__)):
        known = getattr(importlib.import_module(f"{__name__}.{module}"), "PROCEDURES", {})
    if name not in known:
        raise Unsupported(f"this release has no procedure {name}")
    return known[name]
