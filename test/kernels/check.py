"""Builds programs of kernels/ and holds them to their claims, on simulated or real GPUs.

    PYTHONPATH=test python3 -m kernels.check --folder build/examples jacobi merge

On real GPUs the reference is the program as nvcc builds it. Running needs only Python and the
folder, so the programs can be built on one machine and run on another.
"""

import argparse
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from kernels.claims import CLAIMS, SMALL_PAGE, STEPS, Claims, Traffic
from support.runs import UNSPLIT, Failure, Machine, Program, Run, execute, require, run_main

SOURCES = Path(__file__).resolve().parents[2] / "kernels"
# Both buffers of a ping-pong are distributed after two steps, and settled in the view after four.
FEW_STEPS, FEW_STEPS_IN_VIEW, MEASURED_STEPS = 2, 4, 2
# The default architecture of CUDA 12 has no atomics on doubles, so this names that of CUDA 13.
SIMULATED = ("--sim", "-arch=sm_75", "-O1")


def reference_output(program: Program, plain: Path | None, arguments: Sequence[int]) -> str:
    if plain:
        output = execute([str(plain), *map(str, arguments)], {})
    else:
        output = program.run(UNSPLIT, arguments).stdout
    require(output.startswith("hash ") and output.endswith("\nok\n"), f"printed {output!r}")
    return output


def check_splits(run: Run, claims: Claims) -> None:
    for name in claims.split:
        for k in run.named(name):
            wanted = k.launches - claims.one_block_launches.get(name, 0)
            run.require(0 < k.split_launches == wanted, f"{wanted} launches should split: {k}")
    if claims.others_stay_home:
        others = [k for k in run.kernels if k.name not in claims.split]
        run.require(bool(others) and not any(k.split_launches for k in others), f"ran {others}")


def check_traffic(program: Program, traffic: Traffic) -> None:
    machines, first = program.machines(traffic.devices), FEW_STEPS
    if traffic.in_view:
        pages = ("GPUPART_SIM_PAGE", str(SMALL_PAGE))
        machines = [Machine(n, quirk=pages) for n in traffic.devices if program.simulated]
        first = FEW_STEPS_IN_VIEW
    for machine in machines:
        few, more = (
            program.run(machine, [steps if a == STEPS else a for a in traffic.arguments])
            for steps in (first, first + MEASURED_STEPS)
        )
        moved = (more.peer_bytes - few.peer_bytes) / MEASURED_STEPS
        wanted = traffic.step_bytes(machine.devices)
        more.require(
            few.peer_bytes > 0 and (moved == wanted if traffic.exact else moved <= wanted),
            f"claim: {traffic.claim}, so {'exactly' if traffic.exact else 'at most'} {wanted} "
            f"bytes a step\nmoved: {moved:g} a step, after {few.peer_bytes} in the first steps",
        )


def check(program: Program, plain: Path | None, claims: Claims) -> None:
    machines = [*program.machines(), Machine(4, split="auto")]
    runs = program.run_alike(machines, (), reference_output(program, plain, ()))
    for machine, run in runs.items():
        if machine.devices > 1 and machine.split == "always":
            check_splits(run, claims)
    for arguments in claims.edge_cases:
        machines = [Machine(3, peer_access=False), Machine(8)]
        program.run_alike(machines, arguments, reference_output(program, plain, arguments))
    for traffic in filter(None, (claims.traffic, *claims.more_traffic)):
        check_traffic(program, traffic)


def passes(name: str, options: argparse.Namespace) -> bool:
    program = Program(str(options.folder / name), simulated=not options.gpu)
    plain = options.folder / f"{name}.plain" if options.gpu else None
    flags = [f"-arch={options.gpu}", "-O2"] if options.gpu else [*SIMULATED]
    flags.append(str(SOURCES / f"{name}.cu"))
    try:
        require(name in CLAIMS, "claims.py has no such program")
        if options.only != "run":
            execute(["gpupart-nvcc", "--strict", *flags, "-o", program.path], {})
            if plain:
                execute(["nvcc", *flags, "-o", str(plain)], {})
        if options.only != "build":
            check(program, plain, CLAIMS[name])
    except Failure as failure:
        print(f"{name}: {failure}", flush=True)
        return False
    print(f"{name}: {'built' if options.only == 'build' else 'ok'}", flush=True)
    return True


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--folder", type=lambda name: Path(name).resolve(), required=True)
    parser.add_argument("--gpu", metavar="ARCH", help="use real GPUs, such as native or sm_90")
    parser.add_argument("--only", choices=["build", "run"])
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("programs", nargs="*", default=[*CLAIMS], help="by default, all")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(options.jobs) as pool:
        results = pool.map(lambda name: passes(name, options), options.programs)
    failed = [name for name, passed in zip(options.programs, results) if not passed]
    require(not failed, " ".join(failed))


if __name__ == "__main__":
    run_main(main)
