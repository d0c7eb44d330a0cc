#include "runtime/sim/grid.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <limits>
#include <memory>
#include <utility>
#include <vector>

#include "runtime/sim/fiber.h"
#include "runtime/sim/program.h"
#include "runtime/sim/stop.h"

namespace gpupart::sim {

std::uint32_t gpupart_sim_registers[register_count];
alignas(1024) unsigned char gpupart_sim_dynamic_shared[max_shared_size];
alignas(1024) unsigned char gpupart_sim_reserved_shared[reserved_shared_size];

namespace {

/// A thread that polls this often lets the rest of its block run.
constexpr unsigned polls_per_turn = 32;
/// A block that takes this many such turns lets another block run. The blocks of a cooperative
/// launch are meant to wait for each other, so they do that sooner.
constexpr unsigned turns_per_block = 4096, turns_per_cooperative_block = 2;
/// Among several launches, one poll in so many ends a turn. That means saving the shared memory, so
/// only a block's first few pauses are likely.
constexpr unsigned early_pauses = 4, polls_per_early_pause = 4, polls_per_late_pause = 256;

template <typename Triple>
void set_registers(Register first, Triple value) {
    gpupart_sim_registers[first] = value.x;
    gpupart_sim_registers[first + 1] = value.y;
    gpupart_sim_registers[first + 2] = value.z;
}

std::string show_registers(Register first) {
    const std::uint32_t* value = gpupart_sim_registers + first;
    return concat("(", value[0], ",", value[1], ",", value[2], ")");
}

std::vector<Fiber*>& idle_fibers() {
    static auto* fibers = new std::vector<Fiber*>;
    return *fibers;
}

void abandon(Thread& thread) {
    if (thread.fiber == nullptr) return;
    thread.fiber->restart();
    idle_fibers().push_back(thread.fiber);
}

class Grid {
public:
    /// `random` is null unless other launches run beside this one.
    Grid(const Launch& launch, std::mt19937_64* random);

    /// The grid may run only between these two. `leave` is needed only if it is not finished.
    void arrive();
    void leave();
    /// Runs one block for a while.
    void step();
    bool finished() const { return resident_.empty(); }
    cudaError_t fault() const { return fault_; }

    const Launch& launch() const { return launch_; }
    Block& block() { return *resident_.front(); }
    Thread& thread() { return *thread_; }

    /// Suspends the thread that its block has just put aside, and returns the result of its wait.
    Word wait() {
        Thread& waiting = thread();
        waiting.fiber->suspend();
        return waiting.result;
    }

    /// Whether the thread has polled for so long that others should run.
    bool poll() {
        if (random_ != nullptr) perhaps_pause();
        if (++thread().polls % polls_per_turn != 0) return false;
        ++turns_;
        return true;
    }

    [[noreturn]] void exit_thread(cudaError_t fault) {
        fault_ = fault;
        exited_ = true;
        wait();
        std::abort();  // The thread is never resumed.
    }

private:
    static void run_threads(Fiber& fiber);

    bool blocks_left() const { return next_index_.z < launch_.grid.z; }
    void start_next(Block& block);
    void run_block();
    void switch_block();
    /// May end the launch's turn. Its next one goes on with the same thread.
    void perhaps_pause();
    void save_shared(Block& block) const;
    void restore_shared(Block& block) const;
    void enter(Thread& thread);
    std::vector<HostSpan> shared_memory() const;

    const Launch& launch_;
    std::mt19937_64* random_;
    std::deque<std::unique_ptr<Block>> resident_;  ///< The running block comes first.
    uint3 next_index_{0, 0, 0};
    Thread* thread_ = nullptr;
    unsigned turns_ = 0, pauses_ = 0;
    bool paused_ = false;
    bool exited_ = false;  ///< The thread that just ran has ended without returning.
    cudaError_t fault_ = cudaSuccess;
};

Grid* running = nullptr;

Grid::Grid(const Launch& launch, std::mt19937_64* random) : launch_(launch), random_(random) {
    fill_with_garbage(gpupart_sim_dynamic_shared, launch_.dynamic_shared, launch_.gpu);
    fill_with_garbage(gpupart_sim_reserved_shared, reserved_shared_size, launch_.gpu);
    start_next(*resident_.emplace_back(std::make_unique<Block>(launch_.block)));
}

void Grid::arrive() {
    running = this;
    set_registers(block_size, launch_.block);
    set_registers(grid_size, launch_.grid);
    gpupart_sim_registers[dynamic_shared_size] = launch_.dynamic_shared;
    gpupart_sim_registers[multiprocessor_count] = multiprocessors;
    gpupart_sim_registers[grid_workspace_high] = launch_.workspace >> 32;
    gpupart_sim_registers[grid_workspace_low] = launch_.workspace;
    restore_shared(block());
}

void Grid::leave() {
    if (block().has_begun()) save_shared(block());
}

void Grid::step() {
    run_block();
    if (paused_) return;
    if (fault_ != cudaSuccess) {
        for (auto& block : resident_)
            for (Thread& thread : block->threads()) abandon(thread);
        resident_.clear();
    } else if (block().finished() && blocks_left()) {
        start_next(block());
    } else {
        switch_block();
    }
}

void Grid::perhaps_pause() {
    if ((*random_)() % (pauses_ < early_pauses ? polls_per_early_pause : polls_per_late_pause) != 0)
        return;
    ++pauses_;
    paused_ = true;
    thread().fiber->suspend();
}

void Grid::start_next(Block& block) {
    pauses_ = 0;
    block.start(next_index_);
    if (++next_index_.x < launch_.grid.x) return;
    next_index_.x = 0;
    if (++next_index_.y < launch_.grid.y) return;
    next_index_.y = 0;
    ++next_index_.z;
}

/// Runs the block until it ends, faults, pauses, or seems to wait for another block.
void Grid::run_block() {
    set_registers(block_index, block().index);
    gpupart_sim_registers[multiprocessor_index] = block().index.x % multiprocessors;
    unsigned turns = launch_.workspace != 0 ? turns_per_cooperative_block : turns_per_block;
    if (!paused_) turns_ = 0;
    while (paused_ || (turns_ < turns && !block().finished() && fault_ == cudaSuccess)) {
        Thread* next = std::exchange(paused_, false) ? thread_ : block().next();
        if (next == nullptr)
            stop("kernel '", launch_.kernel->name, "' on GPU ", launch_.gpu, " hangs in block ",
                 show_registers(block_index),
                 ": its threads wait at different barriers or warp operations");
        if (next->fiber == nullptr) {
            if (idle_fibers().empty()) idle_fibers().push_back(new Fiber(run_threads));
            next->fiber = idle_fibers().back();
            idle_fibers().pop_back();
        }
        enter(*next);
        next->fiber->resume();
        if (paused_) return;
        if (std::exchange(exited_, false)) {
            abandon(thread());
            block().end(thread());
        }
    }
}

/// Runs the thread that was entered, and after it those that have not yet started.
void Grid::run_threads(Fiber& fiber) {
    Grid& grid = *running;
    for (;;) {
        grid.launch_.kernel->entry(grid.launch_.arguments);
        grid.block().end(grid.thread());
        Thread* next = grid.block().next_new();
        if (next == nullptr) break;
        next->fiber = &fiber;
        grid.enter(*next);
    }
    idle_fibers().push_back(&fiber);
}

/// Goes on with a new block if the GPU can hold another, or else with the block that waited
/// longest.
void Grid::switch_block() {
    std::unique_ptr<Block> last = std::move(resident_.front());
    resident_.pop_front();
    std::size_t per_multiprocessor = std::min<std::size_t>(
        blocks_per_multiprocessor, threads_per_multiprocessor / last->threads().size());
    if (!last->finished()) {
        save_shared(*last);
        resident_.push_back(std::move(last));
    }
    if (blocks_left() && resident_.size() < multiprocessors * per_multiprocessor) {
        start_next(*resident_.emplace_front(std::make_unique<Block>(launch_.block)));
    } else if (!resident_.empty()) {
        restore_shared(block());
    }
}

void Grid::save_shared(Block& block) const {
    for (HostSpan span : shared_memory())
        block.saved_shared.insert(block.saved_shared.end(), span.begin, span.begin + span.size);
}

void Grid::restore_shared(Block& block) const {
    if (block.saved_shared.empty()) return;
    const unsigned char* saved = block.saved_shared.data();
    for (HostSpan span : shared_memory()) {
        std::memcpy(span.begin, saved, span.size);
        saved += span.size;
    }
    block.saved_shared.clear();
}

void Grid::enter(Thread& thread) {
    thread_ = &thread;
    set_registers(thread_index, thread.index);
    gpupart_sim_registers[lane_index] = thread.rank % warp_size;
    gpupart_sim_registers[warp_index] = thread.rank / warp_size;
}

std::vector<HostSpan> Grid::shared_memory() const {
    std::vector<HostSpan> spans = program().shared_variables();
    spans.push_back({gpupart_sim_dynamic_shared, launch_.dynamic_shared});
    spans.push_back({gpupart_sim_reserved_shared, reserved_shared_size});
    return spans;
}

}  // namespace

cudaError_t run_grid(const Launch& launch) {
    Grid grid(launch, nullptr);
    grid.arrive();
    while (!grid.finished()) grid.step();
    running = nullptr;
    return grid.fault();
}

std::vector<cudaError_t> run_grids(const std::vector<const Launch*>& launches,
                                   std::mt19937_64& random,
                                   const std::function<void(std::size_t)>& enter) {
    std::deque<Grid> grids;
    std::vector<std::size_t> unfinished;
    for (const Launch* launch : launches) {
        unfinished.push_back(grids.size());
        grids.emplace_back(*launch, &random);
    }
    std::vector<cudaError_t> faults(grids.size());
    while (!unfinished.empty()) {
        const auto chosen = unfinished.begin() + std::ptrdiff_t(random() % unfinished.size());
        Grid& grid = grids[*chosen];
        if (running != &grid) {
            if (running != nullptr) running->leave();
            enter(*chosen);
            grid.arrive();
        }
        grid.step();
        if (!grid.finished()) continue;
        faults[*chosen] = grid.fault();
        unfinished.erase(chosen);
        running = nullptr;
    }
    return faults;
}

void end_thread(cudaError_t fault) { running->exit_thread(fault); }

std::string describe_thread(Location location) {
    const Launch& launch = running->launch();
    return concat(location.line == 0 ? "" : concat(location.file, ":", location.line, ": "),
                  "kernel '", launch.kernel->name, "' on GPU ", launch.gpu, ", in thread ",
                  show_registers(thread_index), " of block ", show_registers(block_index), ",");
}

int running_gpu() { return running->launch().gpu; }

const Block& running_block() { return running->block(); }

const Thread& running_thread() { return running->thread(); }

HostSpan thread_stack() { return running->thread().fiber->stack(); }

Word gpupart_sim_barrier(BarrierOp op, Word barrier, Word threads, Word predicate) {
    running->block().barrier(running->thread(), op, barrier, threads, predicate != 0);
    return op == BarrierOp::arrive ? 0 : running->wait();
}

Word gpupart_sim_warp(WarpOp op, Word mask, Word value, Word lane, Word clamp) {
    LaneOperands operands{value, static_cast<std::uint32_t>(lane),
                          static_cast<std::uint32_t>(clamp)};
    running->block().warp_operation(running->thread(), op, mask, operands);
    return running->wait();
}

Word gpupart_sim_converge(Word place) {
    running->poll();  // Converging lets the others run in any case.
    running->block().converge(running->thread(), place);
    return running->wait();
}

void gpupart_sim_exit() { end_thread(cudaSuccess); }

void gpupart_sim_poll() {
    if (!running->poll()) return;
    // The thread converges at the last place of all, so that it holds up no lane that it may be
    // waiting for.
    running->block().converge(running->thread(), std::numeric_limits<Word>::max());
    running->wait();
}

}  // namespace gpupart::sim
