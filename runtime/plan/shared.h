// A shared pointer to a constant, for use under one lock.
//
// A plan copies patterns about a thousand times. A CUDA program has threads, so std::shared_ptr
// would count each of those copies with two atomic instructions.
#pragma once

#include <cstddef>
#include <utility>

namespace gpupart::plan {

template <typename T>
class Shared {
public:
    Shared() = default;
    explicit Shared(T&& value) : node_(new Node{std::move(value), 1}) {}
    Shared(const Shared& other) : node_(other.node_) {
        if (node_) ++node_->owners;
    }
    Shared(Shared&& other) noexcept : node_(std::exchange(other.node_, nullptr)) {}
    ~Shared() {
        if (node_ && --node_->owners == 0) destroy(node_);
    }

    Shared& operator=(Shared other) noexcept {
        std::swap(node_, other.node_);
        return *this;
    }

    explicit operator bool() const { return node_ != nullptr; }
    const T& operator*() const { return node_->value; }
    const T* operator->() const { return &node_->value; }

    /// Compares the pointers.
    friend bool operator==(const Shared& a, const Shared& b) { return a.node_ == b.node_; }
    friend bool operator!=(const Shared& a, const Shared& b) { return a.node_ != b.node_; }

private:
    struct Node {
        T value;
        std::size_t owners;
    };

    [[gnu::noinline]] static void destroy(Node* node) { delete node; }

    Node* node_ = nullptr;
};

}  // namespace gpupart::plan
