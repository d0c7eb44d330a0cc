"""Runs scenarios of irregular kernels, whose index arrays and pointers change between launches.

    PYTHONPATH=test python3 -m fuzz.irregular --seed 1000 --programs 10 --folder build/fuzz

A seed fixes a program's generated kernels, its scenarios and its machines. On each machine it must
print what it prints unsplit. A failure is cut down to one scenario and a few of its steps.
"""

import argparse
import json
import re
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from random import Random

from fuzz.gathers import has_foreign_kernel, random_source
from fuzz.run import COMPILER
from support.runs import UNSPLIT, Failure, Machine, command_line, execute, require, run_main

Settings = dict[str, str]

SEEDS_PER_PROGRAM = 10000  # The scenarios of two programs differ.
# What the runtime has learnt in one scenario, such as to put off inspections, lasts into the next.
SCENARIOS_PER_RUN = 3
COUNTS = ("inspections", "view_launches")
MIN_SPLIT_SHARE = 0.8
# The kernels of linked.h that follow pointers. One private address keeps them all at home.
FOLLOWERS = ("walk", "search", "sum_trees", "write_to_next", "read_rows", "write_rows")
BASE = {"GPUPART_SIM_PAGE": "4K", "GPUPART_SIM_LINK": "nvlink"}
# Every scenario runs on a machine of each of these kinds, and on one with some of the quirks.
KINDS: list[Settings] = [
    {},
    {"GPUPART_SPLIT": "auto", "GPUPART_SIM_SLOWDOWN": "1000"},
    {"GPUPART_SIM_LINK": "pcie"},
    {"GPUPART_SIM_PEER": "off"},
    {"GPUPART_SIM_PEER": "broken"},
    {"GPUPART_SIM_PAGE": "2M"},
    {"GPUPART_MEMORY_LIMIT": "640K"},  # The largest scenarios take more than this.
]
QUIRKS = [
    ("GPUPART_SIM_GPUS", "2"),
    ("GPUPART_SIM_MAX_PEERS", "1"),
    ("GPUPART_SIM_BREAK", "stores,down"),
    ("GPUPART_SIM_BREAK", "loads,pages,up"),
    ("GPUPART_SIM_ADDRESSES", "reused"),
    ("GPUPART_SIM_LINK", "pcie"),
    ("GPUPART_SIM_PAGE", "16K"),
    ("GPUPART_SPLIT", "auto"),
    ("GPUPART_INSPECT", "0"),
    ("GPUPART_VIEW", "0"),
]


def machines(seed: int) -> list[Settings]:
    random = Random(seed)
    chosen = []
    for kind in (*KINDS, dict(random.sample(QUIRKS, 2))):
        devices = random.randint(2, 8)
        home = 0 if "GPUPART_SIM_GPUS" in kind else random.randrange(devices)
        chosen.append(Machine(devices, home=home).environment() | BASE | kind)
    return chosen


@dataclass(frozen=True)
class Scenarios:
    program: Path
    first: int
    count: int
    steps: Sequence[int] = ()  # All, if it is empty.

    @property
    def command(self) -> list[str]:
        return [str(self.program), *map(str, (self.first, self.count, *self.steps))]

    def unsplit(self) -> str:
        return execute(self.command, UNSPLIT.environment())

    def compare(self, machine: Settings, expected: str) -> Counter[str]:
        """Counts what the runtime has done."""
        with tempfile.NamedTemporaryFile() as file:
            output = execute(self.command, machine | {"GPUPART_STATS": file.name})
            stats = json.loads(Path(file.name).read_text())
        line = command_line(self.command, machine)
        for actual, wanted in zip_longest(output.splitlines(), expected.splitlines()):
            require(actual == wanted, f"{line}\nprinted {actual!r} instead of {wanted!r}")
        counts = Counter({name: stats.get(name, 0) for name in COUNTS})
        for kernel in stats["kernels"]:
            counts.update(launches=kernel["launches"], split=kernel["split_launches"])
            counts["following"] += kernel["split_launches"] * (kernel["name"] in FOLLOWERS)
        return counts

    def failure_on(self, machine: Settings) -> Failure | None:
        expected = self.unsplit()
        try:
            self.compare(machine, expected)
        except Failure as failure:
            return failure
        return None


def cut_down(scenarios: Scenarios, machine: Settings) -> str | None:
    """Describes the first scenario that fails alone, with only the steps that its failure needs."""
    for seed in range(scenarios.first, scenarios.first + scenarios.count):
        alone = Scenarios(scenarios.program, seed, 1)
        if not (failure := alone.failure_on(machine)):
            continue
        steps = [int(step) for step in re.findall(r"^step (\d+)", alone.unsplit(), re.MULTILINE)]
        for step in reversed(steps):
            fewer = Scenarios(scenarios.program, seed, 1, [s for s in steps if s != step])
            if fewer.steps and (smaller := fewer.failure_on(machine)):
                alone, steps, failure = fewer, [*fewer.steps], smaller
        names = re.findall(r"^step .*", alone.unsplit(), re.MULTILINE)
        return f"{failure}\nafter {', '.join(names)}"
    return None


def test_scenarios(scenarios: Scenarios) -> Counter[str]:
    """Returns the counts of the first machine, which allows everything, or else one failure."""
    expected, counts = scenarios.unsplit(), []
    for machine in machines(scenarios.first):
        try:
            counts.append(scenarios.compare(machine, expected))
        except Failure as failure:
            print(f"fails: {cut_down(scenarios, machine) or failure}", flush=True)
            return Counter(failures=1)
    return counts[0]


def test(seed: int, options: argparse.Namespace) -> Counter[str]:
    """Leaves no files unless it fails."""
    program = options.folder / f"irregular_{seed}"
    source = program.with_suffix(".cu")
    source.write_text(random_source(seed, options.kernels))
    execute([*COMPILER, str(source), "-o", str(program)], {})
    total: Counter[str] = Counter()
    for done in range(0, options.scenarios, SCENARIOS_PER_RUN):
        count = min(SCENARIOS_PER_RUN, options.scenarios - done)
        total += test_scenarios(Scenarios(program, seed * SEEDS_PER_PROGRAM + done, count))
    if not total["failures"]:
        program.unlink()
        source.unlink()
    return total


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--seed", type=int, default=0, help="of the first program")
    parser.add_argument("--programs", type=int, default=1)
    parser.add_argument("--kernels", type=int, default=30, help="generated for each program")
    parser.add_argument("--scenarios", type=int, default=30, help="that each program runs")
    parser.add_argument("--folder", type=lambda name: Path(name).resolve(), required=True)
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)

    total: Counter[str] = Counter()
    seeds = range(options.seed, options.seed + options.programs)
    for seed in seeds:
        total += test(seed, options)
        print(
            f"after seed {seed}: {total['split']} of {total['launches']} launches split, "
            f"{total['view_launches']} through the view, with {total['inspections']} inspections",
            flush=True,
        )
    require(not total["failures"], f"{total['failures']} runs")
    require(total["split"] >= MIN_SPLIT_SHARE * total["launches"], "too few launches split")
    if any(not has_foreign_kernel(seed) for seed in seeds):
        require(total["following"] > 0, "no kernel that follows pointers has split")
    for name in COUNTS:
        require(total[name] >= options.programs * options.scenarios, f"too few {name}")


if __name__ == "__main__":
    run_main(main)
