// What the analysis is told about a kernel, and what it finds out, as plain printable values that
// outlive the IR.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "analysis/result/external_calls.h"
#include "analysis/result/footprint_formula.h"
#include "analysis/result/inspector.h"
#include "analysis/result/requirements.h"
#include "analysis/result/verdict.h"

namespace llvm {
class Function;
}

namespace gpupart::analysis {

/// A place inside the kernel's parameters.
struct ParameterField {
    unsigned parameter = 0;
    std::uint64_t offset = 0;  ///< In bytes; nonzero only inside a struct or closure.
};

/// A place in the memory that another of the kernel's arrays points to.
struct MemoryPlace {
    unsigned container = 0;
    /// In bytes. It is unset for the rest of a table, beyond the entries that are followed.
    std::optional<std::uint64_t> offset;

    friend bool operator==(const MemoryPlace& a, const MemoryPlace& b) {
        return a.container == b.container && a.offset == b.offset;
    }
};

/// The strings are the names of enumerators of gpupart::ReduceOp and gpupart::ReduceType: {"add",
/// "f32"}.
struct Reduction {
    std::string op, type;
    unsigned takes = 0;  ///< See gpupart::Reduction.
    bool loads = false;  ///< See gpupart::Reduction.

    /// Equal reductions have equal keys.
    std::string key() const { return op + type + "," + std::to_string(takes) + (loads ? "+" : ""); }
};

/// One access map, for people to read.
struct AccessMap {
    std::string text;                  ///< In isl notation, from a thread to subscripts.
    std::vector<std::string> strides;  ///< Of each subscript, in bytes: {"4 * nx", "4"}.
    std::string offset = "0";          ///< In bytes, as of a struct's field.
    std::uint64_t size = 1;            ///< The bytes that are accessed at each subscript.

    friend bool operator==(const AccessMap& a, const AccessMap& b) {
        return a.text == b.text && a.strides == b.strides && a.offset == b.offset &&
               a.size == b.size;
    }
};

inline void add_once(std::vector<AccessMap>& maps, const AccessMap& map) {
    if (std::find(maps.begin(), maps.end(), map) == maps.end()) maps.push_back(map);
}

/// What a name in the access maps stands for: {"quot", "gx / width"}.
struct LegendEntry {
    std::string name, meaning;
};

/// A pointer that the kernel uses.
struct Array {
    std::string name;
    std::optional<ParameterField> field;  ///< Where the pointer arrives, if it is an argument.
    std::string symbol;                   ///< The IR name of a __device__ or __constant__ variable.
    unsigned store_unit = 0;              ///< See gpupart::Array.
    bool compared = false;                ///< See gpupart::Array.
    bool in_footprint = false;            ///< See gpupart::Array.
    std::optional<Reduction> reduction;
    std::vector<AccessMap> may_read, may_write, must_write, reduce;

    bool is_volatile = false;  ///< See gpupart::Array.
    bool is_flag = false;      ///< See gpupart::StridedLoop::flags.

    std::optional<MemoryPlace> place;  ///< Where the pointer is loaded from, if it is stored.
    bool is_constant = false;          ///< It is a __constant__ variable.
    std::string memory_name;           ///< See gpupart::StoredValue::name.
    /// The offsets and sizes of the values in it that footprints read, unless it is constant.
    std::set<std::pair<std::uint64_t, unsigned>> stored_values;
    std::set<std::uint64_t> computed;  ///< The offsets of integers that some kernel seems to write.
    std::optional<HandleUse> handle;   ///< Set if it is a texture or a surface, and no pointer.

    bool is_rest() const { return place && !place->offset; }
};

enum class GroupKind { sure_reads, sure_writes, stores };

/// See gpupart::AccessGroup.
struct AccessGroup {
    GroupKind kind;
    unsigned array;
    InlineStack where;
    unsigned width = 0;
};

struct AccessGroups {
    std::vector<AccessGroup> groups;
    FootprintFormula boxes;  ///< Its `arrays` has one entry for each group.
};

struct CarriedState;
struct KernelAnalysis;
struct ViewFacts;

/// A grid-stride loop that does the same under a *covering* grid: one so wide that no thread has a
/// second iteration. independence.h has the proof.
struct StridedLoop {
    unsigned axis = 0;
    InlineStack where;
    CoveringFormula covering;
    /// The analysis of the kernel under the covering grid, which lists the same arrays.
    std::shared_ptr<const KernelAnalysis> covered;
    /// The parameters that are structs which the kernel only reads.
    std::set<unsigned> unchanged_structs;
    std::uint64_t flags = 0;  ///< See gpupart::StridedLoop.
    /// Set if the loop is divided into passes instead, since it matters which thread runs an
    /// iteration. `covered` then has only the accesses inside the loop.
    std::shared_ptr<const CarriedState> carried;
};

struct KernelAnalysis {
    std::vector<Array> arrays;
    std::vector<LegendEntry> legend;
    /// All that splitting the kernel would have to provide. An entry may occur more than once.
    std::vector<Requirement> requirements;
    /// The accesses whose footprints are wider than what they touch, and why. An entry may occur
    /// more than once.
    std::vector<Remark> widenings;
    /// The kinds of access to arrays that are widened, each of them once.
    std::vector<LooseAccess> loose;
    /// One for each level of subscripts, which together mark some of the loose accesses.
    std::vector<Inspector> inspectors;
    /// What the shared view must know of the kernel, or null.
    std::shared_ptr<const ViewFacts> view;
    /// Every read of blockIdx or gridDim, which an offset clone must rewrite.
    std::vector<InlineStack> grid_reads;
    /// Neighbouring threads along x access bytes that lie far apart, as they do on a grid's side.
    bool strides_by_thread = false;
    /// A bit for each axis along which a border may run through a block: see thread_axes.h.
    unsigned thread_axes = 0;
    /// How to compute the footprints of `arrays` at a launch. If a requirement hides memory, the
    /// kernel touches more than these. If that is an obstacle too, they are found only for
    /// `Options::gives_verdicts`.
    FootprintFormula footprint;
    AccessGroups groups;  ///< These are empty if the kernel has an obstacle.
    ExternalCalls calls;  ///< They are listed unless a requirement hides memory.
    std::optional<StridedLoop> loop;
    /// Why a grid-stride loop is split by the program's own grid. If `loop` is set too, the
    /// covering grid is used only for the launches whose footprints turn out not to overlap.
    /// They do not apply to a loop that is divided into passes.
    std::vector<Remark> loop_hindrances;
    /// The footprints in short, for the user.
    Verdict verdict;
    /// The thread cost is estimated only if the kernel may be split and a thread may compute for
    /// long.
    std::optional<CostFormula> thread_cost;

    /// Whether launches are expected to give each GPU a contiguous part of `loop`.
    bool cuts_loop() const { return loop && (loop->carried || loop_hindrances.empty()); }
};

/// Which of the integers at fixed places in global memory count as launch values.
enum class StoredIntegers { all, uploaded, none };

struct Options {
    /// The source name of a parameter or of a field in one: "n", "v.in[1]". May be left empty.
    std::function<std::string(ParameterField)> field_name;
    /// The source name of what lies at a place in one of the arrays: "p->nx". May be left empty.
    std::function<std::string(const std::vector<Array>&, MemoryPlace)> stored_name;
    StoredIntegers stored_integers = StoredIntegers::all;
    /// How to speak of a local, given its function's name and its own in the IR: "'sum'". May be
    /// left empty.
    std::function<std::string(const std::string&, const std::string&)> local_name;
    /// False under flags that let the GPU round otherwise than the host (--use_fast_math,
    /// --prec-div=false, --prec-sqrt=false, --ftz=true).
    bool ieee_floats = true;
    /// False if the GPU's code will be unoptimised (-G).
    bool optimised = true;
    /// False if nobody will read the verdicts, the access maps past `map_text_shown` or those of a
    /// foreign kernel, or the loop hindrances of a kernel with an obstacle. The footprints do not
    /// depend on it.
    bool gives_verdicts = true;
};

}  // namespace gpupart::analysis
