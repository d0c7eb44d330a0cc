"""Generates programs, and compares each unsplit with itself on 2 to 8 simulated GPUs.

    PYTHONPATH=test python3 -m fuzz.run --seed 1000 --programs 100 --folder build/fuzz

A seed fixes a program. The source of one that fails is kept in the folder, and so is a program for
each of its kernels that fails alone.
"""

import argparse
import os.path
from collections import Counter
from pathlib import Path
from random import Random

from fuzz.program import random_program
from support.runs import UNSPLIT, Failure, Machine, Program, Run, execute, require, run_main

INPUTS = Path(__file__).resolve().parent / "Inputs"
MIN_SPLIT_SHARE = 0.8  # A kernel that stays on one GPU tests little.


def machines(seed: int) -> list[Machine]:
    random = Random(seed)
    counts = [2, 8, *random.sample(range(3, 8), 2)]
    return [Machine(devices, peer_access=random.random() < 0.5) for devices in counts]


def first_difference(actual: str, expected: str) -> str:
    for number, (line, wanted) in enumerate(zip(actual.splitlines(), expected.splitlines())):
        if line != wanted:
            place, digits = line.split(": ")
            byte = len(os.path.commonprefix([digits, wanted.split(": ")[1]])) // 2
            return f"reading {number} ({place}) differs from the unsplit run at its byte {byte}"
    return "the output is not as long as the unsplit run's"


def compare(program: Program, seed: int, arguments: list[str]) -> list[Run]:
    expected = program.run(UNSPLIT, arguments).stdout
    runs = [program.run(machine, arguments) for machine in machines(seed)]
    for run in runs:
        if run.stdout != expected:
            run.require(False, first_difference(run.stdout, expected))
    return runs


def fuzz(seed: int, options: argparse.Namespace) -> Counter[str]:
    """Tests one program, and counts what it ran."""
    generated = random_program(seed, options.kernels)
    source, program = options.folder / f"{seed}.cu", Program(str(options.folder / str(seed)))
    source.write_text(generated.source())
    build = [options.compiler, "--sim", "--strict", "-w", f"-I{INPUTS}", str(source)]
    execute([*build, "-o", program.path], {})
    try:
        kernels = compare(program, seed, [])[0].kernels
    except Failure:
        for kernel in generated.kernels:
            try:
                compare(program, seed, [kernel.name])
            except Failure as failure:
                reduced = options.folder / f"{seed}_{kernel.name}.cu"
                reduced.write_text(generated.source(only=kernel.name))
                print(f"{reduced} fails alone: {failure}", flush=True)
        raise
    source.unlink()
    Path(program.path).unlink()
    return Counter(
        kernels=len(kernels),
        split=sum(k.split_launches > 0 for k in kernels),
        launches=sum(k.launches for k in kernels),
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--seed", type=int, default=0, help="of the first program")
    parser.add_argument("--programs", type=int, default=1)
    parser.add_argument("--kernels", type=int, default=50, help="in each program")
    parser.add_argument("--compiler", default="gpupart-nvcc")
    parser.add_argument("--folder", type=lambda name: Path(name).resolve(), required=True)
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)

    total: Counter[str] = Counter()
    failed = []
    for seed in range(options.seed, options.seed + options.programs):
        try:
            total += fuzz(seed, options)
        except Failure as failure:
            print(f"seed {seed} fails: {failure}")
            failed.append(seed)
        print(
            f"after seed {seed}: {total['kernels']} kernels passed in {total['launches']} "
            f"launches, and {total['split']} of them split",
            flush=True,
        )
    require(not failed, f"seeds {failed}")
    require(total["split"] >= MIN_SPLIT_SHARE * total["kernels"] > 0, "too few kernels split")


if __name__ == "__main__":
    run_main(main)
