// Small kernels between large ones run where their data is.
//
// RUN: gpupart-nvcc --sim -std=c++17 -O2 %s -o %t
// RUN: %python -m runtime.check %s %t
// DEFINE: %{checked} = env GPUPART_SPLIT=always GPUPART_CHECK=1
// RUN: %{checked} %t reflected 2>&1 | FileCheck %s
// RUN: %{checked} GPUPART_SIM_GPUS=2 GPUPART_DEVICES=6 %t one_block 2>&1 | FileCheck %s
// CHECK: check passed
//
// RUN: env GPUPART_SPLIT=always GPUPART_REPORT=%t.html %t only_written
// RUN: FileCheck --check-prefix=REPORT %s < %t.html
// REPORT: 4 blocks of 32 threads, on one device
//
// Most scenarios repeat a stencil and some small kernels 24 times. On four devices the stencil alone
// moves 368128 bytes, of which 6 rows of 512 bytes recur in each step. Under `auto` a small kernel's
// first launch runs at home.
#include <utility>

#include "Inputs/scenarios.h"

constexpr int width = 128, height = 256, cells = width * height, steps = 24;

/// A kernel's work for one index, so that the host can repeat it.
template <typename Work>
__global__ void for_each(int count, Work work, int* grid, const int* old) {
    if (thread_index() < count) work(thread_index(), grid, old);
}

template <typename Work>
__global__ void for_each_strided(int count, Work work, int* grid, const int* old) {
    for (int i = thread_index(); i < count; i += gridDim.x * blockDim.x) work(i, grid, old);
}

/// Its loop ends early, but its bound makes `auto` take it for heavy.
struct Relax {
    int most_rounds = 100000;

    __host__ __device__ void operator()(int i, int* grid, const int* old) const {
        const int x = i % width, y = i / width;
        if (x == 0 || x == width - 1 || y == 0 || y == height - 1) return;
        int sum = old[i - 1] + old[i + 1] + old[i - width] + old[i + width];
        for (int round = 0; round < most_rounds && sum >= 1009; round++) sum -= 1009;
        grid[i] = sum;
    }
};

/// Two grids on the device, and the same on the host.
struct Loop {
    int *grid = seeded(cells), *old = seeded(cells);
    Ints own = tabulate(seed, cells), own_old = own;

    template <typename Work>
    void apply(int count, int block, Work work) {
        for_each<<<(count + block - 1) / block, block>>>(count, work, grid, old);
        for (int i = 0; i < count; i++) work(i, own.data(), own_old.data());
    }

    template <typename Work>
    void apply_strided(int count, int grid_size, Work work) {
        for_each_strided<<<grid_size, 32>>>(count, work, grid, old);
        for (int i = 0; i < count; i++) work(i, own.data(), own_old.data());
    }

    template <typename Between>
    void run(Between between) {
        for (int step = 0; step < steps; step++) {
            std::swap(grid, old);
            own.swap(own_old);
            apply(cells, 256, Relax{});
            between(step);
        }
        REQUIRE(download(grid, cells) == own);
    }
};

// SCENARIO stencil_alone: split Relax; moved == 368128
void stencil_alone() {
    Loop().run([](int) {});
}

/// Copies a row or a column to another.
struct Copy {
    int to, from, stride;

    __host__ __device__ void operator()(int i, int* grid, const int*) const {
        grid[to + i * stride] = grid[from + i * stride];
    }
};

void reflect(Loop& loop, int block) {
    loop.apply(width, block, Copy{0, width, 1});
    loop.apply(width, block, Copy{cells - width, cells - 2 * width, 1});
    loop.apply(height, block, Copy{0, 1, width});
    loop.apply(height, block, Copy{width - 1, width - 2, width});
}

// SCENARIO reflected: split Relax Copy; moved == 368128; joins == 1; plans <= 12
// SCENARIO reflected: with SPLIT=auto SIM_PEER=on; split Relax; moved <= 368128 + 4 * 512
// SCENARIO reflected: with SPLIT=auto SIM_PEER=off; split Relax; moved <= 368128 + 4 * 512
// SCENARIO reflected: with SIM_FAIL_KERNEL=Copy SIM_FAIL_LAUNCH=2-3; some Copy 95: CUDA refused
// SCENARIO reflected: with SIM_FAIL_KERNEL=Copy SIM_FAIL_LAUNCH=4-5; split Copy
void reflected() {
    Loop loop;
    loop.run([&](int) { reflect(loop, 32); });
}

// The rows change devices inside these blocks, and so do their threads.
// SCENARIO through_blocks: split Relax Copy; moved == 368128; fetched:Copy == 0
// SCENARIO through_blocks: with SIM_FAIL_KERNEL=Copy SIM_FAIL_LAUNCH=4-5; split Copy
void through_blocks() {
    Loop loop;
    loop.run([&](int) { reflect(loop, 48); });
}

// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result): users write them so.
__global__ void copy_columns(int* grid, int rows, int planes) {
    const int y = thread_index(), z = blockIdx.y * blockDim.y + threadIdx.y;
    const int at = (z * rows + y) * width;
    if (y < rows && z < planes) grid[at] = grid[at + 1];
}

// SCENARIO through_blocks_along_y: split copy_columns; moved == 368128; fetched:copy_columns == 0
void through_blocks_along_y() {
    Loop loop;
    loop.run([&](int) {
        copy_columns<<<dim3(1, 11), dim3(4, 6)>>>(loop.grid, 4, height / 4);
        for (int y = 0; y < height; y++) loop.own[y * width] = loop.own[y * width + 1];
    });
}

__global__ void set_sides(int* grid, int nx, int ny) {
    for (int y = thread_index(); y < ny; y += gridDim.x * blockDim.x) {
        grid[y * nx] = y;
        grid[y * nx + nx - 1] = y;
    }
}

// The grid has more threads than there are rows, so a second iteration would leave the array.
// SCENARIO spare_threads: split set_sides; moved == 368128
void spare_threads() {
    Loop loop;
    loop.run([&](int) {
        set_sides<<<height / 32 + 1, 32>>>(loop.grid, width, height);
        for (int y = 0; y < height; y++) loop.own[y * width] = loop.own[y * width + width - 1] = y;
    });
}

/// The threads of a block take their values from each other.
__global__ void turn_column(int* grid) {
    __shared__ int values[48];
    const int y = thread_index();
    values[y % 48] = grid[y * width + 1];
    __syncthreads();
    grid[y * width] = values[47 - y % 48];
}

// SCENARIO cooperating: split turn_column; 24 * 4 <= fetched:turn_column
void cooperating() {
    Loop loop;
    loop.run([&](int) {
        turn_column<<<5, 48>>>(loop.grid);
        for (int y = 0; y < 5 * 48; y++)
            loop.own[y * width] = loop.own[(y + 47 - y % 48 * 2) * width + 1];
    });
}

// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)

/// Relaxes the interior by a flat index, so a partition ends in the middle of a row.
struct Interior {
    int nx, pitch;

    __host__ __device__ void operator()(int i, int* grid, const int* old) const {
        const int at = (1 + i / nx) * pitch + 1 + i % nx;
        grid[at] = (old[at - 1] + old[at + 1] + old[at - pitch] + old[at + pitch]) % 1009;
    }
};

/// The same over planes of 16 rows, whose first and last rows it leaves out.
struct Volume {
    int nx, ny, pitch;

    __host__ __device__ void operator()(int i, int* grid, const int* old) const {
        const int at = (i / (nx * ny) * (ny + 2) + 1 + i / nx % ny) * pitch + 1 + i % nx;
        grid[at] = (old[at] + old[at + pitch]) % 1009;
    }
};

template <typename Work>
void repeat_alone(int count, Work work) {
    Loop loop;
    for (int step = 0; step < steps; step++) {
        std::swap(loop.grid, loop.old);
        loop.own.swap(loop.own_old);
        loop.apply(count, 96, work);
    }
    REQUIRE(download(loop.grid, cells) == loop.own);
}

// No row is shared, so nothing is reconciled, and a halo is one row's worth of bytes.
// SCENARIO flat_interior: split Interior; moved <= 368128; reconciled:Interior == 0
void flat_interior() { repeat_alone((width - 2) * (height - 2), Interior{width - 2, width}); }

// SCENARIO flat_volume: split Volume; moved <= 368128; reconciled:Volume == 0
void flat_volume() { repeat_alone((width - 2) * 14 * 15, Volume{width - 2, 14, width}); }

/// The same with a flat index over a border of some depth, which is known only at the launch.
template <int Side>
struct Face {
    int nx, ny, halo, depth;

    __host__ __device__ void operator()(int i, int* grid, const int*) const {
        if (Side < 2) {
            const int line = i / nx, distance = (1 + 2 * line) * nx;
            const int place = (Side == 0 ? halo : ny - halo) * nx + i;
            grid[Side == 0 ? place - distance : place] = grid[Side == 0 ? place : place - distance];
        } else {
            const int distance = 1 + 2 * (i % depth);
            const int place = (Side == 2 ? halo : nx - halo) + i / depth * (nx - depth) + i;
            grid[Side == 2 ? place - distance : place] = grid[Side == 2 ? place : place - distance];
        }
    }
};

void faces_of_depth(int depth) {
    Loop loop;
    loop.run([&](int) {
        loop.apply(width * depth, 32, Face<1>{width, height, 2, depth});
        loop.apply(width * depth, 32, Face<0>{width, height, 2, depth});
        loop.apply(height * depth, 32, Face<3>{width, height, 2, depth});
        loop.apply(height * depth, 32, Face<2>{width, height, 2, depth});
    });
}

// SCENARIO shallow_faces: split Relax Face; moved == 368128
void shallow_faces() { faces_of_depth(1); }

// SCENARIO deep_faces: split Relax Face; moved == 368128
// SCENARIO deep_faces: with SPLIT=auto SIM_PEER=off; split Relax; moved <= 368128 + 24 * 512
void deep_faces() { faces_of_depth(2); }

struct Set {
    int first, value;

    __host__ __device__ void operator()(int i, int* grid, const int*) const {
        grid[first + i] = value;
    }
};

// Nothing but the stencil tells where the row belongs.
// SCENARIO only_written: split Relax Set; moved == 368128
// SCENARIO only_written: with SPLIT=auto SIM_PEER=on; split Relax; moved <= 368128 + 512
void only_written() {
    Loop loop;
    loop.run([&](int step) { loop.apply(width, 32, Set{cells - width, step}); });
}

// SCENARIO one_block: split Relax Set; some Copy 24: only one block; moved == 368128
// SCENARIO one_block: with SPLIT=auto SIM_PEER=off; split Relax Set; moved == 368128
void one_block() {
    Loop loop;
    loop.run([&](int step) {
        loop.apply(width, width, Copy{cells - width, cells - 2 * width, 1});
        loop.apply(width, width, Copy{0, width, 1});
        loop.apply(width, width, Set{(70 + step) * width, step});
    });
}

// SCENARIO strided: split Relax Copy; moved == 368128
void strided() {
    Loop loop;
    loop.run([&](int) {
        loop.apply_strided(width, 2, Copy{cells - width, cells - 2 * width, 1});
        loop.apply_strided(height, 1, Copy{0, 1, width});
    });
}

struct Frame {
    __host__ __device__ void operator()(int i, int* grid, const int*) const {
        if (i > 0 && i < width - 1) {
            grid[i] = grid[width + i];
            grid[cells - width + i] = grid[cells - 2 * width + i];
        }
        if (i > 0 && i < height - 1) {
            // NOLINTNEXTLINE(bugprone-implicit-widening-of-multiplication-result)
            grid[i * width] = grid[i * width + 1];
            grid[i * width + width - 1] = grid[i * width + width - 2];
        }
    }
};

// SCENARIO all_edges_at_once: split Relax Frame; moved <= 368128 + 24 * 3 * 512
void all_edges_at_once() {
    Loop loop;
    loop.run([&](int) { loop.apply(height, 32, Frame{}); });
}

// One trip home costs less than so many launches on each device.
// SCENARIO repeated: with SPLIT=auto SIM_PEER=on; split Relax; 20 * 192 * 4 <= fetched:Copy
void repeated() {
    Loop loop;
    loop.run([&](int) {
        OK(cudaDeviceSynchronize());
        for (int i = 0; i < 40; i++) loop.apply(height, 32, Copy{0, 1, width});
    });
}

// SCENARIO managed: split Relax
void managed() {
    const auto new_grid = [] {
        int* grid = nullptr;
        OK(cudaMallocManaged(&grid, cells * sizeof(int)));
        for (int i = 0; i < cells; i++) grid[i] = seed(i);
        return grid;
    };
    Loop loop{new_grid(), new_grid()};
    loop.run([&](int) { reflect(loop, 32); });
}

/// Adds a row to a total.
struct Sum {
    int first;
    int* total;

    __device__ void operator()(int i, int* grid, const int*) const {
        atomicAdd(total, grid[first + i]);
    }
};

// SCENARIO summed: split Relax Sum; moved <= 368128 + 8
void summed() {
    constexpr int first = cells - 2 * width;
    Loop loop;
    int *total = upload(Ints{0}), expected = 0;
    loop.run([&](int) {
        for_each<<<4, 32>>>(width, Sum{first, total}, loop.grid, loop.old);
        for (int i = 0; i < width; i++) expected += loop.own[first + i];
    });
    REQUIRE(download(total, 1)[0] == expected);
}

// Each thread reads what it wrote in its iteration before, so the loop keeps its own grid.
// SCENARIO dependent: split Relax
void dependent() {
    Loop loop;
    loop.run([&](int) { loop.apply_strided(height - 32, 1, Copy{32 * width + 1, 1, width}); });
}

/// Adds 1 to 64 cells, modulo 1009.
struct Light {
    int most_rounds = 1;

    __device__ void operator()(int i, int* grid, const int*) const {
        for (int k = 64 * i; k < 64 * i + 64; k++) {
            int value = grid[k] + 1;
            for (int round = 0; round < most_rounds && value >= 1009; round++) value -= 1009;
            grid[k] = value;
        }
    }
};

struct Heavy : Light {};

// The light kernel alone would be faster at home, but it would fetch the array in every step.
// SCENARIO light_between_heavy: with SPLIT=auto SIM_PEER=off; split Heavy Light; moved == 3 * MiB
void light_between_heavy() {
    constexpr int count = 1 << 19, threads_each = count / 64, times = 40;
    int* grid = seeded(count);
    for (int step = 0; step < times; step++) {
        for_each<<<threads_each / 256, 256>>>(threads_each, Heavy{{100000}}, grid, nullptr);
        for_each<<<threads_each / 256, 256>>>(threads_each, Light{}, grid, nullptr);
    }
    REQUIRE(holds(grid, [](int i) { return (seed(i) + 2 * times) % 1009; }, count));
}

// Home gets its first page alone, so its part of the second launch spans two mappings.
// SCENARIO across_mappings: with SIM_PEER=on; some Set 1: one block
void across_mappings() {
    constexpr int count = 5 << 19;
    int* large = allocate(count);
    for_each<<<1, 32>>>(32, Set{0, 1}, large, nullptr);
    for_each<<<count / 256, 256>>>(count, Set{0, 2}, large, nullptr);
    REQUIRE(holds(large, [](int) { return 2; }, count));
}

int main(int argc, char** argv) {
    return run_scenario(argc, argv,
                        {SCENARIO(stencil_alone),
                         SCENARIO(reflected),
                         SCENARIO(through_blocks),
                         SCENARIO(through_blocks_along_y),
                         SCENARIO(spare_threads),
                         SCENARIO(cooperating),
                         SCENARIO(flat_interior),
                         SCENARIO(flat_volume),
                         SCENARIO(shallow_faces),
                         SCENARIO(deep_faces),
                         SCENARIO(only_written),
                         SCENARIO(one_block),
                         SCENARIO(strided),
                         SCENARIO(all_edges_at_once),
                         SCENARIO(repeated),
                         SCENARIO(managed),
                         SCENARIO(summed),
                         SCENARIO(dependent),
                         SCENARIO(light_between_heavy),
                         SCENARIO(across_mappings)});
}
