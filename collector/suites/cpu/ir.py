"""Writes a kernel as LLVM IR. Nothing optimises it afterwards, so it runs as written."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from benchive.collector.suites import Source
from benchive.collector.suites.cpu.isa import Isa

_TYPES = {"f32": "float", "f64": "double", "u64": "i64"}


@dataclass
class Loop:
    index: str
    carried: list[str]
    """The values that enter an iteration. The body replaces them with those that leave it."""


class Writer:
    """One function over vectors of one type. Its arguments are pointers, then `i64`s."""

    def __init__(self, isa: Isa, dtype: str, pointers: Sequence[str], integers: Sequence[str]):
        self.isa, self.scalar = isa, _TYPES[dtype]
        self.vector = f"<{isa.lanes(dtype)} x {self.scalar}>"
        self._suffix = f"v{isa.lanes(dtype)}{dtype}"
        self._arguments = [*(f"ptr %{p}" for p in pointers), *(f"i64 %{i}" for i in integers)]
        self._lines, self._block, self._numbers = ["entry:"], "entry", itertools.count()
        self._declarations: set[str] = set()

    def value(self, expression: str) -> str:
        name = f"%v{next(self._numbers)}"
        self._lines.append(f"  {name} = {expression}")
        return name

    def splat(self, number: float) -> str:
        return f"splat ({self.scalar} {number!r})"

    def apply(self, operation: str, left: str, right: str) -> str:
        return self.value(f"{operation} {self.vector} {left}, {right}")

    def multiply_add(self, a: str, b: str, c: str) -> str:
        """One FMA where the instruction set has it; otherwise a multiply and an add."""
        function, v = f"{self.vector} @llvm.fmuladd.{self._suffix}", self.vector
        self._declarations.add(f"declare {function}({v}, {v}, {v})")
        return self.value(f"call {function}({v} {a}, {v} {b}, {v} {c})")

    def address(self, pointer: str, index: int | str) -> str:
        return self.value(f"getelementptr {self.vector}, ptr {pointer}, i64 {index}")

    def load(self, pointer: str, index: int = 0) -> str:
        return self.value(f"load {self.vector}, ptr {self.address(pointer, index)}")

    def store(self, value: str, pointer: str, index: int = 0) -> None:
        address = self.address(pointer, index)
        self._lines.append(f"  store {self.vector} {value}, ptr {address}")

    def _label(self) -> str:
        self._block = f"b{next(self._numbers)}"
        return self._block

    @contextlib.contextmanager
    def loop(self, end: str, step: int = 1, carried: Sequence[str] = ()) -> Iterator[Loop]:
        """Runs at least once, until an index that starts at 0 reaches `end`."""
        before, head = self._block, self._label()
        self._lines += [f"  br label %{head}", f"{head}:"]
        top = len(self._lines)
        names = [f"%v{next(self._numbers)}" for _ in range(len(carried) + 1)]
        loop = Loop(names[0], names[1:])
        yield loop
        following, last = self.value(f"add i64 {loop.index}, {step}"), self._block
        more = self.value(f"icmp ne i64 {following}, {end}")
        types = ["i64", *[self.vector] * len(carried)]
        edges = zip(names, types, ["0", *carried], [following, *loop.carried], strict=True)
        self._lines[top:top] = [
            f"  {name} = phi {kind} [{first}, %{before}], [{later}, %{last}]"
            for name, kind, first, later in edges
        ]
        self._lines += [f"  br i1 {more}, label %{head}, label %{self._label()}", f"{self._block}:"]

    def source(self) -> Source:
        features = ",".join(f"+{feature}" for feature in self.isa.features[1:])
        attributes = f'nounwind "target-features"="{features}"'
        head = f"define void @run({', '.join(self._arguments)}) {attributes} {{"
        lines = [*sorted(self._declarations), head, *self._lines, "  ret void", "}", ""]
        return Source("llvm", "\n".join(lines))
