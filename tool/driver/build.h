// What one run of gpupart-nvcc was asked to do, and its steps.
#pragma once

#include "tool/driver/installation.h"
#include "tool/driver/nvcc_command.h"
#include "tool/driver/system.h"

namespace gpupart::tool {

enum class Remarks { none, unsplit, all };

struct Build {
    Installation installation;
    NvccCommand command;
    bool simulated = false;
    bool strict = false;
    Remarks remarks = Remarks::unsplit;
};

/// Takes the command apart into compilations and a link, and runs them. Returns the exit status.
int run_steps(const Build& build, Scratch& scratch);

/// Rewrites one CUDA source and compiles it to `object`. Returns the exit status.
int compile_cuda(const Build& build, const std::string& source, const std::string& object,
                 Scratch& scratch);

/// Links a program or a shared library with the runtime. `items` are the command's, with objects in
/// place of sources. Returns the exit status.
int link(const Build& build, const std::vector<Item>& items, Scratch& scratch);

/// The command that gives these items to nvcc as they were written.
Arguments nvcc_with(const Build& build, const std::vector<Item>& items);

/// Where nvcc puts an output: under -odir, if there is one.
std::string output_path(const NvccCommand& command, const std::string& name);

}  // namespace gpupart::tool
