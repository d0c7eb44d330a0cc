"""Runs each scenario of a test program as the comments in its source say.

    // SCENARIO name: CLAIM; CLAIM; ...

Every scenario must succeed on 1, 2, 3, 4 and 8 simulated GPUs, with and without peer access. Real
GPUs are slow to start, so there it runs on 4 devices only. The claims are held against the
statistics of the runs on 4 devices:

    split KERNEL...          every launch of these kernels is split
    home KERNEL: WORDS       no launch is, and the reason holds these words
    some KERNEL N: WORDS     N launches are, and the reason for the others holds these words
    KERNEL(ARRAY) N: WORDS   that mechanism serves the array in N split launches
    A == B, A <= B           sums of products of numbers, keys of the statistics, `moved` (peer
                             bytes but for link tests), `fetched:KERNEL`, `reconciled:KERNEL`,
                             `peak` (of any device), `MiB`, and `crossed` (the bytes that the
                             simulator has seen cross links, which is 0 on real GPUs)

One more, `peers`, holds the claims only against the run with peer access. Three say where it runs:

    with NAME=VALUE...       only on 4 devices, with these settings (GPUPART_ is left out)
    simulated                not on real GPUs, as is implied by a setting of the simulator
    real                     only on real GPUs
"""

import argparse
import json
import math
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from support.runs import Failure, Machine, Program, command_line, execute, require, run_main

Stats = dict[str, Any]
JUDGED_DEVICES = 4


@dataclass(frozen=True)
class Scenario:
    name: str
    claims: list[str]
    settings: dict[str, str]
    simulated_only: bool
    real_only: bool
    needs_peers: bool


def scenarios_of(source: Path) -> list[Scenario]:
    """A line that begins with `//   ` continues the one before."""
    text = source.read_text().replace("\n//   ", " ")
    scenarios = []
    for name, line in re.findall(r"^// SCENARIO (\w+):(.*)$", text, re.MULTILINE):
        parts = [part.strip() for part in line.split(";") if part.strip()]
        words = [word for part in parts if part.startswith("with ") for word in part.split()[1:]]
        settings = dict(f"GPUPART_{word}".split("=") for word in words)
        places = ("with ", "simulated", "real", "peers")
        claims = [part for part in parts if not part.startswith(places)]
        simulated = "simulated" in parts or any(word.startswith("SIM_") for word in words)
        scenarios.append(
            Scenario(name, claims, settings, simulated, "real" in parts, "peers" in parts)
        )
    defined = set(re.findall(r"SCENARIO\((\w+)\)", text))
    require(defined == {s.name for s in scenarios}, "each scenario needs a SCENARIO comment")
    return scenarios


def kernels_named(stats: Stats, name: str) -> list[Stats]:
    found = [k for k in stats["kernels"] if re.search(rf"\b{name}\b", k["name"])]
    require(bool(found), f"no kernel named {name} ran")
    return found


def figure(stats: Stats, key: str) -> int:
    if key.isdigit():
        return int(key)
    if key == "moved":
        return int(stats["peer_bytes"] - stats["link_test_bytes"])
    if key == "peak":
        return int(max(stats["peak_device_bytes"]))
    if key == "MiB":
        return 1 << 20
    if ":" in key:
        kind, _, name = key.partition(":")
        return sum(k[f"{kind}_bytes"] for k in kernels_named(stats, name))
    return int(stats[key])


def evaluate(stats: Stats, formula: str) -> int:
    terms = formula.split(" + ")
    return sum(math.prod(figure(stats, key) for key in term.split(" * ")) for term in terms)


def holds(claim: str, stats: Stats) -> bool:
    if claim.startswith("split "):
        kernels = [k for name in claim.split()[1:] for k in kernels_named(stats, name)]
        return all(k["split_launches"] == k["launches"] for k in kernels)
    if match := re.fullmatch(r"(?:home (\w+)|some (\w+) (\d+)): (.*)", claim):
        return all(
            k["split_launches"] == int(match[3] or 0) and match[4] in (k["reason"] or "")
            for k in kernels_named(stats, match[1] or match[2])
        )
    if match := re.fullmatch(r"(\w+)\((\w+)\) (\d+): (.*)", claim):
        counts = kernels_named(stats, match[1])[0]["mechanisms"].get(match[2], {})
        return bool(counts.get(match[4], 0) == int(match[3]))
    if match := re.fullmatch(r"(.+) ([=<]=) (.+)", claim):
        actual, limit = evaluate(stats, match[1]), evaluate(stats, match[3])
        return actual == limit if match[2] == "==" else actual <= limit
    raise Failure(f"cannot read the claim '{claim}'")


def check(program: Program, scenario: Scenario) -> None:
    command = [program.path, scenario.name]
    every_machine = program.simulated and not scenario.settings
    for machine in program.machines() if every_machine else [Machine(JUDGED_DEVICES)]:
        settings = machine.environment() | {"GPUPART_SIM_HOST_RACES": "stop"} | scenario.settings
        with tempfile.NamedTemporaryFile("r") as file, tempfile.NamedTemporaryFile("r") as counts:
            files = {"GPUPART_STATS": file.name, "GPUPART_SIM_STATS": counts.name}
            output = execute(command, settings | files)
            text = file.read()
            crossed = {"crossed": json.loads(counts.read() or "{}").get("peer_bytes", 0)}
        line = command_line(command, settings)
        require("ok" in output.splitlines(), f"{line}\nprinted {output}")
        has_peers = machine.peer_access or not scenario.needs_peers
        for claim in scenario.claims if machine.devices == JUDGED_DEVICES and has_peers else []:
            stats = json.loads(text) | crossed
            require(holds(claim, stats), f"{line}\nnot true: {claim}\n{crossed}\n{text}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--gpu", action="store_true", help="the program is built for real GPUs")
    parser.add_argument("source", type=Path)
    parser.add_argument("program")
    options = parser.parse_args()
    failures = []
    for scenario in scenarios_of(options.source):
        if scenario.simulated_only if options.gpu else scenario.real_only:
            continue
        try:
            check(Program(options.program, simulated=not options.gpu), scenario)
        except Failure as failure:
            failures.append(str(failure))
    require(not failures, "\n".join(failures))


if __name__ == "__main__":
    run_main(main)
