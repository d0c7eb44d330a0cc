"""Writes a run's figures into the manual's performance page, and draws the plot beside it."""

from pathlib import Path

from bench import projection, tables
from bench.plot import scaling_plot
from bench.results import Results
from bench.targets import judge
from bench.workloads import IRREGULAR, ONE_SOURCE, OVERSIZED
from support.runs import require

NAMED_MISSES = 4  # Of each target.


def irregular_section(results: Results) -> str:
    """It names its hardware, since these programs can be measured apart from the others."""
    verdicts = [v for v in judge(results) if v.target.group == IRREGULAR]
    parts = [f"Hardware: {results.hardware.describe()}. Times are in ms a step.\n"]
    parts += [tables.irregular(results), tables.targets(verdicts), tables.misses(verdicts)]
    return "\n".join(filter(None, parts))


def sections(results: Results) -> dict[str, str]:
    verdicts = [v for v in judge(results) if v.target.group != IRREGULAR]
    runs = [m.runs for case, m in results.cases.items() if case.way == "auto" and m.runs]
    counts = " to ".join(map(str, sorted({min(runs, default=0), max(runs, default=0)})))
    host_us = projection.host_time(results)
    links = [
        [
            link.name,
            f"{link.gigabytes_per_s:g}",
            f"{link.total_gigabytes_per_s:g}".replace("inf", "no limit"),
            f"{link.latency_us:g}",
        ]
        for link in projection.LINKS
    ]
    return {
        "hardware": f"Hardware: {results.hardware.describe()}. Runs of a case: {counts}.\n",
        "times": tables.against_hand(results, results.hardware.device_counts[-1:]),
        "targets": tables.targets(verdicts),
        "misses": tables.misses(verdicts, NAMED_MISSES),
        "links": tables.table(["Link", "GB/s, one GPU", "GB/s, all", "Latency, µs"], links)
        + (f"\nThe host took {host_us:.1f} µs for an operation.\n" if host_us else ""),
    }


def with_section(text: str, name: str, body: str, page: Path) -> str:
    """Replaces what stands between `<!-- bench: NAME -->` and the next `<!-- end -->`."""
    before, begin, rest = text.partition(f"<!-- bench: {name} -->")
    _, end, after = rest.partition("<!-- end -->")
    require(bool(end), f"{page} has no place for the {name}")
    return f"{before}{begin}\n\n{body}\n{end}{after}"


def write_section(name: str, body: str, page: Path) -> None:
    text = with_section(page.read_text(encoding="utf-8"), name, body, page)
    page.write_text(text, encoding="utf-8")


def write_page(results: Results, page: Path) -> None:
    require(not results.errors(), "some cases of that run failed: --report lists them")
    text = page.read_text(encoding="utf-8")
    sizes = {case.size for case in results.cases}
    if IRREGULAR in sizes:
        text = with_section(text, IRREGULAR, irregular_section(results), page)
    if sizes - {IRREGULAR, ONE_SOURCE, OVERSIZED}:
        for name, body in sections(results).items():
            text = with_section(text, name, body, page)
        plot = scaling_plot(results, projection.project(results))
        page.with_name("scaling.svg").write_text(plot, encoding="utf-8")
    page.write_text(text, encoding="utf-8")
