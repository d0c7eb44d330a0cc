// PTX instructions that move data, or that concern other threads.

#include "tool/sim/ptx_step.h"
#include "tool/sim/scopes.h"

namespace gpupart::simcc::ptx {
namespace {

using llvm::AtomicRMWInst;
using llvm::Value;
using sim::BarrierOp;
using sim::Scope;
using sim::WarpOp;

constexpr auto relaxed = llvm::AtomicOrdering::Monotonic;

/// One thread runs at a time, and there are no caches. The local space is missing on purpose: its
/// addresses may have been truncated to 32 bits.
void ignore_memory_hints(Step& step) {
    while (step.take_any({"global", "const", "weak", "relaxed", "acquire", "nc", "ca", "cg", "cs",
                          "lu", "cv", "wb", "wt", "noftz", "L2::128B", "L2::256B",
                          "L1::no_allocate"}) >= 0) {
    }
}

Scope take_scope(Step& step, Scope otherwise) {
    if (step.take("cta")) return Scope::block;
    if (step.take_any({"gpu", "gl"}) >= 0) return Scope::device;
    return step.take("sys") ? Scope::system : otherwise;
}

/// Takes the scope of an access, and puts a fence before one that releases.
Scope take_order(Step& step, Scope otherwise) {
    const Scope scope = take_scope(step, otherwise);
    if (step.take_any({"release", "acq_rel"}) >= 0) call_fence(step.b, scope);
    return scope;
}

/// An address in the shared space may have been truncated to 32 bits. All shared variables are
/// static data, so they lie within 2 GiB of the registers.
Value* widen_shared(Builder& b, Value* address) {
    Value* near = to_word(b, register_file(b));
    Value* distance = b.CreateTrunc(b.CreateSub(to_word(b, address), near), b.getInt32Ty());
    return b.CreateIntToPtr(b.CreateAdd(near, b.CreateSExt(distance, b.getInt64Ty())),
                            b.getPtrTy());
}

bool take_shared(Step& step) { return step.take_any({"shared", "shared::cta"}) >= 0; }

Value* read_address(Step& step, unsigned operand) {
    Value* address = step.read_address(operand);
    return take_shared(step) ? widen_shared(step.b, address) : address;
}

/// Copies, packs "{a,b}" or unpacks.
void move(Step& step) {
    Builder& b = step.b;
    unsigned bits = step.type().bits * step.type().lanes;
    const Operand &targets = step.operand(0), &sources = step.operand(1);
    if (targets.size() == 1 && sources.size() == 1) return step.write(0, step.read(1, step.type()));
    Type part{Type::untyped, static_cast<unsigned>(bits / sources.size())};
    Value* whole = b.getInt64(0);
    for (auto [index, source] : llvm::enumerate(sources))
        whole =
            b.CreateOr(b.CreateShl(to_word(b, step.read(source, part)), index * part.bits), whole);
    part.bits = bits / targets.size();
    for (auto [index, target] : llvm::enumerate(targets))
        step.write(target, lane_of(b, whole, index, part.bits));
}

void load_or_store(Step& step) {
    Builder& b = step.b;
    bool is_load = step.name == "ld", is_volatile = step.take("volatile");
    if (is_load && step.take_any({"acquire", "relaxed", "cg", "cv"}) >= 0) call_abi(b, "poll");
    const Scope scope = take_order(step, Scope::none);
    ignore_memory_hints(step);
    step.take_any({"v2", "v4"});
    Type type = step.type();
    const Operand& terms = step.operand(is_load ? 0 : 1);
    Value* address = read_address(step, is_load ? 1 : 0);
    auto* vector = llvm::FixedVectorType::get(b.getIntNTy(type.bits * type.lanes), terms.size());
    llvm::Align alignment(llvm::PowerOf2Ceil(vector->getPrimitiveSizeInBits() / 8));
    if (is_load) {
        Value* loaded =
            with_scope(b.CreateAlignedLoad(vector, address, alignment, is_volatile), scope);
        for (auto [index, term] : llvm::enumerate(terms))
            step.write(term, b.CreateExtractElement(loaded, index), type.is_signed());
        return;
    }
    Value* stored = llvm::PoisonValue::get(vector);
    for (auto [index, term] : llvm::enumerate(terms))
        stored = b.CreateInsertElement(stored, step.read(term, type), index);
    with_scope(b.CreateAlignedStore(stored, address, alignment, is_volatile), scope);
}

AtomicRMWInst::BinOp atomic_operation(Step& step, Type type) {
    if (type.is_float()) {
        require(step.take("add"));
        return AtomicRMWInst::FAdd;
    }
    bool is_signed = type.is_signed();
    const std::pair<const char*, AtomicRMWInst::BinOp> operations[] = {
        {"add", AtomicRMWInst::Add},
        {"and", AtomicRMWInst::And},
        {"or", AtomicRMWInst::Or},
        {"xor", AtomicRMWInst::Xor},
        {"exch", AtomicRMWInst::Xchg},
        {"inc", AtomicRMWInst::UIncWrap},
        {"dec", AtomicRMWInst::UDecWrap},
        {"min", is_signed ? AtomicRMWInst::Min : AtomicRMWInst::UMin},
        {"max", is_signed ? AtomicRMWInst::Max : AtomicRMWInst::UMax}};
    for (auto [name, operation] : operations)
        if (step.take(name)) return operation;
    throw Unsupported();
}

/// Returns the old bits. No other thread runs between the two halves of a 16-bit sum.
Value* update(Builder& b, AtomicRMWInst::BinOp operation, Value* address, Value* bits, Type type,
              Scope scope) {
    llvm::Align alignment(type.bits * type.lanes / 8);
    if (!type.is_float() || type.bits > 16) {
        if (type.is_float())
            bits = b.CreateBitCast(bits, type.bits == 32 ? b.getFloatTy() : b.getDoubleTy());
        return with_scope(b.CreateAtomicRMW(operation, address, bits, alignment, relaxed), scope);
    }
    Value* sum = llvm::Constant::getNullValue(bits->getType());
    Value* old =
        with_scope(b.CreateAtomicRMW(AtomicRMWInst::Or, address, sum, alignment, relaxed), scope);
    for (std::uint64_t lane = 0; lane < type.lanes; ++lane) {
        Value* part = rounded_operation(b, sim::FloatOp::add, type, sim::Rounding::nearest,
                                        {lane_of(b, old, lane, 16), lane_of(b, bits, lane, 16)});
        sum = b.CreateOr(sum, b.CreateShl(b.CreateZExt(part, sum->getType()), lane * 16));
    }
    with_scope(b.CreateAtomicRMW(AtomicRMWInst::Xchg, address, sum, alignment, relaxed), scope);
    return old;
}

void atomic(Step& step) {
    Builder& b = step.b;
    const Scope scope = take_order(step, Scope::device);
    ignore_memory_hints(step);
    Type type = step.type();
    unsigned first = step.name == "atom" ? 1 : 0;
    Value* address = read_address(step, first);
    llvm::Align alignment(type.bits * type.lanes / 8);
    if (step.take("cas")) {
        Value* pair = with_scope(
            b.CreateAtomicCmpXchg(address, step.read(first + 1, type), step.read(first + 2, type),
                                  alignment, relaxed, relaxed),
            scope);
        return step.write(0, b.CreateExtractValue(pair, 0));
    }
    AtomicRMWInst::BinOp operation = atomic_operation(step, type);
    step.take_any({"v2", "v4"});
    for (auto [index, term] : llvm::enumerate(step.operand(first + 1))) {
        Value* value = step.read(term, type);
        Value* old = update(b, operation, b.CreateConstGEP1_64(value->getType(), address, index),
                            value, type, scope);
        if (first == 0) continue;
        require(index < step.operand(0).size());
        step.write(step.operand(0)[index], old);
    }
}

/// The copy is made at once, so there is never anything to wait for.
void copy_asynchronously(Step& step) {
    Builder& b = step.b;
    require(step.take("async"));
    if (step.take_any({"commit_group", "wait_group", "wait_all"}) >= 0) return;
    Value* to = read_address(step, 0);
    ignore_memory_hints(step);
    Value *size = step.read(2, b32), *copied = step.read(step.operand_count() - 1, b32);
    b.CreateMemSet(to, b.getInt8(0), size, llvm::Align(1));
    b.CreateMemCpy(to, llvm::Align(1), step.read_address(1), llvm::Align(1), copied);
}

/// The operands are the result (and perhaps a predicate), the value, any others, and the mask.
void warp_operation(Step& step, WarpOp op, Type value) {
    Builder& b = step.b;
    require(step.take("sync"));
    unsigned last = step.operand_count() - 1;
    auto extra = [&](unsigned index) { return index < last ? step.read(index, b32) : word(b, 0); };
    Value* result = call_abi(
        b, "warp", {word(b, op), step.read(last, b32), step.read(1, value), extra(2), extra(3)});
    const Operand& targets = step.operand(0);
    step.write(targets.front(), b.CreateTrunc(result, b.getInt32Ty()));
    if (targets.size() > 1) step.write(targets.back(), b.CreateLShr(result, 32));
}

WarpOp reduction(Step& step) {
    if (!step.type().is_signed()) {
        if (step.take("min")) return WarpOp::unsigned_min;
        if (step.take("max")) return WarpOp::unsigned_max;
    }
    require(!step.type().is_float());
    return choose(step, WarpOp::add, {"add", "min", "max", "", "", "and", "or", "xor"});
}

void barrier(Step& step) {
    Builder& b = step.b;
    Value* zero = word(b, 0);
    if (step.take("warp")) {
        step.take("sync");
        call_abi(b, "warp", {word(b, WarpOp::sync), step.read(0, b32), zero, zero, zero});
        return;
    }
    step.take("cta");
    step.take("aligned");
    if (step.take("red")) {
        unsigned last = step.operand_count() - 1;
        step.write(0, call_abi(b, "barrier",
                               {word(b, choose(step, BarrierOp::count, {"popc", "and", "or"})),
                                step.read(1, b32), last > 2 ? step.read(2, b32) : zero,
                                step.read(last, predicate)}));
        return;
    }
    call_abi(b, "barrier",
             {word(b, choose(step, BarrierOp::sync, {"sync", "arrive"})), step.read(0, b32),
              step.operand_count() > 1 ? step.read(1, b32) : zero, zero});
}

void memory_barrier(Step& step) {
    const Scope scope = take_scope(step, Scope::device);
    call_abi(step.b, "poll");
    step.take_any({"sc", "acq_rel", "release"});
    if (!step.take("acquire")) call_fence(step.b, scope);
}

/// A kernel never starts before the one ahead of it has ended.
void grid_dependency(Step& step) { choose(step, 0, {"wait", "launch_dependents"}); }

void test_space(Step& step) {
    sim::Space space = choose(step, sim::Space::global, {"global", "shared", "local", "const"});
    Value* actual = call_abi(step.b, "space", {step.read(1, b64)});
    step.write(0, step.b.CreateICmpEQ(actual, word(step.b, space)));
}

void convert_address(Step& step) {
    Value* address = step.read(1, b64);
    bool to_generic = !step.take("to"), shared = take_shared(step);
    require(shared || step.take("global"));
    step.write(0, shared && to_generic ? widen_shared(step.b, address) : address);
}

void prefetch(Step& step) {
    ignore_memory_hints(step);
    step.take_any({"L1", "L2"});
}

}  // namespace

bool translate_thread(Step& step) {
    static const std::map<std::string, void (*)(Step&)> translations = {
        {"mov", move},
        {"ld", load_or_store},
        {"st", load_or_store},
        {"atom", atomic},
        {"red", atomic},
        {"cp", copy_asynchronously},
        {"prefetch", prefetch},
        {"cvta", convert_address},
        {"isspacep", test_space},
        {"bar", barrier},
        {"barrier", barrier},
        {"membar", memory_barrier},
        {"fence", memory_barrier},
        {"nanosleep", [](Step& s) { call_abi(s.b, "poll"); }},
        {"griddepcontrol", grid_dependency},
        {"shfl",
         [](Step& s) {
             warp_operation(s, choose(s, WarpOp::shuffle_index, {"idx", "up", "down", "bfly"}),
                            b32);
         }},
        {"vote",
         [](Step& s) {
             warp_operation(s, choose(s, WarpOp::all, {"all", "any", "uni", "ballot"}), predicate);
         }},
        {"match",
         [](Step& s) {
             warp_operation(s, choose(s, WarpOp::match_any, {"any", "all"}), s.type());
         }},
        {"redux", [](Step& s) { warp_operation(s, reduction(s), b32); }},
        {"activemask", [](Step& s) { s.write(0, call_abi(s.b, "converge", {word(s.b, 0)})); }},
        {"exit", [](Step& s) { call_abi(s.b, "exit"); }},
        {"trap", [](Step& s) { call_abi(s.b, "trap"); }},
    };
    auto found = translations.find(step.name);
    if (found == translations.end()) return false;
    found->second(step);
    return true;
}

}  // namespace gpupart::simcc::ptx
