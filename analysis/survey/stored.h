// The pointers and integers that a kernel loads from fixed places in memory, as in `params->nx` and
// `fields->u[i]`.
//
// The runtime knows such a *stored value* at the launch, and checks that the launch does not write
// it. So a stored pointer is an array of its own, and a stored integer is a launch value. A load
// from a short table is a choice among the table's entries. If the table's length is not declared,
// its first entries are followed, and one more array stands for the *rest*, which no launch may
// use.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/result/kernel.h"
#include "analysis/survey/reach.h"

namespace llvm {
class Function;
class Instruction;
class LoadInst;
}  // namespace llvm

namespace gpupart::analysis {

class PointerTracer;
struct MemoryAccess;

/// The places that one load may read.
struct StoredLoad {
    struct Entry {
        unsigned container;
        std::uint64_t offset;
        std::string name = {};
        std::optional<unsigned> array = {};  ///< The one that a pointer there is.
    };

    std::vector<Entry> entries;
    /// The pointers that the address starts from, of those that are one array's.
    std::vector<std::pair<const llvm::Value*, unsigned>> bases;
    bool is_open = false;          ///< It may also read beyond the entries.
    std::optional<unsigned> rest;  ///< For a pointer, the array that is loaded from elsewhere.
};

/// Whether a read leaves no trace, as does a note, or the unused part of a struct's copy.
bool leaves_no_trace(const llvm::Instruction& read);

class StoredValues {
public:
    StoredValues(PointerTracer& pointers, const Options& options, std::vector<Array>& arrays)
        : pointers_(pointers), options_(options), arrays_(arrays) {}

    /// Lists the arrays that a load of a pointer may give. Null if it is not followed.
    const StoredLoad* follow_pointer(const llvm::LoadInst& load);
    /// Called with all the accesses. Finds the stored integers, and what else the kernel does to
    /// the places of its stored pointers.
    void finish(const llvm::Function& kernel, const std::vector<MemoryAccess>& accesses,
                std::vector<Requirement>& requirements);

    void start_again(bool follows_integers);

    /// Null unless the load has been followed.
    const StoredLoad* find(const llvm::LoadInst& load) const;
    const Array& array(unsigned index) const { return arrays_[index]; }

private:
    std::optional<StoredLoad> locate(const llvm::LoadInst& load);
    void name_entries(StoredLoad& stored);
    unsigned array_at(const MemoryPlace& place, const std::string& name);
    bool holds_pointers(unsigned container) const;
    bool may_touch(const MemoryAccess& access, unsigned container, std::uint64_t offset,
                   std::uint64_t size, bool if_unsure);
    void check_pointer(unsigned index, const std::vector<MemoryAccess>& accesses,
                       std::vector<Requirement>& requirements);
    void follow_integer(const llvm::LoadInst& load, const std::vector<MemoryAccess>& accesses);
    bool is_computed(const llvm::LoadInst& load, const StoredLoad::Entry& entry);

    PointerTracer& pointers_;
    const Options& options_;
    std::vector<Array>& arrays_;
    bool follows_pointers_ = true, follows_integers_ = true;
    std::map<const llvm::LoadInst*, std::optional<StoredLoad>> loads_;
    /// The writes of integers to fixed places, in all the file's kernels.
    std::optional<std::vector<std::pair<const llvm::Instruction*, Reach>>> fixed_writes_;
};

}  // namespace gpupart::analysis
