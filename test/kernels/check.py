"""Holds built programs of kernels/ to their claims, on simulated or real GPUs.

It needs only Python and the programs, so they can be built on one machine and checked on another:

    PYTHONPATH=test python3 -m kernels.check --plain NVCC_BUILDS GPUPART_BUILDS/*
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

from kernels.claims import CLAIMS, STEPS, Claims, Traffic
from support.runs import UNSPLIT, Failure, Machine, Program, Run, execute, require, run_main

# Both buffers of a ping-pong are distributed after two steps.
FEW_STEPS, MORE_STEPS = 2, 4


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
    for machine in program.machines(traffic.devices):
        few, more = (
            program.run(machine, [steps if a == STEPS else a for a in traffic.arguments])
            for steps in (FEW_STEPS, MORE_STEPS)
        )
        moved = (more.peer_bytes - few.peer_bytes) / (MORE_STEPS - FEW_STEPS)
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
    if claims.traffic:
        check_traffic(program, claims.traffic)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--plain", type=Path, metavar="FOLDER", help="on real GPUs, compare with nvcc's builds here"
    )
    parser.add_argument("programs", nargs="+", type=Path, help="each named as its source is")
    options = parser.parse_args()
    failed = []
    for path in options.programs:
        require(path.name in CLAIMS, f"kernels/ has no program named {path.name}")
        program = Program(str(path.resolve()), simulated=not options.plain)
        try:
            check(program, options.plain and options.plain.resolve() / path.name, CLAIMS[path.name])
            print(f"{path.name}: ok", flush=True)
        except Failure as failure:
            print(f"{path.name}: {failure}", flush=True)
            failed.append(path.name)
    require(not failed, " ".join(failed))


if __name__ == "__main__":
    run_main(main)
