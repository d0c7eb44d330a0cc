#include "tool/driver/compile_database.h"

#include <clang/Tooling/JSONCompilationDatabase.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>

#include "tool/failure.h"

namespace gpupart::tool {

llvm::Expected<RecordedCommand> recorded_command(const std::string& build,
                                                 const std::string& source) {
    namespace tooling = clang::tooling;
    const std::string file =
        llvm::sys::fs::is_directory(build) ? build + "/compile_commands.json" : build;
    if (!llvm::sys::fs::exists(file)) {
        return failure("there is no '" + file +
                       "': with CMake, configure with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON");
    }
    std::string problem;
    const auto database = tooling::JSONCompilationDatabase::loadFromFile(
        file, problem, tooling::JSONCommandLineSyntax::Gnu);
    if (!database) return failure("cannot read '" + file + "': " + problem);
    const std::vector<tooling::CompileCommand> commands =
        database->getCompileCommands(real_path(source));
    if (commands.empty()) return failure("'" + file + "' has no command for '" + source + "'");

    RecordedCommand recorded{commands[0].Directory, "", {}};
    // Launchers such as ccache come before the compiler.
    const Arguments& words = commands[0].CommandLine;
    const auto compiler = llvm::find_if(words, [](llvm::StringRef word) {
        return !word.starts_with("-") && word.ends_with("nvcc");
    });
    if (compiler == words.end()) {
        return failure("the command for '" + source + "' in '" + file + "' does not run nvcc");
    }
    for (llvm::StringRef word : llvm::make_range(compiler, words.end())) {
        const llvm::StringRef name = llvm::sys::path::filename(word);
        if (name == "nvcc") {
            recorded.nvcc = word.str();
        } else if (name != "gpupart-nvcc" && word != "--sim" && word != "--strict" &&
                   !word.starts_with("--remarks=")) {
            recorded.arguments.push_back(word.str());
        }
    }
    return recorded;
}

}  // namespace gpupart::tool
