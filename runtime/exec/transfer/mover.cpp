#include "runtime/exec/transfer/mover.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "runtime/exec/devices/cuda_array.h"

namespace gpupart::exec {
namespace {

using plan::Layout;

constexpr int scratch_kinds = 6;
constexpr Offset threads_per_block = 256, max_blocks = 4096;
/// A thread's words are moved one after another, so it gets several only if there are this many.
constexpr Offset enough_threads = 16384, most_words_per_thread = 8;
/// Up to this size, a fetch takes about as long as the host's call for it.
constexpr Offset small_fetch = Offset(512) << 10;
/// The bounds of a relay's piece, which is the largest that there is memory for.
constexpr Offset largest_piece = Offset(4) << 20, smallest_piece = 256;

/// Whether copying row by row takes hardly more calls than a kernel, or its rows are so long that
/// calls do not matter. That is also the only way out of a CUDA array.
bool goes_by_rows(const Layout& bytes, const char* from) {
    constexpr Offset long_row = Offset(4) << 20;
    return bytes.rows() <= 2 || bytes.size() / bytes.rows() >= long_row || CudaArray::at(from);
}

/// What a delivery takes of a staging buffer. One for a CUDA array is followed by as much again.
Offset staged_size(const Layout& bytes) {
    return plan::round_up(bytes.size(), Layout::max_alignment);
}

}  // namespace

Offset word_size(const Layout& bytes, Operand a, Operand b, Offset limit) {
    const auto address = [](Operand operand) {
        return reinterpret_cast<std::intptr_t>(operand.base);
    };
    return std::gcd(std::gcd(bytes.alignment(), limit), std::gcd(address(a), address(b)));
}

Mover::Mover(Devices& devices, Lanes& lanes, DeviceMemory& memory, Stats& stats)
    : devices_(devices),
      lanes_(lanes),
      memory_(memory),
      links_(devices, stats),
      spaces_(std::size_t(devices.count()) * scratch_kinds) {
    for (std::size_t i = 0; i < spaces_.size(); ++i) {
        spaces_[i].buffer.device = DeviceId(i / scratch_kinds);
    }
}

Mover::~Mover() { release_scratch(); }

bool Mover::can_access(DeviceId device, const Buffer& buffer) {
    return links_.can_access(device, buffer) && !CudaArray::at(buffer.address);
}

bool Mover::needs_packing(const Buffer& to, const Buffer& from, const Layout& bytes) {
    // Plain copies also go faster once the link is enabled, so it is always asked for.
    return !can_access(to.device, from) && !goes_by_rows(bytes, from.address);
}

bool Mover::involves_sender(const Fetch& fetch) {
    return needs_packing(*fetch.to, *fetch.from, *fetch.bytes) ||
           !links_.can_copy(*fetch.to, *fetch.from);
}

bool Mover::delivery_involves_sender(const Fetch& fetch) {
    return !goes_by_rows(*fetch.bytes, fetch.from->address) ||
           !links_.can_copy(scratch(fetch.to->device, Scratch::incoming), *fetch.from);
}

bool Mover::reserve_relay(const Fetch& fetch) {
    return links_.can_copy(*fetch.to, *fetch.from) ||
           (reserve(fetch.to->device, Scratch::relay, smallest_piece) &&
            reserve(fetch.from->device, Scratch::relay, smallest_piece));
}

bool Mover::shares_kernel(const Fetch& fetch) {
    return fetch.bytes->size() <= small_fetch && can_access(fetch.to->device, *fetch.from);
}

void Mover::transfer(const std::vector<Fetch>& fetches) {
    Offset small_rows = 0, word = Layout::max_alignment;
    for (const Fetch& fetch : fetches) {
        if (shares_kernel(fetch)) small_rows += fetch.bytes->rows();
    }
    const auto shared = [&](const Fetch& fetch) { return small_rows > 1 && shares_kernel(fetch); };
    for (const Fetch& fetch : fetches) {
        if (!shared(fetch)) transfer(*fetch.to, *fetch.from, *fetch.bytes);
    }
    if (small_rows <= 1) return;
    for (const Fetch& fetch : fetches) {
        if (!shared(fetch)) continue;
        const Operand to{fetch.to->address}, from{fetch.from->address};
        word = word_size(*fetch.bytes, to, from, word);
        add_pieces(fetch.to->device, to, from, *fetch.bytes);
    }
    const DeviceId device = fetches.front().to->device;
    const bool only_rows = small_rows <= RowJob::max_rows && small_rows == Offset(pieces_.size());
    const auto launch_shared = [&] {
        if (only_rows) return launch_rows(device, word);
        Job job;
        return launch_pieces(device, copy_kernel(word), word, job);
    };
    if (launch_shared() == cudaSuccess) return;
    for (const Fetch& fetch : fetches) {
        if (shared(fetch)) send_rows(*fetch.to, {fetch.to->address}, *fetch.from, *fetch.bytes);
    }
}

/// Each piece must be one row.
cudaError_t Mover::launch_rows(DeviceId device, Offset word) {
    RowJob job{};
    unsigned count = 0, longest = 0;
    for (const auto& [chunk, to, from] : pieces_) {
        job.rows[count++] = {to.base + chunk.offset, from.base + chunk.offset,
                             unsigned(chunk.width / word)};
        longest = std::max(longest, unsigned(chunk.width / word));
    }
    pieces_.clear();
    const auto threads = std::min<unsigned>(longest, threads_per_block);
    devices_.select(device);
    return run_kernel(device, row_copy_kernel(word), dim3((longest + threads - 1) / threads, count),
                      dim3(threads), &job);
}

/// The device's GPU must be current.
cudaError_t Mover::run_kernel(DeviceId device, const void* kernel, dim3 grid, dim3 block,
                              void* job) {
    return devices_.insist(device, [&] {
        return cudaLaunchKernel(kernel, grid, block, &job, 0, devices_.stream(device));
    });
}

void Mover::transfer(const Buffer& to, const Buffer& from, const Layout& bytes) {
    const bool packed = needs_packing(to, from, bytes);
    if (packed && reserve_delivery({&to, &from, &bytes})) {
        copy(to.device, {to.address}, deliver(to.device, from, bytes), bytes);
    } else if (packed || goes_by_rows(bytes, from.address) ||
               copy_by_kernel(to.device, {to.address}, {from.address}, bytes) != cudaSuccess) {
        send_rows(to, {to.address}, from, bytes);
    }
}

bool Mover::reserve_delivery(const Fetch& fetch) {
    const auto& [to, from, bytes] = fetch;
    const Offset own = CudaArray::at(from->address) ? staged_size(*bytes) : 0;
    return reserve(to->device, Scratch::incoming, bytes->size() + own) &&
           (goes_by_rows(*bytes, from->address) ||
            reserve(from->device, Scratch::outgoing, bytes->size()));
}

/// Only its own device touches an incoming buffer, and the back end orders that device's lanes.
Operand Mover::deliver(DeviceId to, const Buffer& from, const Layout& bytes) {
    const Buffer& incoming = scratch(to, Scratch::incoming);
    if (goes_by_rows(bytes, from.address)) {
        send_rows(incoming, {incoming.address, true}, from, bytes);
        return {incoming.address, true};
    }
    Buffer& outgoing = scratch(from.device, Scratch::outgoing);
    lanes_.run(from.device, outgoing, true,
               [&] { copy(from.device, {outgoing.address, true}, {from.address}, bytes); });
    lanes_.run(to, outgoing, false, [&] {
        copy_row(to, incoming.address, from.device, outgoing.address, bytes.size());
    });
    return {incoming.address, true};
}

void Mover::copy_rows(DeviceId to_device, Operand to, DeviceId from_device, Operand from,
                      const Layout& bytes) {
    if (CudaArray::at(to.base) || CudaArray::at(from.base)) {
        devices_.select(to_device);
        return devices_.check(devices_.insist(to_device, [&] {
            return copy_texels({to.base, to.packed, devices_.gpu(to_device)},
                               {from.base, from.packed, devices_.gpu(from_device)}, bytes,
                               devices_.stream(to_device));
        }));
    }
    bytes.for_each_row([&](Offset offset, Offset width, Offset packed_offset) {
        const auto in = [&](Operand side) {
            return side.base + (side.packed ? packed_offset : offset);
        };
        copy_row(to_device, in(to), from_device, in(from), width);
    });
}

/// `to` lies in `receiver`.
void Mover::send_rows(const Buffer& receiver, Operand to, const Buffer& from, const Layout& bytes) {
    if (!links_.can_copy(receiver, from)) return relay_rows(receiver.device, to, from, bytes);
    // No one GPU has all of a replica that is spread, so the copy must name none.
    const DeviceId sender = receiver.spread || from.spread ? receiver.device : from.device;
    copy_rows(receiver.device, to, sender, {from.address}, bytes);
}

/// Each GPU touches only its own pages. The sender's lane must have been ordered for `from`.
void Mover::relay_rows(DeviceId to_device, Operand to, const Buffer& from, const Layout& bytes) {
    const DeviceId from_device = from.device;
    Offset piece = std::min(bytes.size(), largest_piece);
    while (!reserve(from_device, Scratch::relay, piece) ||
           !reserve(to_device, Scratch::relay, piece)) {
        if (piece <= smallest_piece) return devices_.check(cudaErrorMemoryAllocation);
        piece /= 2;
    }
    Buffer &out = scratch(from_device, Scratch::relay), &in = scratch(to_device, Scratch::relay);
    bytes.for_each_row([&](Offset offset, Offset width, Offset packed_offset) {
        char* const row = to.base + (to.packed ? packed_offset : offset);
        for (Offset done = 0; done < width; done += piece) {
            const Offset size = std::min(piece, width - done);
            lanes_.run(from_device, out, true, [&] {
                copy_row(from_device, out.address, from_device, from.address + offset + done, size);
            });
            lanes_.run(to_device, in, true, [&] {
                lanes_.run(to_device, out, false, [&] {
                    copy_row(to_device, in.address, from_device, out.address, size);
                });
                copy_row(to_device, row + done, to_device, in.address, size);
            });
        }
    });
}

void Mover::copy_row(DeviceId to_device, char* to, DeviceId from_device, const char* from,
                     Offset size) {
    const int to_gpu = devices_.gpu(to_device), from_gpu = devices_.gpu(from_device);
    cudaStream_t stream = devices_.stream(to_device);
    devices_.select(to_device);
    devices_.check(devices_.insist(to_device, [&] {
        return to_gpu == from_gpu ? cudaMemcpyAsync(to, from, size, cudaMemcpyDefault, stream)
                                  : cudaMemcpyPeerAsync(to, to_gpu, from, from_gpu, size, stream);
    }));
}

void Mover::copy(DeviceId device, Operand to, Operand from, const Layout& bytes) {
    if (goes_by_rows(bytes, from.base) || copy_by_kernel(device, to, from, bytes) != cudaSuccess)
        copy_rows(device, to, device, from, bytes);
}

cudaError_t Mover::copy_by_kernel(DeviceId device, Operand to, Operand from, const Layout& bytes) {
    Job job;
    const Offset word = word_size(bytes, to, from);
    add_pieces(device, to, from, bytes);
    return launch_pieces(device, copy_kernel(word), word, job);
}

void Mover::fill(DeviceId device, const Buffer& buffer, const Layout& bytes, std::uint64_t value,
                 Offset word) {
    Job job;
    const Operand to{buffer.address};
    job.value = value;
    for (; word < Offset(sizeof value); word *= 2) job.value |= job.value << (8 * word);
    const Offset widest = word_size(bytes, to, {});
    launch(device, fill_kernel(widest), widest, job, to, {}, bytes);
}

bool Mover::launch(DeviceId device, const void* kernel, Offset word, Job& job, Operand to,
                   Operand from, const Layout& bytes) {
    if (CudaArray::at(to.base)) {
        const Operand own{from.base + staged_size(bytes), true};
        copy_rows(device, own, device, to, bytes);
        const bool launched = launch(device, kernel, word, job, own, from, bytes);
        copy_rows(device, to, device, own, bytes);
        return launched;
    }
    add_pieces(device, to, from, bytes);
    const cudaError_t result = launch_pieces(device, kernel, word, job);
    devices_.check(result);
    return result == cudaSuccess;
}

void Mover::add_pieces(DeviceId device, Operand to, Operand from, const Layout& bytes) {
    const ChunkList* const list = lists_.find(device, bytes);
    if (list) listed_.push_back({{{}, to, from}, list});
    for (const plan::Chunk& chunk : list ? list->others : bytes.chunks())
        pieces_.push_back({chunk, to, from});
}

cudaError_t Mover::launch_pieces(DeviceId device, const void* kernel, Offset word, Job& job) {
    devices_.select(device);
    cudaError_t result = cudaSuccess;
    for (std::size_t first = 0; !result && first < pieces_.size(); first += Job::max_pieces) {
        const auto count = unsigned(std::min<std::size_t>(Job::max_pieces, pieces_.size() - first));
        Offset words = 0;
        for (unsigned i = 0; i < count; ++i) {
            const plan::Chunk& chunk = (job.pieces[i] = pieces_[first + i]).chunk;
            words = std::max(words, chunk.rows() * chunk.width / word);
        }
        const Offset each =
            std::clamp<Offset>(words * count / enough_threads, 1, most_words_per_thread);
        const Offset threads = (words + each - 1) / each;
        const Offset block = std::min(threads, threads_per_block);
        const Offset blocks = std::min((threads + block - 1) / block, max_blocks);
        result = run_kernel(device, kernel, dim3(blocks, count), dim3(block), &job);
    }
    for (const auto& [operands, list] : listed_) {
        job.pieces[0] = operands;
        job.list = list->chunks;
        const Offset block = std::min(list->longest / word, threads_per_block);
        if (!result) result = run_kernel(device, kernel, dim3(1, list->count), dim3(block), &job);
    }
    job.list = nullptr;
    pieces_.clear();
    listed_.clear();
    lists_.trim();
    return result;
}

Mover::Space& Mover::space(DeviceId device, Scratch kind) {
    return spaces_[device * scratch_kinds + int(kind)];
}

bool Mover::reserve(DeviceId device, Scratch kind, Offset size) {
    Space& old = space(device, kind);
    if (old.size >= size) return true;
    // The old memory stays until the next wait, so a size that creeps up must not grow it often.
    size = std::max(size, old.size + old.size / 4);
    char* const address = memory_.allocate(device, size);
    if (!address) return false;
    memory_.retire(device, old.buffer.address, old.size);
    old.buffer.address = address;
    old.size = size;
    return true;
}

void Mover::release_scratch() {
    memory_.count_eviction();
    lists_.clear();
    for (Space& space : spaces_) {
        memory_.release(space.buffer.device, std::exchange(space.buffer.address, nullptr),
                        std::exchange(space.size, 0));
    }
}

}  // namespace gpupart::exec
