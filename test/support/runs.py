"""Runs a program that gpupart-nvcc built on several machines, and checks what it did.

Every run must succeed and print what the unsplit run prints. In lit tests this is %check-runs:

    RUN: gpupart-nvcc --sim %s -o %t
    RUN: %check-runs --split step --home enqueue --peer-bytes 4096 -- %t ARGUMENTS...

Simulated programs run with and without peer access, under the footprint check, and the runtime's
count of bytes between devices must equal the simulator's.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

DEVICE_COUNTS = (1, 2, 3, 4, 8)
TIMEOUT_S = 600


class Failure(Exception):
    """A program did not do what was expected of it."""


def require(condition: bool, message: str) -> None:
    if not condition:
        raise Failure(message)


@dataclass(frozen=True)
class Machine:
    devices: int
    peer_access: bool = True
    split: str = "always"
    home: int = 0  # Only the simulator can choose it.
    quirk: tuple[str, str] | None = None  # A further variable, or another value for one below.

    def environment(self) -> dict[str, str]:
        return {
            "GPUPART_DEVICES": str(self.devices),
            "GPUPART_SPLIT": self.split,
            "GPUPART_SIM_GPUS": str(self.devices),
            "GPUPART_SIM_HOME": str(self.home),
            "GPUPART_SIM_PEER": "on" if self.peer_access else "off",
            "GPUPART_SIM_HOST_RACES": "stop",
        } | dict([self.quirk] if self.quirk else [])


UNSPLIT = Machine(1, split="never")


@dataclass(frozen=True)
class Kernel:
    name: str
    launches: int
    split_launches: int
    reason: str | None


@dataclass(frozen=True)
class Run:
    command_line: str  # Repeats the run in a shell.
    stdout: str
    peer_bytes: int
    kernels: list[Kernel]

    def require(self, condition: bool, message: str) -> None:
        require(condition, f"{self.command_line}\n{message}")

    def named(self, name: str) -> list[Kernel]:
        """The kernels whose full names hold `name` as a word: at least one."""
        found = [k for k in self.kernels if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", k.name)]
        self.require(bool(found), f"no kernel named {name} ran")
        return found

    def require_split(self, name: str) -> None:
        for k in self.named(name):
            self.require(0 < k.split_launches == k.launches, f"not every launch was split: {k}")

    def require_home(self, name: str) -> None:
        for k in self.named(name):
            self.require(k.split_launches == 0, f"a launch was split: {k}")


def execute(command: Sequence[str], settings: dict[str, str]) -> str:
    """The standard output of a command, which must succeed."""
    try:
        done = subprocess.run(
            command,
            env=os.environ | settings,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=TIMEOUT_S,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Failure(f"{command_line(command, settings)}\n{error}") from error
    require(
        done.returncode == 0,
        f"{command_line(command, settings)}\nexit status {done.returncode}\n"
        f"{done.stdout[-1000:]}{done.stderr[-3000:]}",
    )
    return done.stdout


def command_line(command: Sequence[str], settings: dict[str, str]) -> str:
    return shlex.join([*(f"{name}={value}" for name, value in settings.items()), *command])


@dataclass(frozen=True)
class Program:
    path: str
    simulated: bool = True

    def machines(self, counts: Iterable[int] = DEVICE_COUNTS) -> list[Machine]:
        """A machine of each size. Only the simulator can take peer access away."""
        return [
            Machine(devices, peer_access)
            for devices in counts
            for peer_access in (True, False)
            if peer_access or (self.simulated and devices > 1)
        ]

    def run(self, machine: Machine, arguments: Iterable[object] = ()) -> Run:
        command = [self.path, *map(str, arguments)]
        with tempfile.TemporaryDirectory() as folder:
            runtime_file, simulator_file = Path(folder, "runtime"), Path(folder, "simulator")
            files = {"GPUPART_STATS": str(runtime_file), "GPUPART_SIM_STATS": str(simulator_file)}
            stdout = execute(command, machine.environment() | files)
            stats = json.loads(runtime_file.read_text())
            kernels = [
                Kernel(k["name"], k["launches"], k["split_launches"], k["reason"])
                for k in stats["kernels"]
            ]
            line = command_line(command, machine.environment())
            run = Run(line, stdout, stats["peer_bytes"], kernels)
            if self.simulated:
                counted = json.loads(simulator_file.read_text())["peer_bytes"]
                # Only the simulator sees what kernels access through the shared view.
                if stats["view_launches"] > 0:
                    return Run(line, stdout, counted, kernels)
                # The simulator does not count what moves between devices that share a GPU.
                shared = int(machine.environment()["GPUPART_SIM_GPUS"]) < machine.devices
                run.require(
                    counted <= run.peer_bytes if shared else counted == run.peer_bytes,
                    f"the runtime reports {run.peer_bytes} peer bytes, the simulator {counted}",
                )
        return run

    def run_alike(
        self, machines: Iterable[Machine], arguments: Sequence[object], expected: str
    ) -> dict[Machine, Run]:
        """Runs on each machine, and requires the output `expected`."""
        runs = {machine: self.run(machine, arguments) for machine in machines}
        for run in runs.values():
            run.require(run.stdout == expected, f"printed\n{run.stdout}instead of\n{expected}")
        return runs


def run_main(main: Callable[[], None]) -> None:
    """Turns a Failure into a message and an exit status."""
    try:
        main()
    except Failure as failure:
        sys.exit(f"FAILED: {failure}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--gpu", action="store_true", help="the program is built for real GPUs")
    parser.add_argument("--devices", nargs="+", type=int, default=DEVICE_COUNTS, metavar="N")
    parser.add_argument("--split", nargs="+", default=[], help="kernels whose every launch splits")
    parser.add_argument("--home", nargs="+", default=[], help="kernels that never split")
    parser.add_argument("--peer-bytes", type=int, help="the most that may move on 4 devices")
    parser.add_argument("program")
    parser.add_argument("arguments", nargs="*")
    options = parser.parse_args()
    if options.peer_bytes is not None and 4 not in options.devices:
        parser.error("--peer-bytes needs a run on 4 devices")

    program = Program(options.program, simulated=not options.gpu)
    expected = program.run(UNSPLIT, options.arguments).stdout
    runs = program.run_alike(program.machines(options.devices), options.arguments, expected)
    for machine, run in runs.items():
        for name in options.split if machine.devices > 1 else []:
            run.require_split(name)
        for name in options.home:
            run.require_home(name)
        if machine.devices == 4 and options.peer_bytes is not None:
            run.require(run.peer_bytes <= options.peer_bytes, f"{run.peer_bytes} bytes moved")
    print(expected, end="")


if __name__ == "__main__":
    run_main(main)
