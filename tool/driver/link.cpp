#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/Process.h>

#include "tool/driver/build.h"
#include "tool/driver/foreign_calls.h"
#include "tool/driver/messages.h"
#include "tool/failure.h"

namespace gpupart::tool {
namespace {

using llvm::StringRef;
namespace path = llvm::sys::path;

/// The libraries and files that a link names, directly or through -Xlinker.
struct LinkInputs {
    Arguments files, libraries, directories;
    bool whole_archives = false;
};

LinkInputs inputs_of(const NvccCommand& command, const std::vector<Item>& items) {
    LinkInputs inputs{{}, command.values("l"), command.values("L")};
    for (const Item& item : items) {
        if (item.role == Role::link_input) inputs.files.push_back(item.value);
    }
    for (const std::string& value : command.values("Xlinker")) {
        for (StringRef word : split_words(value)) {
            if (word.consume_front("-l")) {
                inputs.libraries.push_back(word.str());
            } else if (word.consume_front("-L")) {
                inputs.directories.push_back(word.str());
            } else if (word.ends_with(".a") || word.ends_with(".o") || word.contains(".so")) {
                inputs.files.push_back(word.str());
            }
            inputs.whole_archives |= word == "--whole-archive";
        }
    }
    const std::string library_path = llvm::sys::Process::GetEnv("LIBRARY_PATH").value_or("");
    for (StringRef directory : llvm::split(library_path, ':')) {
        if (!directory.empty()) inputs.directories.push_back(directory.str());
    }
    llvm::append_values(inputs.directories, "/usr/local/lib", "/usr/lib/x86_64-linux-gnu",
                        "/usr/lib64", "/usr/lib");
    return inputs;
}

std::string find_library(StringRef name, const Arguments& directories) {
    const Arguments files = name.consume_front(":")
                                ? Arguments{name.str()}
                                : Arguments{"lib" + name.str() + ".so", "lib" + name.str() + ".a"};
    for (const std::string& directory : directories) {
        for (const std::string& file : files) {
            if (llvm::sys::fs::exists(directory + "/" + file)) return directory + "/" + file;
        }
    }
    return "";
}

ForeignCalls foreign_calls_of(const NvccCommand& command, const LinkInputs& inputs) {
    if (command.has("shared") || llvm::is_contained(command.values("Xcompiler"), "-shared")) {
        return {{}, "its kernels are in a shared library, whose callers may use CUDA unseen"};
    }
    Arguments files = inputs.files;
    for (const std::string& library : inputs.libraries) {
        files.push_back(find_library(library, inputs.directories));
    }
    return find_foreign_calls(files, inputs.whole_archives);
}

llvm::Error check_simulated(const LinkInputs& inputs) {
    for (const std::string& library : inputs.libraries) {
        if (is_compute_library(library) || library == "cuda" || library == "nccl") {
            return failure("-l" + library + " needs a real GPU: build without --sim");
        }
    }
    return llvm::Error::success();
}

llvm::Expected<Arguments> lines_of(const std::string& path) {
    llvm::Expected<std::string> text = read_file(path);
    if (!text) return text.takeError();
    return split_words(*text);
}

/// The user's words, without those that would link the CUDA runtime in the simulator's place.
Arguments user_words(const Build& build, const std::vector<Item>& items) {
    Arguments words;
    for (const Item& item : items) {
        if (build.simulated && (item.name == "cudart" || item.name == "cudadevrt")) continue;
        if (!build.simulated || item.name != "l") {
            llvm::append_range(words, item.words);
            continue;
        }
        for (StringRef library : llvm::split(item.value, ',')) {
            if (!library.starts_with("cudart") && library != "cudadevrt") {
                words.push_back("-l" + library.str());
            }
        }
    }
    return words;
}

/// nvcc puts all inputs and libraries into one group, so their order does not matter.
llvm::Expected<Arguments> runtime_words(const Build& build, const ForeignCalls& calls) {
    const Installation& installation = build.installation;
    llvm::Expected<Arguments> linker = lines_of(installation.library("gpupart.wrap"));
    if (!linker) return linker.takeError();
    for (const std::string& name : calls.to_fence) linker->push_back("--wrap=" + name);
    // The runtime asks only whether gpupart_link_checked exists.
    llvm::append_values(*linker, "--undefined=gpupart_library_call",
                        "--defsym=gpupart_link_checked=gpupart_library_call");

    Arguments words = {"-Xlinker", llvm::join(*linker, ","), installation.library("libgpupart.a")};
    if (!build.simulated) {
        words.push_back(installation.library("libgpupart_kernels.a"));
        return words;
    }
    llvm::append_values(words, installation.library("libgpupart_kernels_sim.a"),
                        installation.library("libgpupart_sim.a"), "-cudart=none", "-cudadevrt=none",
                        "-nodlink", "-forward-unknown-to-host-compiler");
    llvm::Expected<Arguments> simulator = lines_of(installation.library("gpupart_sim.link"));
    if (!simulator) return simulator.takeError();
    for (const std::string& word : *simulator) {
        // nvcc knows a file by its extension, and a shared library's may be a version.
        if (path::is_absolute(word)) {
            llvm::append_values(words, "-L" + path::parent_path(word).str(),
                                "-l:" + path::filename(word).str());
        } else {
            words.push_back(word);
        }
    }
    return words;
}

llvm::Expected<Arguments> link_command(const Build& build, const std::vector<Item>& items,
                                       Scratch& scratch) {
    const LinkInputs inputs = inputs_of(build.command, items);
    if (build.simulated) {
        if (llvm::Error error = check_simulated(inputs)) return error;
    }
    const ForeignCalls calls = foreign_calls_of(build.command, inputs);
    if (!calls.step_aside_reason.empty()) {
        if (build.strict)
            return failure("no kernel can be split, because " + calls.step_aside_reason);
        report_warning(build_program,
                       "all kernels will run on one GPU, because " + calls.step_aside_reason);
    }

    Arguments words = {build.installation.nvcc};
    llvm::append_range(words, user_words(build, items));
    if (!calls.to_fence.empty() || !calls.step_aside_reason.empty()) {
        const std::string source = scratch.file("gpupart_fence.c"), object = source + ".o";
        if (llvm::Error error = write_file(source, fence_source(calls))) return error;
        Arguments compile = {build.installation.nvcc, "-c", source, "-o", object};
        if (build.command.has("ccbin"))
            llvm::append_values(compile, "-ccbin", build.command.value("ccbin"));
        if (const Outcome outcome = run_captured(compile); outcome.status != 0) {
            return failure(outcome.output);
        }
        words.push_back(object);
    }
    llvm::Expected<Arguments> runtime = runtime_words(build, calls);
    if (!runtime) return runtime.takeError();
    llvm::append_range(words, *runtime);
    return words;
}

}  // namespace

int link(const Build& build, const std::vector<Item>& items, Scratch& scratch) {
    llvm::Expected<Arguments> command = link_command(build, items, scratch);
    return command ? run(*command) : report_error(build_program, command.takeError());
}

}  // namespace gpupart::tool
