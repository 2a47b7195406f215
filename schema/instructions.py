"""Reads the machine code that a kernel record keeps."""

from typing import NamedTuple

_MACHINES = {
    "x86_64": ("CS_ARCH_X86", "CS_MODE_64"),
    "aarch64": ("CS_ARCH_ARM64", "CS_MODE_ARM"),
}


class Instruction(NamedTuple):
    address: int
    mnemonic: str
    operands: str


def disassemble(code: bytes | None, architecture: str | None) -> list[Instruction]:
    """Empty unless the code is for x86-64 or AArch64."""
    if not code or architecture not in _MACHINES:
        return []
    import capstone

    disassembler = capstone.Cs(*(getattr(capstone, name) for name in _MACHINES[architecture]))
    disassembler.skipdata = True
    return [Instruction(at, *text) for at, _, *text in disassembler.disasm_lite(code, 0)]
