"""The results as Markdown tables."""

from collections.abc import Iterable, Sequence

from bench import projection
from bench.cases import ALONE, NVCC, Case
from bench.results import STEADY, WHOLE, Results, Spread
from bench.targets import Verdict, best, hand_written, irregular_loops, percent_at_home
from bench.workloads import (
    BASELINES,
    HOST_BOUND,
    IRREGULAR,
    IRREGULAR_BASELINES,
    MIB,
    ONE_SOURCE,
    PROGRAMS,
    SIZES,
    with_size,
)

NONE = "-"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Rows with no figure are left out, and so is a table of only those."""
    filled = [row for row in rows if set(row[1:]) != {NONE}]
    lines = [header, ["---"] * len(header), *filled] if filled else []
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 or value == 0 else f"{value:#.3g}".rstrip(".")


def with_spread(time: Spread | None) -> str:
    """The median, and half the range."""
    if not time:
        return NONE
    half = 50 * (time.high - time.low) / time.median
    return number(time.median) + (f" ±{half:.0f}%" if half >= 0.5 else "")


def amount(value: float, unit: str) -> str:
    return f"{value:.3f}×" if unit == "×" else f"{value:.2f} {unit}"


def targets(verdicts: Sequence[Verdict]) -> str:
    def row(verdict: Verdict) -> list[str]:
        target, measured = verdict.target, verdict.measured
        worst = NONE
        if measured:
            worst = f"{amount(measured[0][1].median, target.unit)} ({measured[0][0].subject})"
        within = f"{len(measured) - len(verdict.missed)} of {len(verdict.figures)}"
        word = f"**{verdict.word}**" if verdict.missed else verdict.word
        return [target.name, f"{round(target.limit, 3):g} {target.unit}", worst, within, word]

    return table(["Target", "Limit", "Worst", "Within it", "Verdict"], map(row, verdicts))


def misses(verdicts: Sequence[Verdict], most: int | None = None) -> str:
    """A star marks a miss whose best run against the other side's worst is within the limit."""
    lines = []
    for verdict in verdicts:
        missed = [
            f"{figure.subject} {amount(value.median, verdict.target.unit)}"
            + ("\\*" if figure in verdict.undecided else "")
            for figure, value in verdict.missed[:most]
        ]
        if others := len(verdict.missed) - len(missed):
            missed.append(f"{others} more in results.json")
        lines += [f"- {verdict.target.name}: {'; '.join(missed)}\n"] if missed else []
    return "".join(lines)


def traffic(results: Results, case: Case) -> list[str]:
    stats = results.stats(case)
    if not stats:
        return [NONE, NONE]
    sizes = stats["peer_bytes"], max(stats["peak_device_bytes"])
    return ["<0.01" if 0 < size < MIB / 100 else number(size / MIB) for size in sizes]


def against_hand(results: Results, counts: Sequence[int]) -> str:
    def row(program: str, size: str, devices: int) -> list[str]:
        own, rivals = Case(program, size, "auto", devices), hand_written(program, size, devices)
        cells = [f"`{program} {' '.join(map(str, own.arguments))}` on {devices}"]
        for measure in (STEADY, WHOLE):
            cells += map(with_spread, (results.time(own, measure), best(results, rivals, measure)))
        pairs = zip(traffic(results, own), traffic(results, rivals[0]))
        return cells + [NONE if a == b == NONE else f"{a} / {b}" for a, b in pairs]

    rows = [row(program, "large", devices) for program in BASELINES for devices in counts]
    header = ["Program", "Step, ms", "By hand", "Whole, ms", "By hand"]
    header += ["MiB moved / by hand", "Peak MiB / by hand"]
    return table(header, [*rows, row("jacobi", HOST_BOUND, counts[-1])])


def mechanisms(results: Results, case: Case) -> list[str]:
    stats, at_home = results.stats(case), percent_at_home(results, case)
    if not stats or at_home is None:
        return [NONE] * 4
    counts = [str(stats.get(key, NONE)) for key in ("inspections", "view_launches")]
    return [f"{at_home:.0f}%", *counts, traffic(results, case)[1]]


def irregular(results: Results) -> str:
    most = results.hardware.device_counts[-1]

    def row(case: Case, loop: str) -> list[str]:
        name = f"`{case.program} {' '.join(map(str, case.arguments))}`"
        whole, own = results.time(case.reference, loop), results.time(case, loop)
        hand = None
        if case.program in IRREGULAR_BASELINES:
            hand = best(results, hand_written(case.program, case.size, most), loop)
        return [
            name if loop == STEADY else f"{name}, {loop}",
            *map(with_spread, (whole, own, hand)),
            f"{whole.median / own.median:.2f}" if whole and own else NONE,
            *mechanisms(results, case),
        ]

    header = ["Program", "nvcc, one GPU", f"`auto` on {most}", "By hand", "Speed against nvcc"]
    header += ["Launches at home", "Inspections", "Launches through the view", "Peak MiB"]
    rows = [
        row(Case(program, size, "auto", most), loop)
        for size in (IRREGULAR, ONE_SOURCE)
        for program in with_size(size)
        for loop in irregular_loops(program).values()
    ]
    return table(header, rows)


def ways(results: Results, measure: str) -> str:
    most = results.hardware.device_counts[-1]
    columns = [(NVCC, 1), (ALONE, 1), ("auto", 1)]
    columns += [(way, most) for way in ("never", "always", "auto")]
    header = ["Program", "nvcc, one GPU", "gpupart, one GPU", f"One {results.hardware.unit}"]
    header += [f"`{way}` on {devices}" for way, devices in columns[3:]]
    rows = [
        [f"{p} {s}", *(with_spread(results.time(Case(p, s, *way), measure)) for way in columns)]
        for p in PROGRAMS
        for s in SIZES
    ]
    return table(header, rows)


def memory(results: Results) -> str:
    most = results.hardware.device_counts[-1]
    rows = [[p, *traffic(results, Case(p, "large", "auto", most))] for p in PROGRAMS]
    return table([f"Large, `auto` on {most}", "MiB moved", "Peak MiB on a device"], rows)


def projected(speed_ups: projection.SpeedUps) -> str:
    counts = projection.DEVICE_COUNTS
    rows = [
        [f"{program}, {link}", *(number(points[n]) if n in points else NONE for n in counts)]
        for program, by_link in speed_ups.items()
        for link, points in by_link.items()
    ]
    return table(["GPUs", *map(str, counts)], rows)


def report(results: Results, verdicts: Sequence[Verdict], speed_ups: projection.SpeedUps) -> str:
    sections = {
        "Against hand-written code": against_hand(results, results.hardware.device_counts),
        "Irregular programs, ms a step": irregular(results),
        "Steady loop, ms a step": ways(results, STEADY),
        "Whole program, ms": ways(results, WHOLE),
        "Traffic and memory": memory(results),
        "Projected speed-up over one GPU: a model, not a measurement": projected(speed_ups),
        "Missed (\\* within the spread of the runs)": misses(verdicts),
        "Targets": targets([verdict for verdict in verdicts if verdict.measured]),
        "Failed, and so not timed": "".join(f"- {c}: {e}\n" for c, e in results.errors().items()),
    }
    text = f"{results.hardware.describe()}. Medians, ± half the range of the runs.\n"
    return text + "".join(f"\n## {title}\n\n{body}" for title, body in sections.items() if body)
