"""What the benchmark runs: each program's arguments at each size, and its hand-written versions."""

from dataclasses import dataclass

MIB = 1 << 20
SIZES = ("tiny", "middling", "large")
HOST_BOUND = "host-bound"
LAUNCH_COST = "launch_cost"
# The sizes of the irregular programs' own targets.
IRREGULAR = "irregular"  # A step takes a millisecond or more on an H100.
ONE_SOURCE = "one source"  # A search whose frontier lies on one or two devices at a time.
OVERSIZED = "oversized"  # Its `mebibytes` are exact, since the memory limit follows from them.


@dataclass(frozen=True)
class Workload:
    arguments: tuple[int, ...]
    mebibytes: int = 64  # About what it allocates on one GPU, which limits how many run at once.


def sizes(
    tiny: tuple[int, ...], middling: tuple[int, ...], large: tuple[int, ...], mebibytes: int
) -> dict[str, Workload]:
    return dict(zip(SIZES, (Workload(tiny), Workload(middling), Workload(large, mebibytes))))


# Tiny problems are bound by launches, and large ones fill an H100. The last argument counts steps,
# unless it is the band of a sparse matrix.
WORKLOADS = {
    "bfs": sizes((4096, 64, 512, 50), (1 << 19, 1024, 4096, 10), (1 << 23, 4096, 4096, 6), 256)
    | {IRREGULAR: Workload((1 << 25, 4096, 4096, 8), 1024)}
    | {ONE_SOURCE: Workload((1 << 24, 1 << 20, 1 << 24, 8), 512)},
    "bitonic_sort": sizes((2048, 50), (1 << 18, 10), (1 << 23, 5), 32),
    "cell_list": sizes((4096, 11, 100), (1 << 19, 32, 30), (1 << 23, 100, 8), 256),
    "compact": sizes((4096, 500), (1 << 20, 100), (1 << 24, 30), 640)
    | {IRREGULAR: Workload((3 << 24, 20), 1920)},
    "convolution": sizes((128, 128, 1000), (1024, 1024, 200), (8192, 8192, 30), 768),
    "histogram": sizes((4096, 100, 500), (1 << 20, 100, 50), (1 << 25, 1024, 10), 128),
    "hotspot": sizes((128, 1000), (2048, 100), (8192, 50), 768),
    "jacobi": sizes((128, 2000), (2048, 200), (16384, 50), 2048)
    | {HOST_BOUND: Workload((4096, 300), 128)},
    "matmul": sizes((64, 1000), (512, 100), (3072, 5), 144),
    "merge": sizes((2048, 2048, 200), (1 << 19, 1 << 19, 20), (1 << 23, 1 << 23, 6), 256)
    | {IRREGULAR: Workload((3 << 23, 3 << 23, 12), 768)}
    | {OVERSIZED: Workload((1 << 24, 1 << 24, 3), 512)},
    "mesh": sizes((64, 1000), (512, 100), (2048, 30), 128)
    | {IRREGULAR: Workload((6144, 12), 1152)},
    "moments": sizes((4096, 4, 200), (1 << 20, 4, 100), (1 << 26, 4, 20), 256),
    "nbody": sizes((256, 1000), (8192, 50), (1 << 17, 6), 8),
    "neighbour_list": sizes((64, 1000), (512, 100), (1536, 20), 225)
    | {IRREGULAR: Workload((4096, 12), 1600)},
    "radix_sort": sizes((4096, 32), (1 << 19, 32), (1 << 23, 16), 192)
    | {IRREGULAR: Workload((3 << 24, 16), 1152)},
    "saxpy": sizes((4096, 1000), (1 << 20, 200), (1 << 26, 30), 512),
    "scan": sizes((4096, 500), (1 << 20, 200), (1 << 27, 20), 1024),
    "shallow_water": sizes((126, 500), (2046, 100), (8190, 50), 1536),
    "spmv": sizes((1024, 1000), (1 << 17, 100), (1 << 21, 20), 160)
    | {IRREGULAR: Workload((3 << 23, 12, 4096), 1824)}
    | {OVERSIZED: Workload((1 << 23, 3, 4096), 608)},
    LAUNCH_COST: {"tiny": Workload((100,))},
}
PROGRAMS = tuple(name for name in WORKLOADS if name != LAUNCH_COST)
# These have several kinds of kernel in a step, so a single one that stays home costs the gain.
APPLICATIONS = ("shallow_water",)

# The files of baselines/. Where a program has several, the fastest counts.
BASELINES = {
    "jacobi": ("jacobi", "jacobi_overlapped"),
    "nbody": ("nbody",),
    "matmul": ("matmul",),
    "convolution": ("convolution",),
    "scan": ("scan",),
}
# These are run only at the irregular size, and are held to a target of their own.
IRREGULAR_BASELINES = {"merge": ("merge",), "spmv": ("spmv",)}
ALL_BASELINES = BASELINES | IRREGULAR_BASELINES


def with_size(size: str) -> list[str]:
    return [program for program in PROGRAMS if size in WORKLOADS[program]]
