"""A case is one program at one size, run in one way on some devices."""

from typing import NamedTuple

from bench.hardware import SLICE_SMS, Hardware
from bench.workloads import MIB, OVERSIZED, WORKLOADS

NVCC = "nvcc"  # The plain build, on one whole GPU.
ALONE = "alone"  # gpupart's build, on one whole GPU.
HAND = "hand:"  # Followed by the name of a baseline.
TRACE = "trace"  # gpupart's build, always split for a few steps, on devices that may share GPUs.
# The other ways are the values of GPUPART_SPLIT.

TRACED_STEPS = 5
CONTEXT_MEBIBYTES = 700
OVERSIZE = 3  # An oversized problem takes this many times the memory that a device may have.


class Case(NamedTuple):
    program: str
    size: str
    way: str
    devices: int = 1

    def __str__(self) -> str:
        return "/".join(map(str, self))

    @property
    def reference(self) -> "Case":
        """The case whose output this one's must equal."""
        return Case(self.program, self.size, NVCC)

    @property
    def executable(self) -> str:
        if self.way.startswith(HAND):
            return f"{self.way.removeprefix(HAND)}.hand"
        return f"{self.program}.{'plain' if self.way == NVCC else 'gpupart'}"

    @property
    def arguments(self) -> tuple[int, ...]:
        arguments = WORKLOADS[self.program][self.size].arguments
        return (*arguments[:-1], TRACED_STEPS) if self.way == TRACE else arguments

    @property
    def memory_limit(self) -> int | None:
        """The bytes that each device may take."""
        if self.size != OVERSIZED or self.way == NVCC:
            return None
        return WORKLOADS[self.program][self.size].mebibytes // OVERSIZE * MIB

    def settings(self, hardware: Hardware) -> dict[str, str]:
        values: dict[str, object] = {"BENCH_GPUS": min(self.devices, hardware.gpus)}
        prefix = "BENCH" if self.way.startswith(HAND) else "GPUPART"
        if self.way != NVCC:
            values[f"{prefix}_DEVICES"] = self.devices
        if hardware.sliced and self.way not in (NVCC, ALONE, TRACE):
            values[f"{prefix}_SLICE_SMS"] = SLICE_SMS
        if self.way in ("always", "never", TRACE):
            values["GPUPART_SPLIT"] = "always" if self.way == TRACE else self.way
        if self.memory_limit:
            values["GPUPART_MEMORY_LIMIT"] = self.memory_limit
        return {name: str(value) for name, value in values.items()}

    def mebibytes(self, hardware: Hardware) -> int:
        """The most that it takes on one GPU: gpupart may need full replicas."""
        whole = self.way.startswith(HAND) or self.way == "never" or self.size == OVERSIZED
        copies = 1 if whole else -(-self.devices // hardware.gpus)
        return WORKLOADS[self.program][self.size].mebibytes * copies + CONTEXT_MEBIBYTES
