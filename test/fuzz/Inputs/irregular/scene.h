// The arrays of one scenario of irregular.py, and the streams in which its steps run.
//
// Each array has a rule for its contents that every step keeps, so any sequence of steps is a correct
// program. A step says what it reads and writes, and gets just the waits that this calls for.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <vector>

#define CHECK(call) check((call), __FILE__, __LINE__)

inline void check(cudaError_t result, const char* file, int line) {
    if (result == cudaSuccess) return;
    std::fprintf(stderr, "%s:%d: %s\n", file, line, cudaGetErrorString(result));
    std::exit(EXIT_FAILURE);
}

class Random {
public:
    explicit Random(std::uint64_t seed) : state_(seed) {}

    unsigned bits() {
        std::uint64_t x = state_ += 0x9e3779b97f4a7c15;
        x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
        x = (x ^ x >> 27) * 0x94d049bb133111eb;
        return unsigned(x >> 32);
    }

    int below(int bound) { return int(bits() % unsigned(bound)); }
    bool one_in(int chances) { return below(chances) == 0; }

    template <typename T>
    T among(std::initializer_list<T> values) {
        return values.begin()[below(int(values.size()))];
    }

    template <typename T>
    void shuffle(T* values, int count) {
        for (int i = 1; i < count; i++) std::swap(values[i], values[below(i + 1)]);
    }

private:
    std::uint64_t state_;
};

constexpr int max_rows = 4096;
constexpr int slots = 4;        ///< The entries that an index array has for each row.
constexpr int row_length = 16;  ///< Of a jagged array.

/// No two nodes have the same `next`. The others may be null, and may lead in circles.
struct Node {
    Node *next, *left, *right;
    unsigned value;
};

enum class Place { own, pool, managed, variable };

struct Memory {
    void* address = nullptr;
    std::size_t size = 0;
    Place place = Place::own;
    cudaEvent_t written = nullptr;
    std::vector<cudaEvent_t> read;
};

template <typename T>
struct Array : Memory {
    T* get() const { return static_cast<T*>(address); }
    operator T*() const { return get(); }
    int count() const { return int(size / sizeof(T)); }
};

__device__ int4 variable[max_rows];

class Scene {
public:
    const int n;                 ///< The rows, a multiple of `row_length`.
    Array<int> indices[2];       ///< Each of these `slots * n` entries is a row.
    Array<int> permutations[2];  ///< Of the rows.
    Array<int> starts[2];        ///< n + 1 offsets into `indices`, in ascending order.
    Array<int> holey;            ///< Like `indices`, but any entry may be wild instead.
    Array<int> lists;            ///< Entry `k * n + i` is a row if k < counts[i], and else wild.
    Array<int> counts;
    Array<float> weights;     ///< The same numbers as `counts`.
    Array<unsigned> data[3];  ///< One for each row.
    Array<unsigned> wide;     ///< One for each entry.
    Array<unsigned> scratch;  ///< Its contents depend on the order of threads.
    Array<unsigned> counter;
    Array<Node> nodes;
    Array<unsigned*> jagged;  ///< Pieces of data[0] and data[1] that do not overlap.

    explicit Scene(Random& random)
        : n(random.among({256, 1280, 1280, 2048, max_rows}) - row_length * random.below(2)) {
        if (random.one_in(2)) {
            for (const unsigned flags : {cudaStreamDefault, cudaStreamNonBlocking})
                CHECK(cudaStreamCreateWithFlags(&streams_.emplace_back(), flags));
        }
        for (auto& array : indices) add(array, slots * n);
        for (auto& array : permutations) add(array, n);
        for (auto& array : starts) add(array, n + 1);
        for (auto& array : data) add(array, n);
        add(holey, slots * n);
        add(lists, slots * n);
        add(counts, n);
        add(weights, n);
        add(wide, slots * n);
        add(scratch, 2 * n);
        add(counter, 1);
        add(nodes, n);
        add(jagged, n / row_length);
        allocate_all(random);
    }

    Scene(const Scene&) = delete;
    Scene& operator=(const Scene&) = delete;

    ~Scene() {
        for (Memory* memory : all_) {
            if (memory->place == Place::own || memory->place == Place::managed)
                CHECK(cudaFree(memory->address));
        }
        CHECK(cudaFree(pool_));
        CHECK(cudaDeviceSynchronize());
        for (cudaEvent_t event : events_) CHECK(cudaEventDestroy(event));
        for (std::size_t i = 1; i < streams_.size(); i++) CHECK(cudaStreamDestroy(streams_[i]));
    }

    Memory& any(Random& random) { return *all_[random.below(int(all_.size()))]; }

    void choose_stream(Random& random) { stream_ = streams_[random.below(int(streams_.size()))]; }

    using Uses = std::initializer_list<Memory*>;

    /// Calls `enqueue` with the present stream.
    template <typename Enqueue>
    void run(Uses reads, Uses writes, Enqueue enqueue) {
        for (Memory* memory : reads) wait_for(memory->written);
        for (Memory* memory : writes) {
            wait_for(memory->written);
            for (cudaEvent_t event : memory->read) wait_for(event);
        }
        enqueue(stream_);
        CHECK(cudaGetLastError());
        if (streams_.size() == 1) return;
        CHECK(cudaEventCreateWithFlags(&events_.emplace_back(), cudaEventDisableTiming));
        CHECK(cudaEventRecord(events_.back(), stream_));
        for (Memory* memory : reads) memory->read.push_back(events_.back());
        for (Memory* memory : writes) {
            memory->written = events_.back();
            memory->read.clear();
        }
    }

    /// Launches a kernel with a thread for each row, and a few more.
    template <typename... Parameters, typename... Arguments>
    void launch(Uses reads, Uses writes, void (*kernel)(Parameters...), Arguments&&... arguments) {
        run(reads, writes, [&](cudaStream_t stream) {
            kernel<<<blocks(), block_size, 0, stream>>>(arguments...);
        });
    }

    /// The host writes managed memory itself, so that no call tells of the change.
    template <typename T>
    void upload(Array<T>& array, const std::vector<T>& values, int first = 0) {
        if (array.place == Place::managed) {
            CHECK(cudaDeviceSynchronize());
            std::copy(values.begin(), values.end(), array.get() + first);
            return;
        }
        run({}, {&array}, [&](cudaStream_t stream) {
            CHECK(cudaMemcpyAsync(array.get() + first, values.data(), values.size() * sizeof(T),
                                  cudaMemcpyHostToDevice, stream));
        });
    }

    template <typename T>
    std::vector<T> download(Array<T>& array, int first, int count) {
        std::vector<T> values(count);
        run({&array}, {}, [&](cudaStream_t stream) {
            CHECK(cudaMemcpyAsync(values.data(), array.get() + first, count * sizeof(T),
                                  cudaMemcpyDeviceToHost, stream));
            CHECK(cudaStreamSynchronize(stream));
        });
        return values;
    }

    template <typename T>
    void fill(Array<T>& array, int byte, int first, int count) {
        run({}, {&array}, [&](cudaStream_t stream) {
            CHECK(cudaMemsetAsync(array.get() + first, byte, count * sizeof(T), stream));
        });
    }

    template <typename T>
    void fill(Array<T>& array, int byte) {
        fill(array, byte, 0, array.count());
    }

    template <typename T>
    void copy(Array<T>& to, int first_to, Array<T>& from, int first_from, int count) {
        run({&from}, {&to}, [&](cudaStream_t stream) {
            CHECK(cudaMemcpyAsync(to.get() + first_to, from.get() + first_from, count * sizeof(T),
                                  cudaMemcpyDeviceToDevice, stream));
        });
    }

    /// Moves an array into a new allocation of its own.
    void reallocate(Memory& memory) {
        void* fresh = nullptr;
        CHECK(cudaMalloc(&fresh, memory.size));
        run({}, {&memory}, [&](cudaStream_t stream) {
            CHECK(cudaMemcpyAsync(fresh, memory.address, memory.size, cudaMemcpyDefault, stream));
        });
        if (memory.place == Place::own || memory.place == Place::managed)
            CHECK(cudaFree(memory.address));
        memory.address = fresh;
        memory.place = Place::own;
    }

    template <typename T>
    void print(const char* name, Array<T>& array) {
        unsigned long long hash = 0;
        for (const T value : download(array, 0, array.count()))
            hash = (hash ^ hash >> 31 ^ unsigned(value)) * 0x100000001b3;
        std::printf("  %s: %016llx\n", name, hash);
    }

    static constexpr int block_size = 64;
    int blocks() const { return (n + block_size - 1) / block_size; }

private:
    template <typename T>
    void add(Array<T>& array, int count) {
        array.size = count * sizeof(T);
        all_.push_back(&array);
    }

    /// In some scenarios several arrays share an allocation, or one is not from cudaMalloc.
    void allocate_all(Random& random) {
        auto padded = [](const Memory* memory) { return (memory->size + 15) / 16 * 16; };
        const bool has_pool = random.one_in(4);
        for (Memory* memory : all_) {
            if (has_pool && random.one_in(2)) memory->place = Place::pool;
        }
        if (random.one_in(5)) any(random).place = Place::managed;
        if (Memory& memory = any(random); random.one_in(10) && memory.size <= sizeof variable)
            memory.place = Place::variable;

        std::size_t pooled = 0;
        for (Memory* memory : all_) pooled += memory->place == Place::pool ? padded(memory) : 0;
        if (pooled > 0) CHECK(cudaMalloc(&pool_, pooled));
        char* next = pool_;
        for (Memory* memory : all_) {
            switch (memory->place) {
            case Place::own:
                CHECK(cudaMalloc(&memory->address, memory->size));
                break;
            case Place::managed:
                CHECK(cudaMallocManaged(&memory->address, memory->size));
                break;
            case Place::variable:
                CHECK(cudaGetSymbolAddress(&memory->address, variable));
                break;
            case Place::pool:
                memory->address = next;
                next += padded(memory);
            }
        }
    }

    void wait_for(cudaEvent_t event) {
        if (event) CHECK(cudaStreamWaitEvent(stream_, event));
    }

    std::vector<Memory*> all_;
    char* pool_ = nullptr;
    std::vector<cudaStream_t> streams_{nullptr};
    cudaStream_t stream_ = nullptr;
    std::vector<cudaEvent_t> events_;
};

/// Chooses one of two index arrays. Steps mostly agree, so that changes hit the arrays in use.
inline int usual(Random& random) { return random.one_in(6); }

/// Two different data arrays.
struct Flow {
    Flow(Scene& scene, Random& random) {
        const int first = random.below(3);
        in = &scene.data[first];
        out = &scene.data[(first + 1 + random.below(2)) % 3];
    }

    Array<unsigned>*in, *out;
};

/// One thing that a scenario can do.
struct Step {
    const char* name;
    void (*run)(Scene&, Random&);
};

#define STEP(function) \
    Step { #function, function }

__device__ inline int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }
