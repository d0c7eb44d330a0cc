"""Checks that dependencies point one way, by following #include lines through the project."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SUFFIXES = {".h", ".cpp", ".cu", ".cuh", ".def", ".inc"}
INCLUDE = re.compile(r'^\s*#\s*include\s*[<"]([^>"]+)[>"]', re.MULTILINE)

CUDA = r"cuda|driver_types|vector_types|builtin_types|crt/|nvtx"
CLANG = r"clang(-c)?/"

# For each folder, how the names of the headers that it may not reach begin.
FORBIDDEN = {
    "analysis": rf"{CLANG}|{CUDA}|tool/",
    "runtime": rf"llvm(-c)?/|isl/|{CLANG}|analysis/|tool/",
    "runtime/plan": rf"{CUDA}|runtime/(exec|api|sim)/",
    "runtime/exec": r"runtime/(api|sim)/",
    "runtime/api": r"runtime/sim/",
    "kernels": r"gpupart/|runtime/",
}


def reached(source: Path, seen: set[Path]) -> Iterator[tuple[Path, str]]:
    """Each header that `source` includes, directly or not, with the file that names it."""
    seen.add(source)
    for name in INCLUDE.findall(source.read_text(encoding="utf-8")):
        yield source, name
        for folder in (source.parent, ROOT, ROOT / "runtime/include"):
            header = (folder / name).resolve()
            if header.is_file() and header not in seen:
                yield from reached(header, seen)


def main() -> int:
    faults = {
        f"{includer.relative_to(ROOT)}: includes {name}, which {layer}/ may not depend on"
        for layer, forbidden in FORBIDDEN.items()
        for source in (ROOT / layer).rglob("*")
        if source.suffix in SUFFIXES
        for includer, name in reached(source, set())
        if re.match(forbidden, name)
    }
    for fault in sorted(faults):
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
