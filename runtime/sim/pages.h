// Zeroed host memory that costs nothing until it is touched.
#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <utility>

namespace gpupart::sim {

constexpr std::size_t round_up(std::size_t size, std::size_t unit) {
    return (size + unit - 1) / unit * unit;
}

class Pages {
public:
    Pages() = default;
    /// Empty if the host refuses.
    explicit Pages(std::size_t size, int protection = PROT_READ | PROT_WRITE) : size_(size) {
        void* data = mmap(nullptr, size, protection, flags, -1, 0);
        if (data != MAP_FAILED) data_ = static_cast<unsigned char*>(data);
    }
    Pages(Pages&& other) noexcept { *this = std::move(other); }
    Pages& operator=(Pages&& other) noexcept {
        std::swap(data_, other.data_);
        std::swap(size_, other.size_);
        return *this;
    }
    ~Pages() {
        if (data_ != nullptr) munmap(data_, size_);
    }

    unsigned char* data() const { return data_; }
    std::size_t size() const { return size_; }

    /// Gives the memory back but keeps the addresses, so that any later use of them faults.
    void seal() {
        if (data_ != nullptr) (void)mmap(data_, size_, PROT_NONE, flags | MAP_FIXED, -1, 0);
    }

private:
    static constexpr int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

    unsigned char* data_ = nullptr;
    std::size_t size_ = 0;
};

}  // namespace gpupart::sim
