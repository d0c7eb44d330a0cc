"""Builds the benchmark into a folder that needs only Python and a GPU to run.

    bin/             NAME.plain, NAME.gpupart and NAME.hand, and `planning`, the CPU benchmark
    obj/             their objects, so that a change to the runtime only links them again
    bench/, support/ this harness
"""

import shutil
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from pathlib import Path

from bench.workloads import ALL_BASELINES, LAUNCH_COST
from support.runs import execute

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent


def make(target: Path, inputs: Sequence[Path], command: Sequence[str]) -> None:
    """Runs `command -o target`, unless the same command has made it from the present inputs."""
    record = target.parents[1] / "obj" / f"{target.name}.recipe"
    recipe = str([*command, *(sha256(path.read_bytes()).hexdigest() for path in sorted(inputs))])
    if target.exists() and record.exists() and record.read_text() == recipe:
        return
    record.unlink(missing_ok=True)
    print(f"building {target.name}", file=sys.stderr, flush=True)
    execute([*command, "-o", str(target)], {})
    record.write_text(recipe)


def build(folder: Path, toolchain: Path, arch: str, programs: Sequence[str], jobs: int) -> None:
    """`toolchain` is gpupart's build folder, and `arch` is what nvcc's -arch takes."""
    for name in ("bin", "obj"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    flags = ["-std=c++17", "-O2", f"-arch={arch}"]
    probe = folder / "obj" / "probe.o"
    probe_sources = [HERE / "probe.cpp", HERE / "probe.h"]
    make(probe, probe_sources, ["nvcc", *flags, "-c", str(probe_sources[0])])

    def build_one(name: str, way: str) -> None:
        compiler, compiling, linking = ["nvcc"], [HERE / "probe.h"], [probe]
        compiling += (ROOT / "kernels").glob("*.h")
        source = (HERE if name == LAUNCH_COST else ROOT / "kernels") / f"{name}.cu"
        if way == "gpupart":
            compiler = [str(toolchain / "bin" / "gpupart-nvcc")]
            compiling += [Path(compiler[0]), *(ROOT / "runtime" / "include").rglob("*.h")]
            linking += [toolchain / "lib" / f"libgpupart{part}.a" for part in ("", "_kernels")]
        elif way == "hand":
            source = HERE / "baselines" / f"{name}.cu"
            compiling += [*source.parent.glob("*.h"), *(ROOT / "kernels").glob("*.cu")]
        code = folder / "obj" / f"{name}.{way}.o"
        includes = [f"-I{ROOT}", "-include", str(HERE / "probe.h")]
        make(code, [source, *compiling], [*compiler, *flags, *includes, "-c", str(source)])
        link = [*compiler, *flags, "-Xlinker=--strip-debug", str(code), str(probe)]
        make(folder / "bin" / f"{name}.{way}", [code, *linking], link)

    work = [(name, way) for way in ("plain", "gpupart") for name in programs]
    work += [(name, "hand") for program in programs for name in ALL_BASELINES.get(program, ())]
    with ThreadPoolExecutor(jobs) as pool:
        list(pool.map(lambda item: build_one(*item), work))

    planning = toolchain / "test" / "bench" / "gpupart-bench-planning"
    if planning.exists():
        shutil.copy(planning, folder / "bin" / "planning")
    for script in [*HERE.glob("*.py"), HERE.parent / "support" / "runs.py"]:
        (folder / script.parent.name).mkdir(exist_ok=True)
        shutil.copy(script, folder / script.parent.name)
