"""What a suite may know about a device when it plans for it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from benchive.collector.fingerprint.topology import Topology
from benchive.schema.plans import Plan
from benchive.schema.records import Kind


@dataclass(frozen=True, kw_only=True)
class Target:
    backend: str
    kind: Kind
    vendor: str | None
    architecture: str
    """Such as `x86_64`, `aarch64`, `sm_90` or `gfx942`; empty if the driver does not tell."""
    features: frozenset[str]
    """LLVM's feature names on a CPU; otherwise `f16`, `f64`, `images`, `ptx` and extensions."""
    units: int
    """Usable threads of a CPU, or compute units of a GPU."""
    memory: int
    cache_bytes: int
    """The last cache level, all instances together."""
    peaks: Mapping[str, float] = field(default_factory=dict)
    """Physical limits in base units, by the names that recipes give as their `ceiling`."""

    max_group_size: int = 1
    wave: int = 0
    """Work-items that run in step; 0 if the driver does not tell."""
    shared_bytes: int = 0
    siblings: int = 1
    """Devices of this model under this driver, this one included."""

    topology: Topology | None = None
    cpus: tuple[int, ...] = ()
    """CPUs that may be used, with a core's second thread after every core's first."""

    def obstacle(self, plan: Plan) -> str | None:
        """Why this device cannot execute a plan, which may have been made for another."""
        if (recipe := plan.recipe) is None:
            return plan.unsupported
        if missing := sorted(set(recipe.requires) - self.features):
            return f"the device lacks {', '.join(missing)}"
        if len(recipe.launch.cpus) > self.units:
            return f"it needs {len(recipe.launch.cpus)} threads, and {self.units} may run"
        return None
