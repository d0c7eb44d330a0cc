"""The bytes that irregular programs move in a steady step, counted on four simulated GPUs.

The programs are in moving/. The simulator's count is used, since it includes what kernels access
in place, which the runtime cannot see.
"""

import json
import re
import tempfile
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from bench import tables
from bench.build import HERE, ROOT
from bench.targets import TEXTBOOK_MERGES
from support.runs import UNSPLIT, Machine, command_line, execute, require

MACHINE = Machine(4).environment() | {"GPUPART_SIM_PAGE": "4K", "GPUPART_SIM_LINK": "nvlink"}
# By the fourth step, both buffers of a ping-pong are distributed and have been used as they lie.
FEW_STEPS, MORE_STEPS = 4, 6
OUTPUT, CROSSING, HALO = "The output", "The elements that change device", "The true halo"


@dataclass(frozen=True)
class Subject:
    name: str
    program: str
    against: str  # What the program works out from its data.
    limit: float
    arguments: tuple[int, ...] = ()  # Those after the number of steps.


SUBJECTS = [
    *(
        Subject(f"`merge_{name}`, inputs {inputs}", "merge", OUTPUT, 0.1, (kernel, rewrite))
        for rewrite, inputs in enumerate(("at rest", "rewritten"))
        for kernel, name in enumerate(TEXTBOOK_MERGES, 1)
    ),
    Subject("`compact`", "compact", CROSSING, 1.25),
    Subject("`radix_sort`, one pass", "radix_sort", CROSSING, 1.25),
    Subject("`spmv`, banded", "spmv", HALO, 2),
    Subject("`mesh`", "mesh", HALO, 2),
    Subject("`neighbour_list`", "neighbour_list", HALO, 2),
    Subject("`cell_list`, outside its sort", "cell_list", HALO, 2),
]


@dataclass(frozen=True)
class Count:
    moved: float
    needed: float


def count(command: Sequence[str]) -> Count:
    """The bytes of a whole run. Its launches must split, and its results be those of one GPU."""
    with tempfile.TemporaryDirectory() as folder:
        runtime, simulator = Path(folder, "runtime"), Path(folder, "simulator")
        files = {"GPUPART_STATS": str(runtime), "GPUPART_SIM_STATS": str(simulator)}
        output = execute(command, MACHINE | files)
        kernels = json.loads(runtime.read_text())["kernels"]
        moved = json.loads(simulator.read_text())["peer_bytes"]
    line = command_line(command, MACHINE)
    require(output == execute(command, UNSPLIT.environment()), f"{line}\nits results differ")
    at_home = [kernel["name"] for kernel in kernels if not kernel["split_launches"]]
    require(not at_home, f"{line}\nnever split: {', '.join(at_home)}")
    return Count(moved, int(re.findall(r"^need (\d+)$", output, re.MULTILINE)[0]))


def steady_step(subject: Subject, folder: Path) -> Count:
    few, more = (
        count([str(folder / subject.program), *map(str, (steps, *subject.arguments))])
        for steps in (FEW_STEPS, MORE_STEPS)
    )
    steps = MORE_STEPS - FEW_STEPS
    return Count((more.moved - few.moved) / steps, (more.needed - few.needed) / steps)


def row(subject: Subject, step: Count) -> list[str]:
    ratio = step.moved / step.needed
    return [
        subject.name,
        f"{step.moved:,.0f}",
        f"{subject.against}: {step.needed:,.0f}",
        tables.amount(ratio, "×"),
        f"{subject.limit:g} ×",
        "met" if ratio <= subject.limit else "**missed**",
    ]


def measure(programs: Iterable[str], compiler: Path, folder: Path, jobs: int) -> str:
    """Builds into `folder` those of the programs that have a target, and returns the table."""
    subjects = [subject for subject in SUBJECTS if subject.program in programs]
    require(bool(subjects), "none of these programs has a target for its traffic")
    folder.mkdir(parents=True, exist_ok=True)

    def build(program: str) -> None:
        source, target = HERE / "moving" / f"{program}.cu", folder / program
        execute([str(compiler), "--sim", "-O1", f"-I{ROOT}", str(source), "-o", str(target)], {})

    with ThreadPoolExecutor(jobs) as pool:
        list(pool.map(build, {subject.program for subject in subjects}))
        steps = list(pool.map(lambda subject: steady_step(subject, folder), subjects))
    header = ["Program", "Bytes a step", "Against", "Ratio", "Limit", "Verdict"]
    machine = "Counted on four simulated GPUs with NVLink and pages of 4 KiB, always split.\n\n"
    return machine + tables.table(header, map(row, subjects, steps))
