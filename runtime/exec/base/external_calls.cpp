// Joins kernels with the device functions that they call in other files: see gpupart/calls.h.
//
// What a function does through a pointer becomes a further array of the kernel, which is an alias
// of the one that is passed. So each keeps its own size of stores and its own reduction.
#include <algorithm>
#include <climits>
#include <cstring>
#include <deque>
#include <map>
#include <optional>
#include <string>

#include "gpupart/calls.h"
#include "gpupart/range.h"
#include "runtime/common/strings.h"
#include "runtime/exec/base/registry.h"
#include "runtime/plan/reduction.h"

namespace gpupart {
namespace {

using common::concat;
using exec::KernelInfo;

/// No kernel is joined with more calls than this, those of its functions included.
constexpr unsigned max_calls = 4096;

struct Call {
    const char *symbol, *name, *place;
    std::vector<CallArgument> arguments;
};

/// A copy of a DeviceFunction that owns its lists. A kernel is one too, as a caller.
struct Function {
    const char* reason = nullptr;
    FootprintFunction footprint = nullptr, values = nullptr;
    unsigned parameters = 0;
    std::vector<Array> arrays = {};
    bool prints = false, cooperates = false;
    ViewNeeds view = {};
    std::vector<Call> calls = {};
};

void copy_calls(const Calls& calls, Function& caller) {
    caller.values = calls.values;
    for (const ExternalCall& call : calls.list)
        caller.calls.push_back({call.symbol, call.name, call.place, call.arguments});
}

/// Only constructors that run before main add to it.
std::map<std::string, Function>& functions() {
    static auto& all = *new std::map<std::string, Function>;
    return all;
}

/// A function as one chain of calls reaches it.
struct Visit {
    const Function* function;
    const Call* call;
    /// The kernel's number for each of its arrays. -1 stands for local or shared memory, and
    /// CallArgument::unfollowed for any memory.
    std::vector<int> arrays = {};
    std::vector<Visit> callees = {};  ///< Only those that touch some array of the kernel.
};

class Joiner {
public:
    explicit Joiner(KernelInfo& kernel) : kernel_(kernel) {}

    std::string obstacle;
    bool hides_memory = false;
    bool cooperates = false;
    std::string view_reason;  ///< Why a call may touch any memory, which the shared view serves.
    bool writes_anywhere = false;

    void visit_callees(Visit& caller) {
        chain_.push_back(caller.function);
        for (const Call& call : caller.function->calls) {
            const auto found = functions().find(call.symbol);
            if (found == functions().end()) {
                refuse(call, "whose file gpupart-nvcc did not compile", true);
            } else if (std::count(chain_.begin(), chain_.end(), &found->second) > 0) {
                refuse(call, "which is recursive", true);
            } else if (++visits_ > max_calls) {
                refuse(call, "and has too many such calls", true);
            } else if (Visit callee = visit(caller, call, found->second); touches_arrays(callee)) {
                caller.callees.push_back(std::move(callee));
            }
        }
        chain_.pop_back();
    }

private:
    static bool touches_arrays(const Visit& visit) {
        return !visit.callees.empty() || std::any_of(visit.arrays.begin(), visit.arrays.end(),
                                                     [](int array) { return array >= 0; });
    }

    void refuse(const Call& call, const std::string& why, bool hides) {
        if (obstacle.empty() || (hides && !hides_memory))
            obstacle = concat(call.place, ": it calls '", call.name, "', ", why);
        hides_memory |= hides;
    }

    void follow_pointers(const Call& call, const std::string& why, bool writes) {
        if (view_reason.empty())
            view_reason = concat(call.place, ": it calls '", call.name, "', ", why);
        writes_anywhere |= writes;
    }

    /// The atomics of another file hold only within a GPU.
    void access_anywhere(const Call& call, const Array& array) {
        if (array.reduction.op != ReduceOp::none || array.is_volatile)
            refuse(call, "which makes atomic or volatile accesses through a loaded pointer", true);
        follow_pointers(call, "which is passed a loaded pointer", array.store_unit > 0);
    }

    Visit visit(const Visit& caller, const Call& call, const Function& function) {
        if (function.reason)
            refuse(call, concat("which has an obstacle at ", function.reason), !function.footprint);
        if (function.view.reason) {
            follow_pointers(call, concat("which follows pointers at ", function.view.reason),
                            function.view.writes_anywhere);
        }
        kernel_.prints |= function.prints;
        cooperates |= function.cooperates || function.prints;
        Visit callee{&function, &call};
        for (Array array : function.arrays) {
            if (array.parameter >= 0) {
                const int passed = passed_array(caller, call, array.parameter);
                if (passed < 0) {
                    if (passed == CallArgument::unfollowed) access_anywhere(call, array);
                    callee.arrays.push_back(passed);
                    continue;
                }
                const Array& original = kernel_.arrays[passed];
                array.name = original.name;
                array.parameter = original.parameter;
                array.offset = original.offset;
                array.symbol = original.symbol;
            }
            callee.arrays.push_back(number_of(array, call));
        }
        visit_callees(callee);
        return callee;
    }

    static int passed_array(const Visit& caller, const Call& call, unsigned parameter) {
        for (const CallArgument& argument : call.arguments)
            if (argument.parameter == parameter)
                return argument.array >= 0 ? caller.arrays[argument.array] : argument.array;
        return -1;
    }

    /// Gives the kernel the array, unless an earlier call has.
    int number_of(const Array& array, const Call& call) {
        std::vector<Array>& arrays = kernel_.arrays;
        ElementType element{"byte", 1};
        for (std::size_t i = 0; i < arrays.size(); ++i) {
            const Array& known = arrays[i];
            if (known.parameter != array.parameter || known.offset != array.offset ||
                known.symbol != array.symbol) {
                // Footprint functions tell __constant__ variables apart by their names.
                if (known.in_footprint && array.in_footprint &&
                    !std::strcmp(known.name, array.name))
                    refuse(call, concat("which has another variable named '", array.name, "'"),
                           true);
                continue;
            }
            element = kernel_.elements[i];
            if (i >= own_arrays_ && known.store_unit == array.store_unit &&
                plan::operator==(known.reduction, array.reduction) &&
                known.reduction.loads == array.reduction.loads &&
                known.compared == array.compared && known.in_footprint == array.in_footprint &&
                known.is_volatile == array.is_volatile)
                return int(i);
        }
        arrays.push_back(array);
        kernel_.elements.push_back(element);
        return int(arrays.size() - 1);
    }

    KernelInfo& kernel_;
    const std::size_t own_arrays_ = kernel_.arrays.size();
    std::vector<const Function*> chain_;
    unsigned visits_ = 0;
};

/// The range of the bytes that a footprint function reports for each array.
class Hulls final : public Footprint {
public:
    using Footprint::add;
    void add(unsigned array, Access, Int offset, Int size, std::initializer_list<Span> spans,
             Clamp) override {
        Range bytes(offset, offset + size - 1);
        for (const Span& span : spans) {
            if (span.first > span.last) return;
            bytes = bytes + Range(span.first, span.last) * Range(span.stride);
        }
        if (array >= ranges_.size()) ranges_.resize(array + 1);
        ranges_[array] = hull(ranges_[array].value_or(bytes), bytes);
    }

    std::optional<Range> of(unsigned array) const {
        return array < ranges_.size() ? ranges_[array] : std::nullopt;
    }

private:
    std::vector<std::optional<Range>> ranges_;
};

/// Passes on a function's boxes under the kernel's numbers. Not every call in the ranges need
/// happen, so no write is sure.
class Renumbered final : public Footprint {
public:
    Renumbered(const std::vector<int>& numbers, Footprint& target)
        : numbers_(numbers), target_(target) {}

    using Footprint::add;
    void add(unsigned array, Access access, Int offset, Int size, std::initializer_list<Span> spans,
             Clamp clamp) override {
        if (numbers_[array] >= 0 && access != Access::must_write)
            target_.add(numbers_[array], access, offset, size, spans, clamp);
    }

private:
    const std::vector<int>& numbers_;
    Footprint& target_;
};

/// The three arguments for each of a function's parameters, or none if the call is not reached.
std::optional<std::vector<long long>> ranges_of(const Visit& callee, const Hulls& values) {
    std::vector<long long> words(3 * std::size_t(callee.function->parameters));
    for (const CallArgument& argument : callee.call->arguments) {
        if (argument.array == CallArgument::unfollowed) continue;
        const std::optional<Range> range = values.of(argument.values);
        if (!range) return std::nullopt;
        if (argument.parameter >= callee.function->parameters) continue;
        const Int most = (Int(1) << (argument.bits - 1)) - 1;
        long long* const own = &words[3 * std::size_t(argument.parameter)];
        own[1] = static_cast<long long>(std::clamp(range->lo, -most - 1, most));
        own[2] = static_cast<long long>(std::clamp(range->hi, -most - 1, most));
    }
    return words;
}

void add_callees(const Visit& caller, const Launch& launch, Footprint& footprint) {
    Hulls values;
    if (caller.function->values && !caller.callees.empty()) caller.function->values(launch, values);
    for (const Visit& callee : caller.callees) {
        std::optional<std::vector<long long>> words = ranges_of(callee, values);
        if (!words) continue;
        std::vector<void*> arguments;
        for (long long& word : *words) arguments.push_back(&word);
        Launch call = launch;
        call.arguments = arguments.data();
        Renumbered renumbered(callee.arrays, footprint);
        callee.function->footprint(call, renumbered);
        add_callees(callee, call, footprint);
    }
}

/// Whether the kernel's footprints and pointers still hold if its calls follow pointers.
bool may_use_view(const KernelInfo& kernel, const Joiner& joiner) {
    return !kernel.reason && joiner.obstacle.empty() &&
           std::none_of(kernel.stored.begin(), kernel.stored.end(), [&](const StoredValue& value) {
               return joiner.writes_anywhere || value.array >= 0;
           });
}

void keep_home(KernelInfo& kernel, const char* reason, bool hides_memory) {
    kernel.reason = reason;
    kernel.clone = nullptr;
    kernel.groups.clear();
    kernel.view = {};
    kernel.links.clear();
    if (!hides_memory) return;
    kernel.footprint = nullptr;
    kernel.arrays.clear();
    kernel.elements.clear();
    kernel.stored.clear();
    kernel.handles.clear();
    kernel.loose.clear();
    kernel.inspectors.clear();
}

}  // namespace

struct JoinedKernel {
    Function kernel;
    Visit root{&kernel, nullptr};
    std::string reason;
};

bool register_function(const DeviceFunction& function) {
    Function copy{function.reason,     function.footprint, nullptr,
                  function.parameters, function.arrays,    function.prints,
                  function.cooperates, function.view};
    copy_calls(function.calls, copy);
    functions().try_emplace(function.symbol, std::move(copy));
    return true;
}

void add_joined(const JoinedKernel& kernel, const Launch& launch, Footprint& footprint) {
    kernel.kernel.footprint(launch, footprint);
    add_callees(kernel.root, launch, footprint);
}

bool register_calls(const void* original, const Calls& calls, const JoinedKernel*& joined,
                    FootprintFunction joined_footprint) {
    ViewNeeds view = {};
    exec::amend(original, [&](KernelInfo& kernel) {
        static auto& all = *new std::deque<JoinedKernel>;
        JoinedKernel& own = all.emplace_back();
        own.kernel.footprint = kernel.footprint;
        copy_calls(calls, own.kernel);
        for (std::size_t i = 0; i < kernel.arrays.size(); ++i) own.root.arrays.push_back(int(i));
        Joiner joiner(kernel);
        joiner.visit_callees(own.root);

        const bool touches_arrays = !own.root.callees.empty();
        if (touches_arrays) {
            if (!joined) joined = &own;
            kernel.footprint = joined_footprint;
            kernel.may_start_early = false;
        }
        const bool follows_pointers = !joiner.view_reason.empty();
        // What was proved of a grid-stride loop holds only for functions that merely compute.
        if (touches_arrays || joiner.cooperates || !joiner.obstacle.empty() || follows_pointers)
            kernel.forget_loop();
        if (follows_pointers && may_use_view(kernel, joiner)) {
            own.reason = joiner.view_reason;
            // A function may find any of the kernel's pointers in a struct that it is passed.
            view = {
                own.reason.c_str(),        kernel.view.communicates,
                /*shows_addresses=*/true,
                /*reads_anywhere=*/true,   kernel.view.writes_anywhere || joiner.writes_anywhere,
                /*has_system_scope=*/false};
            kernel.may_start_early = false;
            kernel.links.clear();
            kernel.inspectors.clear();
            return;
        }
        own.reason = joiner.obstacle.empty() ? joiner.view_reason : joiner.obstacle;
        const bool hides_memory = joiner.hides_memory || follows_pointers;
        if (!own.reason.empty() && (!kernel.reason || hides_memory))
            keep_home(kernel, own.reason.c_str(), hides_memory || kernel.follows_pointers());
    });
    return !view.reason || register_view(original, view);
}

}  // namespace gpupart
