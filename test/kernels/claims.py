"""What must hold for each program of kernels/: which kernels split, and what moves in a step."""

from collections.abc import Callable
from dataclasses import dataclass, field
from math import ceil

STEPS = "STEPS"  # Stands for the number of steps or repeats among a program's arguments.
WORD, DOUBLE, FLOAT2, FLOAT4 = 4, 8, 8, 16
SMALL_PAGE = 4096


@dataclass(frozen=True)
class Traffic:
    """The bytes that one more step moves between devices, once the data is distributed."""

    claim: str
    arguments: tuple[int | str, ...]
    step_bytes: Callable[[int], int]  # Of the number of devices.
    exact: bool = True  # Otherwise an upper bound.
    devices: tuple[int, ...] = (2, 3, 4, 8)
    # It holds in the shared view, so it needs peer access, small pages and the simulator's count.
    in_view: bool = False


@dataclass(frozen=True)
class Claims:
    split: list[str]  # With the default arguments, these split at every launch of several blocks.
    edge_cases: list[tuple[int, ...]]  # Further arguments, with which only results are compared.
    traffic: Traffic | None = None
    more_traffic: list[Traffic] = field(default_factory=list)  # With other arguments.
    one_block_launches: dict[str, int] = field(default_factory=dict)
    others_stay_home: bool = False  # Other kernels run, and none of them splits.


def crossing_stages(devices: int) -> int:
    """The stages of a bitonic sort whose stride is at least a partition."""
    levels = devices.bit_length() - 1
    return levels * (levels + 1) // 2


def merge_in_view(kernel: int, percent: int) -> Traffic:
    return Traffic(
        f"the searches and the borders take {percent}% of the output's size",
        (8192, 8192, STEPS, kernel),
        lambda n: 2 * 8192 * 2 * WORD * percent // 100,
        exact=False,
        devices=(4,),
        in_view=True,
    )


CLAIMS = {
    "jacobi": Claims(
        split=["jacobi"],
        edge_cases=[(1, 1), (3, 2), (33, 7)],
        traffic=Traffic(
            "the inner cells of 2(N-1) rows move", (250, STEPS), lambda n: 2 * (n - 1) * 248 * WORD
        ),
    ),
    "hotspot": Claims(
        split=["hotspot"],
        edge_cases=[(1, 2), (17, 5)],
        traffic=Traffic(
            "2(N-1) rows move, and no power", (203, STEPS), lambda n: 2 * (n - 1) * 203 * WORD
        ),
    ),
    "matmul": Claims(
        split=["matmul_plain", "matmul_tiled"],
        edge_cases=[(1,), (17,), (32,)],
        traffic=Traffic("the inputs move once", (51, STEPS), lambda n: 0),
    ),
    "convolution": Claims(
        split=["convolve_basic", "convolve_tiled"],
        edge_cases=[(1, 1), (200, 3), (2, 97)],
        traffic=Traffic("the image and the mask move once", (50, 131, STEPS), lambda n: 0),
    ),
    "nbody": Claims(
        split=["advance"],
        edge_cases=[(1, 1), (129, 2)],
        traffic=Traffic(
            "each position moves to every other device, and no velocity moves",
            (500, STEPS),
            lambda n: (n - 1) * 500 * FLOAT4,
            devices=(2, 3, 4),
        ),
    ),
    "scan": Claims(
        split=["scan_tiles", "add_offsets"],
        one_block_launches={"scan_tiles": 2},
        edge_cases=[(1,), (257,), (65537,)],
        traffic=Traffic(
            "only the tile sums of two scans move, there and back",
            (4001, STEPS),
            lambda n: 2 * 2 * ceil(4001 / 256) * WORD,
            exact=False,
        ),
    ),
    "merge": Claims(
        split=["merge_basic", "merge_tiled", "merge_circular", "merge_assumed"],
        edge_cases=[(0, 0), (0, 2000), (2000, 0), (1, 3000), (768, 768)],
        traffic=Traffic(
            "with the assumption, the output needs no reconciling",
            (7001, 3210, STEPS, 4),
            lambda n: 0,
        ),
        more_traffic=[merge_in_view(1, 2), merge_in_view(2, 7), merge_in_view(3, 7)],
    ),
    "bitonic_sort": Claims(
        split=["bitonic_global", "bitonic_shared"],
        edge_cases=[(1,), (257,)],
        traffic=Traffic(
            "half the keys move there and back, only in stages whose stride crosses a partition",
            (2048, STEPS),
            lambda n: crossing_stages(n) * 2048 * WORD,
            exact=False,
            devices=(2, 4),
        ),
    ),
    "moments": Claims(
        split=["power_partials", "power_atomic"],
        edge_cases=[(1, 1), (4097, 8)],
        traffic=Traffic(
            "only the 1 + 4 partials of each block, and of each other device, move",
            (20001, 4, STEPS),
            lambda n: (ceil(20001 / 2048) + 2 * (n - 1)) * (1 + 4) * DOUBLE,
            exact=False,
        ),
    ),
    "histogram": Claims(
        split=["histogram_global", "histogram_shared"],
        edge_cases=[(1, 1), (9001, 1), (9001, 1001)],
        traffic=Traffic(
            "only the bins of two histograms move, once from each other device",
            (40001, 100, STEPS),
            lambda n: 2 * (n - 1) * 100 * WORD,
            exact=False,
        ),
    ),
    "compact": Claims(
        split=["flag_leavers", "scan_tiles", "add_offsets", "scatter_leavers"],
        one_block_launches={"scan_tiles": 1},
        edge_cases=[(1,), (257,), (1500, 3)],
        traffic=Traffic(
            "the output lies where it is written, but for half a page at each border",
            (16384, STEPS),
            lambda n: (n - 1) * SMALL_PAGE // 2,
            exact=False,
            in_view=True,
        ),
    ),
    "radix_sort": Claims(
        split=["extract_bit", "scan_tiles", "add_offsets", "scatter_by_bit"],
        one_block_launches={"scan_tiles": 8},
        edge_cases=[(1, 1), (600, 32)],
        traffic=Traffic(
            "little more moves than the (N-1)/N of the keys and values that change device",
            (8192, STEPS),
            lambda n: int(1.1 * 8192 * 2 * WORD * (n - 1) / n),
            exact=False,
            devices=(2, 4, 8),
            in_view=True,
        ),
    ),
    "cell_list": Claims(
        split=["assign_cells", "find_cell_starts"],
        others_stay_home=True,
        edge_cases=[(1, 1), (700, 30), (20001, 3, 2)],
    ),
    "spmv": Claims(
        split=["spmv"],
        edge_cases=[(1, 2), (129, 3), (3001, 4, 1)],
        traffic=Traffic(
            "the vector moves to every other device, and the matrix moves once",
            (5001, STEPS),
            lambda n: (n - 1) * 5001 * WORD,
            exact=False,
        ),
        more_traffic=[
            Traffic(
                "only the band on each side of a border moves",
                (5001, STEPS, 50),
                lambda n: 2 * (n - 1) * 50 * WORD,
                exact=False,
            )
        ],
    ),
    "bfs": Claims(
        split=["mark_sources", "visit_level"],
        edge_cases=[(1, 1, 1), (600, 20, 600, 2), (3001, 3001, 3001)],
        traffic=Traffic(
            "in each of nine levels, only the band on each side of a border moves there and back",
            (8001, 100, 500, STEPS),
            lambda n: 9 * 2 * 2 * (n - 1) * 100 * WORD,
            exact=False,
        ),
    ),
    "mesh": Claims(
        split=["add_flows", "apply_changes"],
        edge_cases=[(2, 1), (17, 3)],
        traffic=Traffic(
            "the amounts and the sums of at most three rows of nodes move at each border",
            (70, STEPS),
            lambda n: (n - 1) * 2 * 3 * 70 * WORD,
            exact=False,
        ),
    ),
    "neighbour_list": Claims(
        split=["sum_forces", "move_discs"],
        edge_cases=[(1, 1), (12, 3)],
        traffic=Traffic(
            "the positions of two rows and a disc move each way at a border, and no list",
            (60, STEPS),
            lambda n: 2 * (n - 1) * (2 * 60 + 1) * FLOAT2,
            exact=False,
        ),
    ),
    "shallow_water": Claims(
        split=["side_walls", "fastest_wave", "advance", "sum_depths"],
        edge_cases=[(1, 1), (33, 3), (301, 2)],
        traffic=Traffic(
            "at most twice the halo moves, which is 2(N-1) rows of three fields",
            (254, STEPS),
            lambda n: 2 * 2 * (n - 1) * 3 * 256 * WORD,
            exact=False,
        ),
    ),
    "saxpy": Claims(
        split=["saxpy_plain", "saxpy_grid_stride"],
        edge_cases=[(1, 1), (1025, 2)],
        traffic=Traffic("nothing moves after the first launch", (10001, STEPS), lambda n: 0),
    ),
}
