// Hands a launch's instructions to the back end, tells the watchers, and changes ownership.
//
// CUDA may refuse a launch and leave its GPU usable. If it refuses home's partition, which comes
// first, the split is called off and the original kernel runs. A later partition that is refused
// runs at home afterwards. If that fails too, half a launch has run, and every later wait reports
// it.
#pragma once

#include <string>

#include "runtime/exec/launch/clone_launch.h"
#include "runtime/exec/launch/clones.h"
#include "runtime/exec/transfer/scratch_storage.h"
#include "runtime/exec/tuning/advisor.h"

namespace gpupart::exec {

/// A launch as the program has asked for it.
struct LaunchCall {
    const KernelInfo* kernel;  ///< Null if it is not registered.
    dim3 grid, block;
    void** arguments;
    std::size_t shared_bytes;
    ProgramStream stream;
    Reason obstacle;  ///< Why a launch of this form must run as it was asked for.
    /// Makes the program's own call, in the given stream.
    FunctionRef<cudaError_t(cudaStream_t)> forward;
    FunctionRef<std::string()> name;

    Need need(const BoundLaunch& bound, const Reason& reason) const {
        return {"kernel '" + name() + "'", reason, bound.describe_buffers()};
    }
};

/// The plan that a launch runs by.
struct Choice {
    const ReadyPlan* plan;
    Reason reason;  ///< Why the plan is one for home. Without a reason it is a split.
    Timing timing;
    const Relocation* relocation = nullptr;
};

struct LaunchOutcome {
    cudaError_t result;
    Reason reason;  ///< Why the launch ran at home. Without a reason it was split.
};

class LaunchRunner {
public:
    LaunchRunner(Resources& resources, Clones& clones) : resources_(resources), clones_(clones) {}

    /// Gets the memory that a plan needs. False if there is too little.
    bool reserve(const BoundLaunch& launch, ReadyPlan& ready);

    /// The plan must have its memory.
    LaunchOutcome run(const LaunchCall& call, const BoundLaunch& launch, const Choice& choice);
    /// Brings all data home first.
    LaunchOutcome run_foreign(const LaunchCall& call, const Reason& reason);
    /// Runs a launch that needs nothing that home lacks.
    LaunchOutcome run_unplanned(const LaunchCall& call, const Reason& reason);

private:
    /// A partition that CUDA has not launched.
    struct Refusal {
        DeviceId device;
        cudaError_t error;
        bool is_first;
    };

    Allocation* const* operands(const BoundLaunch& launch, const plan::LaunchPlan& plan);
    LaunchOutcome run_split(const LaunchCall& call, const BoundLaunch& launch,
                            const Choice& choice);
    std::vector<Refusal> run_partitions(const LaunchCall& call, const BoundLaunch& launch,
                                        const Choice& choice, bool starts_early);
    cudaError_t run_at_home(const LaunchCall& call, const BoundLaunch& launch,
                            const Choice& choice);
    cudaError_t run_original(const LaunchCall& call);
    bool replan_at_home(const LaunchCall& call, const BoundLaunch& launch, const Reason& reason,
                        cudaError_t& result);
    cudaError_t call_off(const LaunchCall& call, const BoundLaunch& launch, const ReadyPlan& ready);
    void finish_at_home(const LaunchCall& call, const BoundLaunch& launch, const ReadyPlan& ready,
                        const Refusal& refusal);
    LaunchOutcome watched(const WatchedLaunch& launch, FunctionRef<LaunchOutcome()> run) const;
    void commit(const BoundLaunch& launch, const ReadyPlan& ready);

    Resources& resources_;
    Clones& clones_;
    CloneLaunch clone_launch_{resources_.devices};
    const plan::Instructions original_alone_ =
        plan::lower_at_home({}, {Instruction::Kind::kernel, home});
    Allocation scratch_{std::make_unique<ScratchStorage>(resources_.mover), nullptr};
    std::vector<Allocation*> with_scratch_;
    bool warned_ = false;
};

}  // namespace gpupart::exec
