"""Checks that dependencies point one way, by following #include lines through the project.

    layers.py [ROOT]
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

SUFFIXES = {".h", ".cpp", ".cu", ".cuh", ".def", ".inc"}
INCLUDE = re.compile(r'^\s*#\s*include\s*[<"]([^>"]+)[>"]', re.MULTILINE)

CUDA = (
    r"cuda|cublas|cooperative_groups|cub/|thrust/|nv/|nvtx|nvToolsExt|crt/"
    r"|(driver|vector|builtin|device|texture|surface|library)_(types|functions)"
)
CLANG = r"clang(-c)?/"

# For each folder, how the names of the headers that it may not reach begin.
FORBIDDEN = {
    "analysis": rf"{CLANG}|{CUDA}|tool/|runtime/(region|plan|exec|watch|api|sim)/",
    "tool": r"runtime/(region|plan|exec|watch|api)/",
    "runtime": rf"llvm(-c)?/|isl/|{CLANG}|analysis/|tool/",
    "runtime/common": rf"{CUDA}|runtime/(?!common/)",
    "runtime/include": rf"{CUDA}|runtime/(?!include/)",
    "runtime/range": rf"{CUDA}|runtime/(?!include/|range/)",
    "runtime/region": rf"{CUDA}|runtime/(?!include/|region/)",
    "runtime/plan": rf"{CUDA}|runtime/(exec|watch|api|sim)/",
    "runtime/exec": r"runtime/(watch|api|sim)/",
    "runtime/watch": r"runtime/(api|sim)/",
    "runtime/api": r"runtime/sim/",
    "runtime/sim": r"runtime/(region|plan|watch|api)/",
    "kernels": r"gpupart/|runtime/",
}

# For each parent, its folders in the order of their stages. A stage may include only earlier ones.
# The parent's own files come after them all, unless "." gives them another place.
STAGES = {
    "analysis": [
        "result", "prepare", "survey", "symbolic", "unset", "footprint", "grid_stride", "inspect",
        "explain",
    ],
    "runtime/exec": ["base", "devices", "memory", "transfer", "planning", "tuning", "launch",
                     "graph"],
}


def stage_rules() -> Iterator[tuple[str, str]]:
    """For each stage, patterns for its files and for the headers of the stages after it."""
    for parent, stages in STAGES.items():
        order = stages if "." in stages else [*stages, "."]
        patterns = [f"{parent}/[^/]+$" if name == "." else f"{parent}/{name}/" for name in order]
        for place, pattern in enumerate(patterns[:-1]):
            yield pattern, "|".join(patterns[place + 1:])


def has_place(folder: Path) -> bool:
    return str(folder) in FORBIDDEN or folder.name in STAGES.get(str(folder.parent), [])


def reached(root: Path, source: Path, seen: set[Path]) -> Iterator[tuple[Path, str]]:
    """Each header that `source` includes, directly or not, with the file that names it.

    A header of the project comes under its path from the root too, however it is written.
    """
    seen.add(source)
    for name in INCLUDE.findall(source.read_text(encoding="utf-8")):
        yield source, name
        for folder in (source.parent, root, root / "runtime/include"):
            header = (folder / name).resolve()
            if header.is_file() and header.is_relative_to(root):
                yield source, str(header.relative_to(root))
                if header not in seen:
                    yield from reached(root, header, seen)


def main() -> int:
    root = Path(sys.argv[1] if sys.argv[1:] else Path(__file__).parent / "..").resolve()
    sources = [
        source.relative_to(root)
        for top in {Path(layer).parts[0] for layer in FORBIDDEN}
        for source in (root / top).rglob("*")
        if source.suffix in SUFFIXES
    ]
    rules = [(f"{layer}/", forbidden) for layer, forbidden in FORBIDDEN.items()]
    faults = {
        f"{includer.relative_to(root)}: includes {name}, "
        f"which {layer.removesuffix('[^/]+$')} may not depend on"
        for layer, forbidden in [*rules, *stage_rules()]
        for source in sources
        if re.match(layer, str(source))
        for includer, name in reached(root, root / source, set())
        if re.match(forbidden, name)
    } | {
        f"{folder.relative_to(root)}: has no place among the layers of .ci/layers.py"
        for parent in ["runtime", *STAGES]
        for folder in (root / parent).glob("*")
        if folder.is_dir() and not has_place(folder.relative_to(root))
    }
    for fault in sorted(faults):
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
