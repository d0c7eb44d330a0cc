// Moves the bytes of a layout within and between devices, by the best route that the link allows.
//
// A few whole rows go as plain copies. Anything more strided takes one kernel, which reads the
// other device's memory where it can, and so do all the small things that a device fetches at once.
// Where it cannot, the bytes are *staged*: they are packed into a buffer of the sender's, copied to
// one of the receiver's, and unpacked there. Where not even a copy may touch the pages of both,
// rows are *relayed* through plain memory on each side, a piece at a time. If CUDA refuses a kernel
// that only copies, plain copies stand in for it. No kernel can touch a CUDA array, so its bytes
// always go as copies of cuboids.
//
// The caller orders the lanes for the replicas. The mover orders them only for its own buffers.
#pragma once

#include <vector>

#include "runtime/exec/devices/kernels.h"
#include "runtime/exec/devices/lanes.h"
#include "runtime/exec/devices/links.h"
#include "runtime/exec/memory/device_memory.h"
#include "runtime/exec/transfer/chunk_lists.h"
#include "runtime/region/layout.h"

namespace gpupart::exec {

/// Bytes that go to the same place in another device's replica.
struct Fetch {
    const Buffer *to, *from;
    const plan::Layout* bytes;
};

class Mover {
public:
    /// Memory that a device keeps for the runtime. It grows, and its contents do not last.
    enum class Scratch { incoming, outgoing, snapshots, relay, passes, inspection };

    Mover(Devices& devices, Lanes& lanes, DeviceMemory& memory, Stats& stats);
    Mover(const Mover&) = delete;
    Mover& operator=(const Mover&) = delete;
    ~Mover();

    /// Whether kernels on the device may touch the buffer.
    bool can_access(DeviceId device, const Buffer& buffer);

    Links& links() { return links_; }
    /// Whether the sender's lane takes part in the fetch, and so has to be ordered too.
    bool involves_sender(const Fetch& fetch);
    /// Gets the least memory with which the fetch is sure to succeed. False if there is too little.
    bool reserve_relay(const Fetch& fetch);
    /// All the fetches go to one device.
    void transfer(const std::vector<Fetch>& fetches);

    /// False if there is too little memory for what `deliver` needs.
    bool reserve_delivery(const Fetch& fetch);
    bool delivery_involves_sender(const Fetch& fetch);
    /// Packs bytes into a staging buffer on another device, and returns that.
    Operand deliver(DeviceId to, const Buffer& from, const plan::Layout& bytes);

    void copy(DeviceId device, Operand to, Operand from, const plan::Layout& bytes);
    void fill(DeviceId device, const Buffer& buffer, const plan::Layout& bytes, std::uint64_t value,
              Offset word_size);
    /// Runs one of the runtime's kernels over all blocks of the layout. False if CUDA refuses,
    /// which becomes the devices' fault. If `to` is a CUDA array, `from` must have been delivered.
    bool launch(DeviceId device, const void* kernel, Offset word_size, Job& job, Operand to,
                Operand from, const plan::Layout& bytes);

    /// False if the device has too little free memory.
    bool reserve(DeviceId device, Scratch kind, Offset size);
    Buffer& scratch(DeviceId device, Scratch kind) { return space(device, kind).buffer; }
    /// The lanes must be idle.
    void release_scratch();

private:
    struct Space {
        Buffer buffer;
        Offset size = 0;
    };

    Space& space(DeviceId device, Scratch kind);
    bool shares_kernel(const Fetch& fetch);
    void transfer(const Buffer& to, const Buffer& from, const plan::Layout& bytes);
    cudaError_t copy_by_kernel(DeviceId device, Operand to, Operand from,
                               const plan::Layout& bytes);
    void add_pieces(DeviceId device, Operand to, Operand from, const plan::Layout& bytes);
    cudaError_t launch_rows(DeviceId device, Offset word_size);
    cudaError_t launch_pieces(DeviceId device, const void* kernel, Offset word_size, Job& job);
    bool needs_packing(const Buffer& to, const Buffer& from, const plan::Layout& bytes);
    void copy_rows(DeviceId to_device, Operand to, DeviceId from_device, Operand from,
                   const plan::Layout& bytes);
    void send_rows(const Buffer& receiver, Operand to, const Buffer& from,
                   const plan::Layout& bytes);
    void relay_rows(DeviceId to_device, Operand to, const Buffer& from, const plan::Layout& bytes);
    cudaError_t run_kernel(DeviceId device, const void* kernel, dim3 grid, dim3 block, void* job);
    void copy_row(DeviceId to_device, char* to, DeviceId from_device, const char* from,
                  Offset size);

    Devices& devices_;
    Lanes& lanes_;
    DeviceMemory& memory_;
    Links links_;
    ChunkLists lists_{devices_, memory_};
    std::vector<Space> spaces_;
    std::vector<Piece> pieces_;  ///< What the next kernel works on.
    /// The lists that it works on besides. Each piece has only the operands for its list.
    std::vector<std::pair<Piece, const ChunkList*>> listed_;
};

/// The widest word, up to `limit`, that is aligned throughout the layout in both operands.
Offset word_size(const plan::Layout& bytes, Operand a, Operand b,
                 Offset limit = plan::Layout::max_alignment);

}  // namespace gpupart::exec
