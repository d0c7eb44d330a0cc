"""Chooses the cases that the targets need, and runs them in batches."""

import json
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from bench import projection
from bench.batch import Job, Outcome, run_batch
from bench.cases import ALONE, TRACE, Case
from bench.hardware import free_host_mebibytes
from bench.results import Measurement, Results
from bench.targets import OVERSIZED_CASES, STENCILS, judge, timed_targets
from bench.workloads import (
    BASELINES,
    HOST_BOUND,
    IRREGULAR,
    LAUNCH_COST,
    ONE_SOURCE,
    SIZES,
    WORKLOADS,
    with_size,
)
from support.runs import execute, require

GROUPS = (
    "hand",
    "host",
    "applications",
    "one",
    "auto",
    IRREGULAR,
    "memory",
    "planning",
    "projection",
)
MOST_RUNS = 3  # Times the repeats, for a case whose spread leaves a verdict open.


@dataclass(frozen=True)
class Choice:
    groups: Sequence[str]
    programs: Sequence[str]
    sizes: Sequence[str]
    repeats: int
    seconds: float
    jobs: int

    def takes(self, case: Case) -> bool:
        if case.program == LAUNCH_COST:
            return True
        return case.program in self.programs and (case.size in self.sizes or case.size not in SIZES)


class Run(NamedTuple):
    case: Case
    counts: bool = False  # It gathers statistics, which cost time, so it is not timed.


def timed_cases(results: Results, choice: Choice) -> list[Case]:
    targets = [t for t in timed_targets(results.hardware) if t.group in choice.groups]
    cases = [case for t in targets for comparison in t.comparisons for case in comparison.cases]
    if "hand" in choice.groups:  # What speed-ups are measured from.
        cases += [Case(program, "large", "auto") for program in BASELINES]
    cases = [*filter(choice.takes, cases)]
    if "projection" in choice.groups:
        cases.append(projection.calibration(results))
    return [*dict.fromkeys(cases)]


def single_runs(results: Results, choice: Choice, timed: Sequence[Case]) -> list[Run]:
    """What is run once: for statistics, for traces, and for the results to compare with."""
    most = results.hardware.device_counts[-1]
    big = ("large", HOST_BOUND)
    counted = [c for c in timed if c.way == "auto" and c.devices > 1 and c.size in big]
    traced = []
    if "memory" in choice.groups:
        for way in ((ALONE, 1), ("auto", most)):
            counted += filter(choice.takes, (Case(p, "large", *way) for p in STENCILS))
    if "projection" in choice.groups:
        counts = {1, most, *projection.DEVICE_COUNTS}
        programs = [program for program in BASELINES if program in choice.programs]
        traced = [Case(program, "large", TRACE, n) for program in programs for n in counts]
        traced += [Case("jacobi", "large", TRACE, n) for n in (1, most)]
    shown = []  # These are timed for the tables, and no target needs their spread.
    if IRREGULAR in choice.groups:
        split = [Case(p, s, "auto", most) for s in (IRREGULAR, ONE_SOURCE) for p in with_size(s)]
        counted += filter(choice.takes, (*split, *OVERSIZED_CASES))
        shown = [case for case in split if choice.takes(case) and case not in timed]
    references = [c.reference for c in (*timed, *counted) if c.reference not in timed]
    uncounted = references + traced + shown
    return [*dict.fromkeys([*(Run(c, True) for c in counted), *map(Run, uncounted)])]


def batches(runs: Iterable[Run], results: Results, jobs: int) -> Iterator[list[Run]]:
    """Runs of one size and program stay together, as far as they fit in memory."""
    gpu_room, host_room = 0.9 * results.hardware.mebibytes, 0.7 * free_host_mebibytes()
    batch: list[Run] = []
    for run in sorted(runs, key=lambda run: (run.case.size, run.case.program)):
        cases = [case for case, _ in (*batch, run)]
        on_gpu = sum(case.mebibytes(results.hardware) for case in cases)
        on_host = sum(2 * WORKLOADS[c.program][c.size].mebibytes + 500 for c in cases)
        if batch and (len(batch) == jobs or on_gpu > gpu_room or on_host > host_room):
            yield batch
            batch = []
        batch.append(run)
    if batch:
        yield batch


def record(results: Results, run: Run, outcome: Outcome, written: Path) -> None:
    measurement = results.cases.setdefault(run.case, Measurement())
    if run.counts:
        if measurement.check(outcome):
            measurement.stats = json.loads(written.read_text())
        return
    measurement.add(outcome)
    if run.case.way == TRACE:
        results.traces[run.case] = []
        if not measurement.error and written.exists():
            operations = projection.condense(json.loads(written.read_text()))
            results.traces[run.case] = [[*operation] for operation in operations]


def run_together(folder: Path, results: Results, batch: Sequence[Run]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        files = [Path(scratch, str(index)) for index in range(len(batch))]
        jobs = []
        for (case, counts), file in zip(batch, files):
            settings = case.settings(results.hardware)
            if counts or case.way == TRACE:
                settings["GPUPART_STATS" if counts else "GPUPART_TRACE"] = str(file)
            program = folder / "bin" / case.executable
            jobs.append(Job([str(program), *map(str, case.arguments)], settings))
        for run, outcome, file in zip(batch, run_batch(jobs), files):
            record(results, run, outcome, file)


def measure(folder: Path, results: Results, choice: Choice) -> None:
    """Every case runs once. Then, while there is time, each is repeated, and those whose spread
    leaves a verdict open are repeated further."""
    begin = time.monotonic()
    if "planning" in choice.groups and (planning := folder / "bin" / "planning").exists():
        results.planning = json.loads(execute([str(planning)], {}))["results"]
    timed = timed_cases(results, choice)
    once = single_runs(results, choice, timed)
    for case in (*timed, *(run.case for run in once)):
        program = folder / "bin" / case.executable
        require(program.exists(), f"{program} has not been built")
    for turn in range(choice.repeats * MOST_RUNS if choice.repeats > 1 else 1):
        cases = timed
        if turn >= choice.repeats:
            unsure = {c for v in judge(results) for figure in v.undecided for c in figure.cases}
            cases = [case for case in timed if case in unsure]
        runs = [Run(case) for case in cases if turn == 0 or not results.error(case)]
        runs += once if turn == 0 else []
        done = 0
        for batch in batches(runs, results, choice.jobs):
            if turn > 0 and time.monotonic() - begin > choice.seconds:
                break
            run_together(folder, results, batch)
            done += len(batch)
            results.seconds = time.monotonic() - begin
        if done == 0:
            return
        print(f"round {turn + 1}: {done} runs, until {results.seconds:.0f} s", file=sys.stderr)
