"""Runs outputs.cu with each kind of output, and holds them against each other and the source."""

import json
import os
import re
import subprocess
import sys
import tempfile
import xml.etree.ElementTree as ElementTree
from collections import Counter
from html.parser import HTMLParser
from pathlib import Path
from typing import Any

SOURCE, PROGRAM, NVTX_TOOL = sys.argv[1:]
OUTPUTS = ("STATS", "TRACE", "REPORT")

Json = dict[str, Any]


def run(scenario: str, status: int = 0, /, **settings: str) -> subprocess.CompletedProcess[str]:
    variables = {"GPUPART_SPLIT": "always", "GPUPART_DEVICES": "4"}
    for name, value in settings.items():
        variables[name if name in ("PATH", "NVTX_INJECTION64_PATH") else f"GPUPART_{name}"] = value
    result = subprocess.run(
        [PROGRAM, scenario], env=os.environ | variables, capture_output=True, text=True
    )
    assert result.returncode == status, result
    return result


def observe(scenario: str, /, **settings: str) -> tuple[Json, Json, str]:
    """The statistics, the trace and the report."""
    result = run(scenario, **{name: name for name in OUTPUTS}, **settings)
    assert (result.stdout, result.stderr) == ("ok\n", ""), result
    stats, trace, report = (Path(name).read_text() for name in OUTPUTS)
    return json.loads(stats), json.loads(trace), report


def place(mark: str) -> str:
    """That of the source line with this comment."""
    lines = Path(SOURCE).read_text().splitlines()
    (number,) = [i + 1 for i, line in enumerate(lines) if line.endswith(f"  // {mark}")]
    return f"outputs.cu:{number}"


def named(entries: list[Json]) -> dict[str, Json]:
    return {entry["name"]: entry for entry in entries}


def check_sums(stats: Json, trace: Json) -> None:
    """Every byte is booked once to a buffer, a pair of devices and an event."""
    moved = stats["peer_bytes"] - stats["link_test_bytes"]
    assert sum(buffer["moved_bytes"] for buffer in stats["buffers"]) == moved
    assert sum(kernel["moved_bytes"] for kernel in stats["kernels"]) <= moved
    assert sum(kernel["caused_bytes"] for kernel in stats["kernels"]) <= moved
    for kernel in stats["kernels"]:
        parts = (kernel[f"{part}_bytes"] for part in ("fetched", "reconciled", "reduced"))
        assert sum(parts) == kernel["moved_bytes"]
    ranks = [buffer["moved_bytes"] for buffer in stats["buffers"]]
    assert ranks == sorted(ranks, reverse=True)

    links, buffers, kernels = Counter[tuple[int, int]](), Counter[str](), Counter[str]()
    for event in trace["traceEvents"]:
        copy = event["args"]
        if event.get("cat") == "copy" and -1 != copy["from"] != copy["to"] != -1:
            links[copy["from"], copy["to"]] += copy["bytes"]
            buffers[copy["buffer"]] += copy["bytes"]
            kernels[copy.get("kernel")] += copy["bytes"]
    assert +links == {(link["from"], link["to"]): link["bytes"] for link in stats["traffic"]}
    assert all(buffers[each["name"]] == each["moved_bytes"] for each in stats["buffers"])
    assert all(kernels[each["name"]] == each["moved_bytes"] for each in stats["kernels"])
    assert links.total() == moved

    copies = [e["args"] for e in trace["traceEvents"] if e["name"] in ("upload", "download")]
    assert sum(copy["bytes"] for copy in copies) == sum(b["host_bytes"] for b in stats["buffers"])


def check_timeline(stats: Json, trace: Json) -> None:
    """Perfetto orders lanes by id, rounds times down to nanoseconds, and drops or nests events that
    overlap in a lane."""
    assert trace["gpupart"] == {"devices": stats["devices"], "dropped_events": 0}
    events = trace["traceEvents"]
    lanes = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
    names = [f"device {device}" for device in range(stats["devices"])]
    shown = [lanes[tid] for tid in sorted(lanes)]
    assert [name for name in shown if "," not in name] == names, lanes
    assert all(a.split(",")[0] == b.split(",")[0] for a, b in zip(shown, shown[1:]) if "," in b)
    assert {event["pid"] for event in events} == {1} and min(lanes) > 1
    ends, blocks, grids = dict.fromkeys(lanes, 0), Counter[int](), {}
    for event in (e for e in events if e["ph"] == "X"):
        assert lanes[event["tid"]].split(",")[0] == names[event["args"]["device"]]
        start, duration = int(1000 * event["ts"]), int(1000 * event["dur"])
        assert start >= ends[event["tid"]] and duration >= 0, event
        ends[event["tid"]] = start + duration
        if event["cat"] == "kernel":
            assert duration > 0
            blocks[event["args"]["launch"]] += event["args"]["blocks"]
            grids[event["args"]["launch"]] = event["args"]["grid_blocks"]
    assert blocks == grids
    assert list(grids) == [i + 1 for i in range(sum(k["launches"] for k in stats["kernels"]))]


def check_names(stats: Json) -> None:
    buffers = named(stats["buffers"])
    now = buffers[f"{place('helper')} from {place('now')}"]
    assert now["parameters"] == [{"kernel": "relax", "name": name} for name in ("in", "out")]
    assert now["stack"][1].startswith("scenarios.h:") and now["size"] == 96 * 128 * 4
    assert buffers[f"{place('helper')} from {place('next')}"]["parameters"][0]["name"] == "out"
    assert (now["host_bytes"], buffers[place("places")]["host_bytes"]) == (now["size"], 4000)
    assert f"{place('twins')} #2" in buffers
    assert "variable bins" in buffers and len(buffers) == len(stats["buffers"])

    def count(mark: str) -> list[int]:
        return [b["allocations"] for name, b in buffers.items() if place(mark) in name]

    assert (count("twins"), count("places"), count("loop")) == ([1, 1], [1], [3]), buffers


class Page(HTMLParser):
    def __init__(self, text: str) -> None:
        super().__init__()
        self.tags, self.links, self.text = set[str](), list[str](), ""
        self.feed(text)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.tags.add(tag)
        self.links += [value or "" for name, value in attrs if name in ("href", "src")]

    def handle_data(self, data: str) -> None:
        self.text += data


def picture(report: str, kernel: str, array: str) -> tuple[str, dict[str, list[list[float]]]]:
    """The caption, and by class the rectangles (left, top, right, bottom) of a flat picture."""
    section = next(s for s in report.split("<section") if f"<h2><code>{kernel}</code>" in s)
    figure = next(f for f in section.split("<figure>") if f.startswith(f"<b><code>{array}<"))
    svg = ElementTree.fromstring(re.findall("<svg.*</svg>", figure)[0])
    paths: dict[str, list[list[float]]] = {}
    for path in svg.iter("path"):
        for corners in path.attrib["d"].split("Z")[:-1]:
            numbers = [float(number) for number in corners[1:].split()]
            paths.setdefault(path.attrib["class"], []).append(numbers[0:2] + numbers[4:6])
    return Page(figure).text, paths


def check_report(report: str) -> None:
    page = Page(report)
    assert "script" not in page.tags and "k<a<b>>" in page.text and "k<a<b>>" not in report
    assert all(link.startswith(("#", "data:")) for link in page.links)
    assert not re.search(r"https?:|@import|url\((?!#)", report)
    for words in (
        f"{place('widened')}: the subscript of this write",
        "What helps: ",
        "__builtin_assume",
        f"{place('refused')}: the result of this atomicAdd on 'tail' is used",
        "1 launch on one device: the grid has only one block",
        "cut along y into 4",
    ):
        assert words in page.text, words

    caption, paths = picture(report, "relax", "in")
    assert "read · 96 × 128 float" in caption and "halo" in caption, caption
    ((_, _, width, height),) = paths["unused"]
    rows = [[round(128 * r[i] / height) for i in (1, 3)] for r in paths["halo"]]
    assert rows == [[31, 33], [63, 65], [95, 97]], rows
    _, paths = picture(report, "relax", "out")
    ((left, top, right, bottom),) = paths["d1"]
    assert [round(96 * edge / width) for edge in (left, right)] == [1, 95]
    assert [round(128 * edge / height) for edge in (top, bottom)] == [32, 64]
    assert "halo" not in paths

    caption, paths = picture(report, "rise", "in")
    assert "16 × 8 × 64 double" in caption and "halo" in paths, caption
    assert "reconciled" in picture(report, "k&#60;a&#60;b&#62;&#62;", "out")[1]
    assert "reduced" in picture(report, "count", "bins")[1]
    assert "replicated" in picture(report, "count", "weights")[1]


def check_wide_border() -> None:
    stats, _, report = observe("wide_border")
    assert "a __device__ or __constant__ variable" in named(stats["buffers"]), stats["buffers"]
    assert f"{place('overloads')} #2" in named(stats["buffers"]), stats["buffers"]
    assert "blocks of 1 thread, cut along z" in report and "pale: " in report

    def in_front(array: str, style: str) -> bool:
        paths = picture(report, "star", array)[1]
        _, top, right, _ = paths["unused"][0]
        return any(r[1] >= top and r[3] > top and r[2] <= right for r in paths.get(style, []))

    assert all(in_front("out", f"d{device}") for device in range(4)) and in_front("in", "halo")
    caption, paths = picture(observe("wide_border", DEVICES="16")[2], "star", "radial")
    assert "replicated" in paths and "halo" not in caption, caption


def check_steady_state() -> None:
    stats, _, report = observe("steps")
    steady, kernels, away = stats["steady_state"], named(stats["kernels"]), 2976
    assert (steady["steps"], steady["measured_steps"], steady["launches_per_step"]) == (21, 10, 4)
    assert [(each["kernel"], each["bytes_per_step"]) for each in steady["causes"]] == [
        ("restart", away),
        (None, away // 2),
        ("twice", 0),
    ]
    moved = stats["peer_bytes"] - stats["link_test_bytes"]
    assert steady["other_bytes"] + 21 * steady["bytes_per_step"] == moved
    assert (kernels["restart"]["moved_bytes"], kernels["restart"]["caused_bytes"]) == (0, 20 * away)
    assert kernels["twice"]["caused_bytes"] == 2 * away
    assert "of the steady traffic: restart" in report and "4464 bytes a step" in report
    assert observe("wide_border")[0]["steady_state"] is None


def check_refusals() -> None:
    run("too_large", MEMORY_LIMIT="12M", SIM_HOST_PAGES="1", STATS="STATS", REPORT="refused.html")
    stats = json.loads(Path("STATS").read_text())
    assert (stats["kernels"], stats["refused"]) == ([], [{"name": "enqueue", "launches": 2}])
    assert "enqueuerefused for lack of memory2" in Page(Path("refused.html").read_text()).text
    table = run("too_large", MEMORY_LIMIT="12M", SIM_HOST_PAGES="1", STATS="-").stderr
    assert "refused for lack of memory: 2 launches of enqueue" in table, table


def check_misspellings() -> None:
    for wrong, right in (
        ("CHEK", "CHECK"),
        ("STAT", "STATS"),
        ("TRCAE", "TRACE"),
        ("report", "REPORT"),
        ("MEMORYLIMITS", "MEMORY_LIMIT"),
    ):
        (line,) = run("tour", **{wrong: "1"}).stderr.splitlines()
        assert line.startswith(f"gpupart: GPUPART_{wrong} ") and line.endswith(f"_{right}?"), line
    others = dict.fromkeys(("JOBS", "DEPS", "NVCC", "ROOT", "REPO", "SIM_HOME", "STATS"), "1")
    assert run("tour", CHEK="", **others).stderr == ""
    assert json.loads(Path("1").read_text())["refused"] == []


def check_failed_runs() -> None:
    for name in OUTPUTS:
        Path(name).write_text("old")
    files = {name: name for name in OUTPUTS}
    run("crash", 9, **files)
    for settings, words in (
        ({"CHECK": "yes"}, "set it to 1 or 0"),
        ({"CHECK_TOLERANCE": "1e-3x"}, "set it to a number"),
        ({"CHECK_TOLERANCE": "-1"}, "set it to a number"),
        ({"TRACE": "-"}, "name another file"),
        ({"TRACE": "missing/file"}, "cannot be written"),
        ({"REPORT": "."}, "is a folder"),
        ({"REPORT": "./TRACE"}, "GPUPART_TRACE names too"),
    ):
        result = run("tour", 1, **(files | settings))
        ((name, value),) = settings.items()
        assert result.stderr.startswith(f"gpupart: GPUPART_{name} is '{value}'"), result
        assert words in result.stderr and result.stderr.count("\n") == 1 and not result.stdout
    assert "is left as it was" in run("no such scenario", 2, TRACE="TRACE", REPORT="REPORT").stderr
    assert {file.name: file.read_text() for file in Path().iterdir()} == dict.fromkeys(files, "old")
    assert "could not be written to '/dev/full'" in run("tour", REPORT="/dev/full").stderr


def check_nvtx() -> None:
    lines = run("tour", NVTX_INJECTION64_PATH=NVTX_TOOL).stdout.splitlines()
    assert lines[0] == "domain gpupart"
    third = lines[lines.index("launch 3: relax"):lines.index("launch 4: relax")]
    assert "  relax on device 3" in third and "  fetch on device 1" in third, third
    halo = f"    376 bytes of {place('helper')} from {place('now')}, device 0 to device 1"
    assert halo in third, third
    assert "launch 15: count, on one device: the grid has only one block" in lines


def main() -> None:
    stats, trace, report = observe("tour", VIEW="0", INSPECT="0")
    check_names(stats)
    check_report(report)
    assert "shared view" in picture(observe("tour")[2], "k&#60;a&#60;b&#62;&#62;", "out")[0]
    for scenario, settings in (
        ("tour", {"DEVICES": "4"}),
        ("tour", {"DEVICES": "3", "SIM_PEER": "off"}),
        ("tour", {"DEVICES": "64", "SIM_GPUS": "2"}),
        ("tour", {"DEVICES": "1"}),
        ("long_run", {"DEVICES": "2"}),
    ):
        stats, trace, _ = observe(scenario, **settings)
        check_sums(stats, trace)
        check_timeline(stats, trace)

    without_tools, _, _ = observe("tour", PATH="")
    assert without_tools["buffers"][0]["name"] == observe("tour")[0]["buffers"][0]["name"]
    check_nvtx()
    check_failed_runs()
    check_wide_border()
    check_steady_state()
    check_refusals()
    check_misspellings()


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    main()
