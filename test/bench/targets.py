"""The speed targets, each a set of comparisons between cases of one run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bench.cases import ALONE, HAND, NVCC, OVERSIZE, Case
from bench.hardware import Hardware
from bench.results import STEADY, WHOLE, Results, Spread
from bench.workloads import (
    ALL_BASELINES,
    APPLICATIONS,
    BASELINES,
    HOST_BOUND,
    IRREGULAR,
    IRREGULAR_BASELINES,
    LAUNCH_COST,
    OVERSIZED,
    PROGRAMS,
    SIZES,
    with_size,
)

EACH_LOOP = "each loop"
STENCILS = ("jacobi", "hotspot")
PAGE_ROUNDING = 3 * 2 * (2 << 20)  # A page at both ends of a stencil's three arrays at most.
TEXTBOOK_MERGES = ("basic", "tiled", "circular")
RETAINING = ("merge", "compact", "radix_sort", "spmv", "bfs")
INSPECTED = ("spmv", "mesh", "neighbour_list")
OVERSIZED_CASES = [Case(program, OVERSIZED, "auto", 4) for program in with_size(OVERSIZED)]


@dataclass(frozen=True)
class Comparison:
    """A case's time against the best of some others'."""

    subject: str
    case: Case
    rivals: tuple[Case, ...]
    measure: str

    @property
    def cases(self) -> tuple[Case, ...]:
        return (self.case, *self.rivals)


@dataclass(frozen=True)
class Figure:
    subject: str
    value: Spread | None  # The low and the high pair one side's best run with the other's worst.
    cases: tuple[Case, ...] = ()


@dataclass(frozen=True)
class Target:
    group: str  # What --targets selects.
    name: str
    limit: float
    unit: str  # A difference of times is in µs, and a ratio in ×.
    comparisons: Sequence[Comparison] = ()


@dataclass(frozen=True)
class Verdict:
    target: Target
    figures: list[Figure]

    @property
    def measured(self) -> list[tuple[Figure, Spread]]:
        """The worst first."""
        known = [(figure, figure.value) for figure in self.figures if figure.value]
        return sorted(known, key=lambda pair: -pair[1].median)

    @property
    def missed(self) -> list[tuple[Figure, Spread]]:
        return [pair for pair in self.measured if pair[1].median > self.target.limit]

    @property
    def undecided(self) -> list[Figure]:
        return [f for f, value in self.measured if value.low <= self.target.limit < value.high]

    @property
    def word(self) -> str:
        if self.missed:
            return "missed"
        if not self.measured:
            return "not measured"
        return "met" if len(self.measured) == len(self.figures) else "incomplete"


def hand_written(program: str, size: str, devices: int) -> tuple[Case, ...]:
    return tuple(Case(program, size, HAND + name, devices) for name in ALL_BASELINES[program])


def irregular_loops(program: str) -> dict[str, str]:
    """The measures that count for an irregular program, by their subjects."""
    if program == "merge":
        return {f"merge, {loop}": loop for loop in TEXTBOOK_MERGES}
    return {program: STEADY}


def timed_targets(hardware: Hardware) -> list[Target]:
    most, unit = hardware.device_counts[-1], hardware.unit

    def against_hand(measure: str) -> list[Comparison]:
        return [
            Comparison(
                f"{p} on {n}", Case(p, "large", "auto", n), hand_written(p, "large", n), measure
            )
            for p in BASELINES
            for n in hardware.device_counts
        ]

    def against_nvcc(measure: str) -> list[Comparison]:
        return [
            Comparison(p, Case(p, "large", ALONE), (Case(p, "large", NVCC),), measure)
            for p in PROGRAMS
        ]

    def auto_against(measure: str, *ways: tuple[str, int]) -> list[Comparison]:
        return [
            Comparison(
                f"{p} {s}", Case(p, s, "auto", most), tuple(Case(p, s, *w) for w in ways), measure
            )
            for p in PROGRAMS
            for s in SIZES
        ]

    def irregular(program: str, rivals: tuple[Case, ...]) -> list[Comparison]:
        case = Case(program, IRREGULAR, "auto", most)
        return [Comparison(s, case, rivals, loop) for s, loop in irregular_loops(program).items()]

    bound = Case("jacobi", HOST_BOUND, "auto", most)
    launch = Case(LAUNCH_COST, "tiny", ALONE)
    one, forced = ("auto", 1), (("always", most), ("never", most))
    steady, whole = "steady loop", "whole program"
    hand, single = "Large, against hand-written", "One GPU, against plain nvcc"
    alone = f"`auto` against one {unit}"
    better = "`auto` against the better of `always` and `never`"
    return [
        Target("hand", f"{hand}: {steady}", 1.03, "×", against_hand(EACH_LOOP)),
        Target("hand", f"{hand}: {whole}", 1.10, "×", against_hand(WHOLE)),
        Target(
            "host",
            f"Jacobi 4096² on {most} {unit}s, against hand-written (1.2 times faster)",
            1 / 1.2,
            "×",
            [Comparison("jacobi", bound, hand_written("jacobi", HOST_BOUND, most), STEADY)],
        ),
        Target(
            "applications",
            f"An application on {most} {unit}s, against plain nvcc (retains 0.9 of its speed)",
            1 / 0.9,
            "×",
            [
                Comparison(p, Case(p, "large", "auto", most), (Case(p, "large", NVCC),), STEADY)
                for p in APPLICATIONS
            ],
        ),
        Target("one", f"{single}: {steady}", 1.02, "×", against_nvcc(STEADY)),
        Target("one", f"{single}: {whole}", 1.02, "×", against_nvcc(WHOLE)),
        Target(
            "one",
            "One GPU: host time added to a launch",
            1,
            "µs",
            [Comparison("small kernel", launch, (launch.reference,), STEADY)],
        ),
        Target("auto", f"{alone}: {steady}", 1.05, "×", auto_against(STEADY, one)),
        Target("auto", f"{alone}: {whole}", 1.05, "×", auto_against(WHOLE, one)),
        Target("auto", f"{better}: {steady}", 1.10, "×", auto_against(STEADY, *forced)),
        Target("auto", f"{better}: {whole}", 1.10, "×", auto_against(WHOLE, *forced)),
        Target(
            IRREGULAR,
            f"Irregular on {most} {unit}s, against plain nvcc (retains 0.85 of its speed)",
            1 / 0.85,
            "×",
            [c for p in RETAINING for c in irregular(p, (Case(p, IRREGULAR, NVCC),))],
        ),
        Target(
            IRREGULAR,
            f"Irregular on {most} {unit}s, against hand-written",
            1.05,
            "×",
            [
                comparison
                for p in IRREGULAR_BASELINES
                for comparison in irregular(p, hand_written(p, IRREGULAR, most))
            ],
        ),
    ]


def best(results: Results, cases: Sequence[Case], measure: str) -> Spread | None:
    """The time with the lowest median, if all are known."""
    times = [time for case in cases if (time := results.time(case, measure))]
    return min(times, key=lambda time: time.median) if len(times) == len(cases) else None


def compare(results: Results, comparison: Comparison, unit: str) -> Iterator[Figure]:
    measures = [comparison.measure]
    if comparison.measure == EACH_LOOP:
        known = results.cases.get(comparison.case)
        measures = known.loops if known and known.loops else [STEADY]
    for measure in measures:
        own = results.time(comparison.case, measure)
        rival = best(results, comparison.rivals, measure)
        value = None
        if own and rival:
            pairs = (own.median, rival.median), (own.low, rival.high), (own.high, rival.low)
            value = Spread(*(a / b if unit == "×" else 1000 * (a - b) for a, b in pairs))
        loop = f", {measure}" if len(measures) > 1 else ""
        yield Figure(comparison.subject + loop, value, comparison.cases)


def exactly(subject: str, value: float | None) -> Figure:
    return Figure(subject, None if value is None else Spread(value, value, value))


def judge_memory(results: Results) -> Verdict:
    def share(program: str, devices: int) -> float | None:
        whole = results.stats(Case(program, "large", ALONE))
        split = results.stats(Case(program, "large", "auto", devices))
        if not whole or not split:
            return None
        peak = max(split["peak_device_bytes"]) - PAGE_ROUNDING
        return float(peak * devices / whole["peak_device_bytes"][0])

    most = results.hardware.device_counts[-1]
    name = f"A stencil's peak memory, less {PAGE_ROUNDING >> 20} MiB of pages, against its share"
    figures = [exactly(f"{program} on {most}", share(program, most)) for program in STENCILS]
    return Verdict(Target("memory", name, 1.15, "×"), figures)


def inspection_steps(results: Results, case: Case) -> float | None:
    """The mean time of an inspection, in steps. It is unknown if nothing was inspected."""
    stats, step = results.stats(case), results.time(case, STEADY)
    if not stats or not step or not stats.get("inspections"):
        return None
    return float(1000 * stats["inspection_seconds"] / stats["inspections"] / step.median)


def percent_at_home(results: Results, case: Case) -> float | None:
    """The launches that were not split, of all launches."""
    stats = results.stats(case)
    if not stats or not stats.get("kernels"):
        return None
    every, split = (sum(k[key] for k in stats["kernels"]) for key in ("launches", "split_launches"))
    return float(100 * (every - split) / every)


def judge_irregular(results: Results) -> list[Verdict]:
    def fullness(case: Case) -> float | None:
        stats = results.stats(case)
        return float(max(stats["peak_device_bytes"]) / case.memory_limit) if stats else None

    most = results.hardware.device_counts[-1]
    costs = [
        exactly(p, inspection_steps(results, Case(p, IRREGULAR, "auto", most))) for p in INSPECTED
    ]
    oversized = f"{OVERSIZE} times `GPUPART_MEMORY_LIMIT` on 4 devices"
    return [
        Verdict(Target(IRREGULAR, "An inspection, against a step", 5, "×"), costs),
        Verdict(
            Target(IRREGULAR, f"{oversized}: launches that stay home", 0, "%"),
            [exactly(case.program, percent_at_home(results, case)) for case in OVERSIZED_CASES],
        ),
        Verdict(
            Target(IRREGULAR, f"{oversized}: peak memory, against the limit", 1, "×"),
            [exactly(case.program, fullness(case)) for case in OVERSIZED_CASES],
        ),
    ]


def judge_planning(results: Results) -> list[Verdict]:
    times = {
        (entry["case"], entry["kernel"], entry["devices"], entry["size"]): entry["microseconds"]
        for entry in results.planning
    }
    on_eight = {(c, k, size): time for (c, k, devices, size), time in times.items() if devices == 8}

    def verdict(name: str, limit: float, unit: str, figures: list[Figure]) -> Verdict:
        return Verdict(Target("planning", f"Planning{name}", limit, unit), figures)

    def of_case(case: str) -> list[Figure]:
        return [exactly(f"{k} {size}", t) for (c, k, size), t in on_eight.items() if c == case]

    by_size: dict[str, list[float]] = {}
    for (case, kernel, _), time in sorted(on_eight.items()):
        by_size.setdefault(f"{kernel}, {case}", []).append(time)
    flat = [exactly(name, ts[-1] / ts[0]) for name, ts in by_size.items() if len(ts) > 1]
    linear = [
        exactly(f"{k} {size}, {c}", times[c, k, 64, size] / time)
        for (c, k, size), time in on_eight.items()
        if (c, k, 64, size) in times
    ]
    return [
        verdict(" on 8 devices: a repeated launch", 2, "µs", of_case("repeated")),
        verdict(" on 8 devices: an argument changes", 20, "µs", of_case("changing")),
        verdict(" on 8 devices: the footprints change", 20, "µs", of_case("moving")),
        verdict(": the largest problem against the smallest", 1.5, "×", flat),
        verdict(": 64 devices against 8", 8, "×", linear),
    ]


def judge(results: Results) -> list[Verdict]:
    timed = [
        Verdict(t, [figure for c in t.comparisons for figure in compare(results, c, t.unit)])
        for t in timed_targets(results.hardware)
    ]
    return [*timed, *judge_irregular(results), judge_memory(results), *judge_planning(results)]
