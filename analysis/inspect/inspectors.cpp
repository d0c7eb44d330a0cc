#include "analysis/inspect/inspectors.h"

#include <llvm/ADT/ScopeExit.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Operator.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "analysis/grid_stride/grid_flow.h"
#include "analysis/inspect/statements.h"
#include "analysis/inspect/threading.h"
#include "analysis/survey/atomics.h"
#include "analysis/survey/calls.h"
#include "analysis/survey/survey.h"
#include "gpupart/inspector.h"

namespace gpupart::analysis {
namespace {

using llvm::BasicBlock;
using llvm::Instruction;
using llvm::Value;

constexpr unsigned max_levels = 4;
/// These limit the time that the analysis takes for an inspector, and that nvcc does.
constexpr std::size_t max_basic_blocks = 2000, max_marks = 128, max_values = 2000, max_depth = 64;
constexpr std::uint64_t max_size = 1 << 16;

/// With these the kernel stays home, or may write where no access shows.
bool rules_out_inspection(const Requirement& requirement) {
    const Service service = service_of(requirement.need);
    return service == Service::unserved || service == Service::writes_anywhere ||
           llvm::is_contained({Need::external_call, Need::unknown_call, Need::indirect_call,
                               Need::recursion, Need::inline_assembly, Need::pointer_changed},
                              requirement.need);
}

bool writes_anywhere(const Instruction& instruction, PointerTracer& pointers) {
    const auto is_hidden = [&](const Value* pointer) {
        return !pointers.origins(pointer).requirements.empty();
    };
    if (const auto atomic = as_atomic(instruction)) return is_hidden(atomic->pointer);
    if (const auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction))
        return is_hidden(store->getPointerOperand());
    if (const auto* range = llvm::dyn_cast<llvm::MemIntrinsic>(&instruction))
        return is_hidden(range->getRawDest());
    const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    if (!call) return false;
    const CallEffects effects = effects_of(*call);
    return has_need(effects.requirements, Need::pointer_from_number) ||
           llvm::any_of(effects.accesses, [&](const CallAccess& access) {
               return access.is_write && is_hidden(access.pointer);
           });
}

bool are_same(const Array& a, const Array& b) {
    const auto key = [](const Array& array) {
        return array.reduction ? array.reduction->key() : "";
    };
    return a.name == b.name && a.place == b.place && key(a) == key(b);
}

std::size_t depth_of(const std::vector<Statement>& statements) {
    std::size_t depth = 0;
    for (const Statement& each : statements) depth = std::max(depth, depth_of(each.body) + 1);
    return depth;
}

/// A loose kind of access to an array, with the marks for all its accesses.
struct Target {
    InspectedAccess access;
    std::vector<Mark> marks;
};

class Levels {
public:
    Levels(llvm::Function& kernel, const Flow& flow, PointerTracer& pointers,
           KernelAnalysis& result)
        : kernel_(kernel),
          flow_(flow),
          pointers_(pointers),
          operations_(pointers, kernel.getDataLayout()),
          result_(result) {}

    void run(const std::vector<MemoryAccess>& accesses) {
        std::set<ArrayIndex> written;
        for (const MemoryAccess& access : accesses)
            if (access.kind != AccessKind::read && access.size != 0)
                written.merge(std::set(pointers_.origins(access.pointer).arrays));
        for (ArrayIndex index = 0; index < result_.arrays.size(); index++)
            if (!written.count(index) && !result_.arrays[index].is_rest()) available_.insert(index);
        std::vector<Target> waiting;
        for (const LooseAccess& loose : result_.loose) {
            if (loose.kind == AccessKind::read) available_.erase(loose.array);
            if (auto target = target_for(loose, accesses)) waiting.push_back(std::move(*target));
        }

        while (!waiting.empty() && result_.inspectors.size() < max_levels) {
            std::optional<Inspector> inspector = next_level(waiting);
            if (!inspector) return;
            for (const InspectedAccess& access : inspector->accesses) {
                llvm::erase_if(waiting, [&](const Target& each) {
                    return each.access.array == access.array && each.access.kind == access.kind;
                });
                if (access.kind != AccessKind::read || written.count(access.array)) continue;
                available_.insert(access.array);
                if (!inspector->covers) uncovered_.insert(access.array);
            }
            result_.inspectors.push_back(std::move(*inspector));
        }
    }

private:
    std::optional<Target> target_for(const LooseAccess& loose,
                                     const std::vector<MemoryAccess>& accesses) {
        Target target{{loose.array, loose.kind, 0}, {}};
        const auto includes = [this](const Mark& a, const Mark& b) {
            return a.pointer == b.pointer && a.offset <= b.offset &&
                   a.offset + std::int64_t(a.size) >= b.offset + std::int64_t(b.size) &&
                   flow_.dominators.dominates(a.place, b.place);
        };
        for (const MemoryAccess& access : accesses) {
            if (access.kind != loose.kind || access.size == 0 ||
                !access.targets(pointers_.origins(access.pointer).arrays).count(loose.array))
                continue;
            if (!access.size || *access.size > max_size || !operations_.of(access.pointer))
                return std::nullopt;
            llvm::APInt offset(64, 0);
            const Value* pointer = access.pointer->stripAndAccumulateConstantOffsets(
                kernel_.getDataLayout(), offset, /*AllowNonInbounds=*/true);
            if (!offset.isSignedIntN(62)) return std::nullopt;
            const Mark mark{access.instruction->getParent(), pointer, offset.getSExtValue(),
                            *access.size, 0};
            if (llvm::any_of(target.marks, [&](const Mark& each) { return includes(each, mark); }))
                continue;
            llvm::erase_if(target.marks, [&](const Mark& each) { return includes(mark, each); });
            target.marks.push_back(mark);
            if (target.marks.size() > max_marks) return std::nullopt;
        }
        if (target.marks.empty()) return std::nullopt;
        target.access.unit = unit_of(target.marks);
        return target;
    }

    /// The greatest power of two that divides the marks' sizes and all the steps of their pointers.
    unsigned unit_of(llvm::ArrayRef<Mark> marks) {
        std::uint64_t multiples = 0;
        llvm::SetVector<const Value*> pointers;
        for (const Mark& mark : marks) {
            multiples |= mark.size | mark.offset;
            pointers.insert(mark.pointer);
        }
        for (std::size_t i = 0; i < pointers.size(); i++) {
            const Operation* operation = operations_.of(pointers[i]);
            if (!operation) continue;
            for (const Value* operand : operation->operands)
                if (operand->getType()->isPointerTy()) pointers.insert(operand);
            llvm::SmallMapVector<Value*, llvm::APInt, 4> subscripts;
            llvm::APInt offset(64, 0);
            if (const auto* step = llvm::dyn_cast<llvm::GEPOperator>(pointers[i]))
                step->collectOffset(kernel_.getDataLayout(), 64, subscripts, offset);
            multiples |= offset.getZExtValue();
            for (const auto& subscript : subscripts) multiples |= subscript.second.getZExtValue();
        }
        return multiples & -multiples;
    }

    static bool are_known(llvm::ArrayRef<Mark> marks, const KnownValues& known) {
        return llvm::all_of(
            marks, [&](const Mark& mark) { return known.is_known(mark.pointer, mark.place); });
    }

    /// A target that does not fit beside the others waits for the next level.
    std::optional<Inspector> next_level(const std::vector<Target>& waiting) {
        const KnownValues possible(flow_, operations_, available_);
        std::vector<const Target*> targets;
        for (const Target& target : waiting)
            if (are_known(target.marks, possible)) targets.push_back(&target);
        if (targets.empty()) return std::nullopt;
        if (auto all = inspector_for(targets, possible)) return all;

        std::optional<Inspector> inspector;
        std::vector<const Target*> taken;
        for (const Target* target : targets) {
            taken.push_back(target);
            if (auto larger = inspector_for(taken, possible))
                inspector = std::move(larger);
            else
                taken.pop_back();
        }
        return inspector;
    }

    std::optional<Inspector> inspector_for(llvm::ArrayRef<const Target*> targets,
                                           const KnownValues& possible) {
        Inspector inspector;
        std::vector<Mark> marks;
        for (const Target* target : targets) {
            for (Mark mark : target->marks) {
                mark.bitmap = inspector.accesses.size();
                marks.push_back(mark);
            }
            inspector.accesses.push_back(target->access);
        }
        if (targets.size() > Inspection::max_bitmaps || marks.size() > max_marks)
            return std::nullopt;
        const KnownValues known(flow_, operations_,
                                index_arrays(marks, flow_, operations_, possible));
        if (!are_known(marks, known)) return std::nullopt;
        const Slice slice(marks, flow_, operations_, known);
        if (slice.values.size() > max_values) return std::nullopt;

        write_statements(marks, slice, flow_, operations_, known, result_.arrays, inspector);
        if (inspector.values.size() > Inspection::max_values ||
            inspector.sources.size() > Inspection::max_sources ||
            depth_of(inspector.body) > max_depth)
            return std::nullopt;
        inspector.covers = result_.loop &&
                           (!result_.loop->carried || needs_only_indices(marks, slice, known)) &&
                           llvm::none_of(inspector.sources,
                                         [this](unsigned each) { return uncovered_.count(each); });
        return inspector;
    }

    /// In a pass, an iteration keeps the blockIdx of the program's grid and what its thread has
    /// carried. So the marks must lie in the loop, and depend on nothing of that but its indices.
    bool needs_only_indices(llvm::ArrayRef<Mark> marks, const Slice& slice,
                            const KnownValues& known) const {
        const unsigned axis = result_.loop ? result_.loop->axis : 0;
        std::vector<llvm::Loop*> strided;
        for (llvm::Loop* loop : flow_.loops)
            if (llvm::is_contained(stride_axes(kernel_, *loop, flow_.loops), axis))
                strided.push_back(loop);
        if (strided.size() != 1) return false;
        const llvm::Loop& loop = *strided.front();

        ValueSet from_block, from_size;
        add_derived(from_block, reads_of(kernel_, "ctaid", axis), strided);
        add_derived(from_size, reads_of(kernel_, "nctaid", axis), strided);
        const auto is_fixed = [&](const Value* value) {
            return !from_block.contains(value) && !from_size.contains(value);
        };
        const auto is_index_or_unused = [&](const llvm::PHINode& phi) {
            const Value* next = phi.getIncomingValueForBlock(loop.getLoopLatch());
            return !slice.values.contains(&phi) ||
                   (from_size.contains(next) && !from_block.contains(next) &&
                    from_block.contains(phi.getIncomingValueForBlock(loop.getLoopPreheader())));
        };
        return llvm::all_of(loop.getHeader()->phis(), is_index_or_unused) &&
               llvm::all_of(marks,
                            [&](const Mark& mark) {
                                return loop.contains(mark.place) && is_fixed(mark.pointer);
                            }) &&
               llvm::all_of(slice.branches, [&](const BasicBlock* branch) {
                   return !known.follows(branch) || is_fixed(condition_of(*branch));
               });
    }

    llvm::Function& kernel_;
    const Flow& flow_;
    PointerTracer& pointers_;
    Operations operations_;
    KernelAnalysis& result_;
    std::set<ArrayIndex> available_;  ///< The next level may load from these.
    std::set<ArrayIndex> uncovered_;  ///< The marks of their reads do not hold in a covering grid.
};

}  // namespace

void find_inspectors(llvm::Function& kernel, const Options& options, KernelAnalysis& result) {
    if (result.loose.empty() || kernel.size() > max_basic_blocks ||
        llvm::any_of(result.requirements, rules_out_inspection))
        return;
    llvm::ValueToValueMapTy copies;
    llvm::Function& copy = *llvm::CloneFunction(&kernel, copies);
    const llvm::scope_exit erase([&copy] { copy.eraseFromParent(); });
    thread_jumps(copy);
    const Flow flow(copy);
    if (!flow.is_regular()) return;

    KernelAnalysis survey;
    PointerTracer pointers(options, survey.arrays);
    const std::vector<MemoryAccess> accesses = survey_kernel(copy, pointers, survey);
    const auto is_hidden_write = [&](const Instruction& each) {
        return writes_anywhere(each, pointers);
    };
    if (llvm::equal(survey.arrays, result.arrays, are_same) &&
        llvm::none_of(llvm::instructions(copy), is_hidden_write))
        Levels(copy, flow, pointers, result).run(accesses);
}

}  // namespace gpupart::analysis
