#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Path.h>

#include "tool/driver/build.h"
#include "tool/driver/messages.h"
#include "tool/driver/runtime_link.h"

namespace gpupart::tool {
namespace {

using llvm::StringRef;
namespace path = llvm::sys::path;

/// The libraries and files that a link names to nvcc, to the host compiler or to the linker.
LinkInputs inputs_of(const Build& build, const std::vector<Item>& items) {
    const NvccCommand& command = build.command;
    LinkInputs inputs{{}, command.values("l"), command.values("L")};
    inputs.makes_shared_library = command.has("shared");
    for (const Item& item : items) {
        if (item.role == Role::link_input) inputs.files.push_back(item.value);
    }
    for (const char* option : {"Xlinker", "Xcompiler"}) {
        inputs.add_linker_words(split_words(llvm::join(command.values(option), " ")));
    }
    llvm::append_range(inputs.directories, build.installation.toolkit_libraries());
    return inputs;
}

/// The user's words, without those that would link the CUDA runtime in the simulator's place.
Arguments user_words(const std::vector<Item>& items, bool simulated) {
    Arguments words;
    for (const Item& item : items) {
        if (simulated && item.name == "l") {
            for (StringRef library : llvm::split(item.value, ',')) {
                if (!is_simulated_library("-l" + library.str()))
                    words.push_back("-l" + library.str());
            }
        } else if (!simulated || !(item.name == "cudart" || item.name == "cudadevrt" ||
                                   is_simulated_library(item.value))) {
            llvm::append_range(words, item.words);
        }
    }
    return words;
}

/// nvcc puts all inputs and libraries into one group, so their order does not matter.
Arguments runtime_words(const RuntimeLink& runtime) {
    Arguments words = {"-Xlinker", llvm::join(runtime.options, ",")};
    llvm::append_range(words, runtime.files);
    if (runtime.simulated)
        llvm::append_values(words, "-cudart=none", "-cudadevrt=none", "-nodlink");
    for (const std::string& library : runtime.shared_libraries) {
        // nvcc knows a file by its extension, and a shared library's may be a version.
        llvm::append_values(words, "-L" + path::parent_path(library).str(),
                            "-l:" + path::filename(library).str());
    }
    return words;
}

}  // namespace

int link(const Build& build, const std::vector<Item>& items, Scratch& scratch) {
    const NvccCommand& command = build.command;
    const LinkInputs inputs = inputs_of(build, items);
    LinkSettings settings{
        build.installation, {build.installation.nvcc}, build.simulated, build.strict};
    if (command.has("ccbin"))
        llvm::append_values(settings.compiler, "-ccbin", command.value("ccbin"));
    llvm::Expected<RuntimeLink> runtime =
        runtime_link(inputs, find_foreign_calls(inputs), settings, scratch);
    if (!runtime) return report_error(build_program, runtime.takeError());

    Arguments words = {build.installation.nvcc};
    llvm::append_range(words, user_words(items, runtime->simulated));
    llvm::append_range(words, runtime_words(*runtime));
    return run(words);
}

}  // namespace gpupart::tool
