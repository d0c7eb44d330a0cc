#include "tool/driver/request.h"

#include <llvm/Support/CommandLine.h>

#include <set>

#include "tool/driver/installation.h"
#include "tool/failure.h"

namespace gpupart::tool {
namespace {

namespace cl = llvm::cl;

constexpr const char* help = R"(USAGE: gpupart [options] FILE.cu [-- NVCC_FLAGS]

Rewrites a single-GPU CUDA file to run on all the GPUs of a machine, or explains how it would.

OPTIONS:
  -o OUT.cu       Write here (default FILE.gpupart.cu; - for standard output)
  -p BUILD_DIR    Take nvcc's flags from compile_commands.json there
  --explain       Write no file; print each kernel's verdict, then its access maps
  --explain=json  The same as JSON
  --version       Print gpupart's version
  --help          Print this text

NVCC_FLAGS are those that the file is built with: -I, -D, -arch, -std and so on.
)";

/// The last three are the names that llvm::cl gives to its own help.
bool asks_for_help(llvm::StringRef word) {
    return word.starts_with("-") &&
           llvm::is_contained({"h", "help", "help-hidden", "help-list", "help-list-hidden"},
                              word.ltrim('-'));
}

/// LLVM's libraries register hundreds of options, which would be accepted and offered as guesses.
void drop_llvm_options() {
    std::set<cl::Option*> options;
    for (const auto& entry : cl::getRegisteredOptions()) options.insert(entry.second);
    for (cl::Option* option : options)
        if (option->ArgStr != "version") option->removeArgument();
}

/// Finds the common mistakes first, because llvm::cl words them badly.
llvm::Error check_command_line(llvm::ArrayRef<char*> words) {
    unsigned files = 0;
    for (std::size_t i = 0; i < words.size(); i++) {
        const llvm::StringRef word = words[i];
        const auto [name, value] = word.ltrim('-').split('=');
        if (word.starts_with("@")) return llvm::Error::success();
        if (word == "-" || !word.starts_with("-")) {
            files++;
        } else if (name == "version") {
            return llvm::Error::success();
        } else if (name == "o" || name == "p") {
            if (!word.contains('=')) i++;
        } else if (name != "explain") {
            return failure("unknown option '" + word.str() +
                           "': nvcc's flags go after --, and --help lists gpupart's own");
        } else if (!value.empty() && value != "json") {
            return failure("--explain takes json or nothing, not '" + value.str() + "'");
        }
    }
    if (files == 1) return llvm::Error::success();
    return failure("name one file: gpupart [options] FILE.cu [-- NVCC_FLAGS]");
}

}  // namespace

llvm::Expected<std::optional<Request>> read_request(int argc, char** argv) {
    char** const end = argv + argc;
    char** const dashes = std::find(argv, end, llvm::StringRef("--"));
    if (std::any_of(argv + 1, dashes, asks_for_help)) {
        llvm::outs() << help;
        return std::nullopt;
    }
    if (llvm::Error error = check_command_line({argv + 1, dashes})) return error;

    drop_llvm_options();
    cl::opt<std::string> input(cl::Positional, cl::Required, cl::desc("FILE.cu"));
    cl::opt<std::string> output("o"), build("p");
    cl::opt<Explain> explain(
        "explain", cl::ValueOptional, cl::init(Explain::no),
        cl::values(clEnumValN(Explain::text, "", ""), clEnumValN(Explain::json, "json", "")));
    cl::SetVersionPrinter([](llvm::raw_ostream& out) { out << version() << "\n"; });
    cl::ParseCommandLineOptions(dashes - argv, argv);
    return Request{input, output, build, explain, Arguments(std::min(dashes + 1, end), end)};
}

}  // namespace gpupart::tool
