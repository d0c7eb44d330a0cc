// The storage of a large allocation: replicas that are backed page by page, where footprints fall.
//
// Home's replica is paged too, so allocations may add up to more than one GPU holds. For work that
// can run only at home and does not fit there, home *borrows* pages from the host. For
// the shared view it is *spread*: other devices lend it the pages that they use most.
#pragma once

#include "runtime/exec/memory/device_memory.h"
#include "runtime/exec/memory/storage.h"
#include "runtime/plan/pages.h"

namespace gpupart::exec {

/// What all paged allocations of a session share.
struct PagePool {
    Offset page =
        -1;  ///< The size of a page: 0 without virtual memory, negative until it is known.
    std::optional<PhysicalMemory> margin_page;  ///< It lies beside each aligned allocation.
    bool may_borrow = false;
    Offset borrowed = 0;
    /// Once anything is spread, every replica is open to these GPUs, since CUDA may have any of
    /// them carry out a copy to or from the view.
    std::vector<int> viewers;
};

class PagedStorage final : public Storage {
public:
    /// `range` becomes home's replica, in which the allocation lies as `pages` says.
    PagedStorage(std::unique_ptr<PagedRange> range, const plan::Pages& pages, Devices& devices,
                 DeviceMemory& memory, PagePool& pool);
    ~PagedStorage() override;

    plan::Region backed(DeviceId device) override;
    bool back(DeviceId device, const plan::Region& bytes) override;
    bool back_kernel(DeviceId device, const plan::Usage& usage, bool split) override;
    bool back_overhang(DeviceId device, const plan::Box& box, Offset offset) override;
    plan::Region release(DeviceId device, const plan::Region& needed) override;
    std::vector<Portion> portions(DeviceId device) override;

    bool sparse() const override { return true; }
    bool complete_at_home() const override { return replicas_[home].pages->whole(); }
    Offset missing_at_home() const override;
    void leave_behind() override;
    PagedStorage* paged() override { return this; }
    const plan::Regions* pages() const override { return dealt_.empty() ? nullptr : &dealt_bytes_; }

    plan::Pages pages_of(DeviceId device) const {
        plan::Pages pages{size, pool_.page};
        if (device == home) pages.lead = surroundings.before;
        return pages;
    }
    /// Has device d give home's replica the pages in `dealt[d]`, or home all if the list is empty.
    /// Mappings that lie elsewhere move, with their contents if home has any of the `held` bytes
    /// there. One for which there is no memory stays where it is. No work may be using the replica,
    /// and all the devices' GPUs must have grants. Returns how many bytes have moved.
    Offset remap(plan::Regions dealt, const plan::Region& held);

private:
    DeviceId keeper_of(Offset mapping) const;
    bool map_all(DeviceId device, const plan::Region& pages);
    bool lend(DeviceId lender, Offset begin, Offset end);
    void unmap(DeviceId device, Offset begin);
    bool move_mapping(Offset begin, Offset end);
    void forget_lenders();
    bool map(DeviceId device, Offset begin, Offset end);
    bool map_margin_page(PagedRange& range, Offset begin);

    Devices& devices_;
    DeviceMemory& memory_;
    PagePool& pool_;
    /// While home's replica is spread, the pages that each device gives it, and the bytes in those.
    plan::Regions dealt_, dealt_bytes_;
    std::map<Offset, DeviceId>
        lenders_;  ///< Of home's mappings that are lent, by their beginnings.
};

}  // namespace gpupart::exec
