"""Instruction sets, and the thread counts that a case may ask for."""

from dataclasses import dataclass

from benchive.collector.suites import STORAGE, Target, Unsupported


@dataclass(frozen=True)
class Isa:
    bytes: int
    registers: int
    features: tuple[str, ...]

    def lanes(self, dtype: str) -> int:
        return self.bytes // STORAGE[dtype].itemsize


ISAS = {
    "sse": Isa(16, 16, ("x86_64", "sse2")),
    "avx2": Isa(32, 16, ("x86_64", "avx2", "fma")),
    "avx512": Isa(64, 32, ("x86_64", "avx512f")),
    "neon": Isa(16, 32, ("aarch64", "neon")),
}


def widest(target: Target) -> list[str]:
    present = [name for name, isa in ISAS.items() if target.features.issuperset(isa.features)]
    return present[-1:]


def pinned(target: Target, threads: int | str) -> tuple[int, ...]:
    count = target.units if threads == "all" else int(threads)
    if count > target.units:
        raise Unsupported(f"only {target.units} threads may run here")
    return target.cpus[:count]
