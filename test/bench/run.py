"""Builds and runs the benchmark, and judges the speed targets. See docs/performance.md.

To run on another machine, build with `--only build --arch sm_90`, copy the folder, and in it run

    python3 -m bench.run --only run
"""

import argparse
import json
import os
import shlex
from dataclasses import asdict
from pathlib import Path

from bench import build, compile_times, hardware, projection, tables, traffic
from bench.measure import GROUPS, Choice, measure
from bench.page import write_page, write_section
from bench.results import Results
from bench.targets import judge
from bench.workloads import IRREGULAR, LAUNCH_COST, PROGRAMS, SIZES, with_size
from support.runs import require, run_main


def positive(text: str) -> int:
    if not text.isdigit() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number from 1 upwards")
    return int(text)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "./dev bench", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    home = Path(__file__).resolve().parents[1]
    folder = home if (home / "bin").is_dir() else build.ROOT / "build" / "bench"
    add = parser.add_argument
    add("--only", choices=["build", "run"])
    add("--folder", type=Path, default=folder, help="of the programs (build/bench)")
    add("--toolchain", type=Path, default=build.ROOT / "build", help="gpupart's build (build)")
    add("--arch", default="native", help="of the GPUs, as for nvcc's -arch (native)")
    add("--output", type=Path, help="the folder for results.json and results.md (--folder)")
    for name, known in (("targets", GROUPS), ("programs", PROGRAMS), ("sizes", SIZES)):
        words = f"some of: {' '.join(known)}"
        add(f"--{name}", nargs="+", choices=known, default=known, metavar="NAME", help=words)
    add("--repeats", type=positive, default=3, help="runs of a case; more if a verdict is open (3)")
    add("--seconds", type=positive, default=280, help="start no repeat after this time (280)")
    add("--jobs", type=positive, default=len(os.sched_getaffinity(0)), help="processes at once")
    add("--report", type=Path, metavar="JSON", help="only print the tables of an earlier run")
    add("--page", type=Path, metavar="JSON", help="only write a run into docs/performance.md")
    add = parser.add_argument_group("compile times and traffic, which need no GPU").add_argument
    add("--traffic", action="store_true", help="only count irregular programs' simulated bytes")
    add("--compile", type=Path, nargs="*", metavar="CU", help="only time compiles (of own inputs)")
    add("--flags", default="-O2 -arch=sm_90", help="for both compilers (--flags='%(default)s')")
    add("--compiler", type=Path, default=build.ROOT / "build/bin/gpupart-nvcc", help="to use")
    add("--into", type=Path, metavar="PAGE", help="also write the tables into this page")
    return parser.parse_args()


def needed_programs(options: argparse.Namespace) -> list[str]:
    if set(options.targets) == {IRREGULAR}:
        return [program for program in with_size(IRREGULAR) if program in options.programs]
    # Jacobi is the projection's calibration.
    return sorted({"jacobi", LAUNCH_COST, *options.programs})


def save(results: Results, folder: Path) -> str:
    """Writes the results with all that follows from them, and returns the tables."""
    verdicts, speed_ups = judge(results), projection.project(results)
    targets = [
        {
            "target": v.target.name,
            "limit": v.target.limit,
            "unit": v.target.unit,
            "verdict": v.word,
            "figures": {figure.subject: asdict(value) for figure, value in v.measured},
        }
        for v in verdicts
    ]
    data = {"targets": targets, "projected_speed_ups": speed_ups} | results.to_json()
    text = tables.report(results, verdicts, speed_ups)
    (folder / "results.json").write_text(json.dumps(data) + "\n")
    (folder / "results.md").write_text(text, encoding="utf-8")
    return text


def main() -> None:
    options = parse_options()
    if options.report:
        results = Results.read(options.report)
        print(tables.report(results, judge(results), projection.project(results)), end="")
        return
    if options.page:
        write_page(Results.read(options.page), build.ROOT / "docs" / "performance.md")
        return
    if options.compile is not None:
        sources, flags = options.compile or compile_times.own_inputs(), shlex.split(options.flags)
        text = compile_times.measure(sources, options.compiler, flags, options.repeats)
        print(text, end="")
        if options.into:
            write_section("compile times", text, options.into)
        return
    if options.traffic:
        folder = options.folder.resolve() / "moving"
        text = traffic.measure(options.programs, options.compiler, folder, options.jobs)
        print(text, end="")
        if options.into:
            write_section("traffic", text, options.into)
        return
    folder = options.folder.resolve()
    machine = None if options.only == "build" else hardware.detect()
    if options.only != "run":
        jobs = int(os.environ.get("GPUPART_JOBS", options.jobs))
        build.build(folder, options.toolchain, options.arch, needed_programs(options), jobs)
    if not machine:
        return
    output = options.output or folder
    output.mkdir(parents=True, exist_ok=True)
    results = Results(machine)
    choice = Choice(
        *(options.targets, options.programs, options.sizes),
        *(options.repeats, options.seconds, options.jobs),
    )
    try:
        measure(folder, results, choice)
    finally:  # An interrupted run keeps what it has measured.
        print(save(results, output), end="")
    require(not results.errors(), "some cases failed")


if __name__ == "__main__":
    run_main(main)
