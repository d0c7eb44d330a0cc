#include "analysis/survey/reach.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/GetElementPtrTypeIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Operator.h>

#include <numeric>
#include <tuple>
#include <vector>

namespace gpupart::analysis {
namespace {

/// This ends the walk round a loop.
constexpr unsigned max_steps = 128;
/// So many different offsets from one pointer are kept apart.
constexpr std::size_t max_ways = 16;
/// Larger offsets and strides are not those of a struct or a table, and might overflow here.
constexpr std::int64_t max_offset = std::int64_t(1) << 30;

/// Adds a step that comes before those in `reach`. False if its numbers are too large.
bool add_step(const llvm::GEPOperator& step, const llvm::DataLayout& layout, bool is_bumped,
              Reach& reach) {
    const llvm::ArrayType* array = nullptr;
    for (auto part = llvm::gep_type_begin(step); part != llvm::gep_type_end(step); ++part) {
        const auto* fixed = llvm::dyn_cast<llvm::ConstantInt>(part.getOperand());
        std::int64_t distance = 0;
        if (llvm::StructType* record = part.getStructTypeOrNull()) {
            if (!fixed) return false;
            distance = std::int64_t(
                layout.getStructLayout(record)->getElementOffset(fixed->getZExtValue()));
        } else {
            const auto stride = std::int64_t(part.getSequentialElementStride(layout));
            if (stride > max_offset || (fixed && fixed->getValue().getSignificantBits() > 31))
                return false;
            if (fixed) {
                distance = stride * fixed->getSExtValue();
            } else {
                reach.step = std::gcd(reach.step, stride);
                reach.subscripts.push_back(part.getOperand());
                // An array of one element at the end of a struct often stands for a longer one.
                const auto length = std::int64_t(array && !is_bumped ? array->getNumElements() : 0);
                if (length > 1 && length < max_offset)
                    reach.last += stride * (length - 1);
                else
                    reach.is_open = true;
            }
        }
        reach.first += distance;
        reach.last += distance;
        if (reach.first < -max_offset || reach.last > max_offset) return false;
        array = llvm::dyn_cast<llvm::ArrayType>(part.getIndexedType());
    }
    return true;
}

struct Way {
    Reach reach;
    bool is_bumped;  ///< Pointer arithmetic follows, which may start at an array's end.
};

/// Takes one step from a pointer towards its bases. False if the numbers are too large.
bool go_back(Way way, const llvm::DataLayout& layout, llvm::SmallVectorImpl<Way>& pending,
             Reaches& found) {
    const llvm::Value* pointer = way.reach.base;
    const auto go_on = [&](const llvm::Value* next) {
        way.reach.base = next;
        pending.push_back(way);
    };
    if (const auto* step = llvm::dyn_cast<llvm::GEPOperator>(pointer)) {
        if (!add_step(*step, layout, way.is_bumped, way.reach)) return false;
        for (const llvm::Value* index :
             llvm::ArrayRef(step->idx_begin(), step->idx_end()).take_front()) {
            const auto* fixed = llvm::dyn_cast<llvm::ConstantInt>(index);
            way.is_bumped = way.is_bumped || !fixed || fixed->isNegative();
        }
        go_on(step->getPointerOperand());
    } else if (llvm::isa<llvm::AddrSpaceCastOperator, llvm::BitCastOperator>(pointer)) {
        go_on(llvm::cast<llvm::User>(pointer)->getOperand(0));
    } else if (const auto* choice = llvm::dyn_cast<llvm::SelectInst>(pointer)) {
        go_on(choice->getTrueValue());
        go_on(choice->getFalseValue());
    } else if (const auto* phi = llvm::dyn_cast<llvm::PHINode>(pointer)) {
        llvm::for_each(phi->incoming_values(), go_on);
    } else if (!llvm::isa<llvm::ConstantPointerNull>(pointer)) {
        found.push_back(std::move(way.reach));
    }
    return true;
}

/// Adds a way to those that have passed a pointer, unless one of them includes it. After many it is
/// opened to include them all, so a walk round a loop ends.
bool is_new(Way& way, std::vector<Way>& passed) {
    Reach& reach = way.reach;
    const auto includes_it = [&](const Way& known) {
        const Reach& other = known.reach;
        if (way.is_bumped && !known.is_bumped) return false;
        if (other.is_open && other.step != 0)
            return reach.step % other.step == 0 && (reach.first - other.first) % other.step == 0;
        return std::tie(other.first, other.last, other.step, other.is_open) ==
               std::tie(reach.first, reach.last, reach.step, reach.is_open);
    };
    if (llvm::any_of(passed, includes_it)) return false;
    if (passed.size() >= max_ways) {
        for (const Way& known : passed)
            reach.step =
                std::gcd(reach.step, std::gcd(known.reach.step, reach.first - known.reach.first));
        reach.is_open = way.is_bumped = true;
    }
    passed.push_back(way);
    return true;
}

}  // namespace

bool Reach::meets(std::int64_t size, std::int64_t offset, std::int64_t width) const {
    std::int64_t lo = offset - size + 1, hi = offset + width - 1;
    if (!is_open) {
        lo = std::max(lo, first);
        hi = std::min(hi, last);
    }
    if (lo > hi) return false;
    return step == 0 ? lo <= first && first <= hi : lo + ((first - lo) % step + step) % step <= hi;
}

bool Reach::varies_with_thread() const {
    llvm::SmallSetVector<const llvm::Value*, 16> inputs(subscripts.begin(), subscripts.end());
    for (std::size_t i = 0; i < inputs.size(); i++) {
        const auto* instruction = llvm::dyn_cast<llvm::Instruction>(inputs[i]);
        if (!instruction) continue;
        const auto* read = llvm::dyn_cast<llvm::IntrinsicInst>(instruction);
        if (instruction->isAtomic() ||
            (read && read->getCalledFunction()->getName().contains("ptx.sreg")))
            return true;
        inputs.insert(instruction->value_op_begin(), instruction->value_op_end());
    }
    return false;
}

std::optional<Reaches> reaches_of(const llvm::Value* address, const llvm::DataLayout& layout) {
    Reaches found;
    llvm::SmallVector<Way, 2> pending = {{{address}, false}};
    for (unsigned steps = 0; !pending.empty(); steps++)
        if (steps == max_steps || !go_back(pending.pop_back_val(), layout, pending, found))
            return std::nullopt;
    return found;
}

std::optional<Reaches> all_reaches_of(const llvm::Value* address, const llvm::DataLayout& layout,
                                      EarlierForms earlier_forms) {
    Reaches found;
    llvm::DenseMap<const llvm::Value*, std::vector<Way>> passed;
    llvm::SmallVector<Way, 2> pending = {{{address}, false}};
    while (!pending.empty()) {
        Way way = pending.pop_back_val();
        const llvm::Value* pointer = way.reach.base;
        if (!is_new(way, passed[pointer])) continue;
        std::optional<llvm::SmallVector<const llvm::Value*, 2>> forms = earlier_forms(pointer);
        if (const auto* frozen = llvm::dyn_cast<llvm::FreezeInst>(pointer))
            forms = {frozen->getOperand(0)};
        if (!forms) {
            if (!go_back(way, layout, pending, found)) return std::nullopt;
            continue;
        }
        for (const llvm::Value* form : *forms) {
            way.reach.base = form;
            pending.push_back(way);
        }
    }
    return found;
}

}  // namespace gpupart::analysis
