#include "tool/driver/dry_run.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Program.h>

#include "tool/driver/nvcc_command.h"
#include "tool/failure.h"

namespace gpupart::tool {
namespace {

using llvm::StringRef;

/// What the dry run says apart from the preprocessor's commands.
struct Settings {
    std::string toolkit_root;
    Arguments toolkit_includes;
    Arguments device_compiler;  ///< The words of a command that runs cicc.
};

bool starts_with_any(StringRef word, std::initializer_list<StringRef> prefixes) {
    return llvm::any_of(prefixes, [&](StringRef prefix) { return word.starts_with(prefix); });
}

/// What follows the prefix in the first word that has it.
std::string value_after(const Arguments& words, StringRef prefix) {
    for (StringRef word : words) {
        if (word.consume_front(prefix)) return word.str();
    }
    return "";
}

/// Joins "-D" "X" into "-DX", and likewise the preprocessor's other options.
Arguments joined(const Arguments& words) {
    Arguments result;
    for (size_t i = 0; i < words.size(); ++i) {
        result.push_back(words[i]);
        const bool takes_value = llvm::is_contained(
            {"-D", "-U", "-I", "-isystem", "-iquote", "-idirafter", "-include", "-imacros"},
            words[i]);
        if (takes_value && i + 1 < words.size()) result.back() += words[++i];
    }
    return result;
}

bool changes_meaning(StringRef flag) {
    return starts_with_any(
               flag, {"-D", "-U", "-I", "-isystem", "-iquote", "-idirafter", "-include", "-imacros",
                      "-std=", "--sysroot=", "-fpack-struct", "-ftemplate-depth"}) ||
           llvm::is_contained({"-funsigned-char", "-fsigned-char", "-fshort-enums", "-fshort-wchar",
                               "-fno-strict-aliasing", "-fwrapv"},
                              flag);
}

/// GCC's own headers, such as omp.h, which Clang may lack.
std::string host_compiler_headers(const std::string& compiler) {
    const llvm::ErrorOr<std::string> path = llvm::sys::findProgramByName(compiler);
    if (!path) return "";
    return StringRef(run_captured({*path, "-print-file-name=include"}).output).trim().str();
}

void add_host_compiler_macros(const Settings& settings, DevicePass& pass) {
    unsigned version = 0;
    if (!llvm::to_integer(value_after(settings.device_compiler, "--gnu_version="), version, 10))
        return;
    pass.nvcc_macros.push_back({"__GNUC__", std::to_string(version / 10000)});
    pass.nvcc_macros.push_back({"__GNUC_MINOR__", std::to_string(version / 100 % 100)});
    pass.nvcc_macros.push_back({"__GNUC_PATCHLEVEL__", std::to_string(version % 100)});
}

DevicePass device_pass(const Arguments& words, const Settings& settings,
                       const std::string& headers) {
    DevicePass pass;
    const std::string arch = value_after(words, "-D__CUDA_ARCH__=");
    pass.architecture = "sm_" + arch.substr(0, arch.size() - 1);
    if (!value_after(words, "-D__CUDA_ARCH_SPECIFIC__=").empty()) pass.architecture += "a";

    const std::string standard = value_after(settings.device_compiler, "--c++");
    pass.flags = {"--cuda-path=" + settings.toolkit_root,
                  "-std=gnu++" + (standard.empty() ? "17" : standard), "-Wno-everything",
                  "-isystem" + headers, "--include=" + headers + "/gpupart/nvcc_dialect.h"};
    for (StringRef flag : words) {
        if (starts_with_any(flag, {"-D__CUDA", "-D__NVCC"})) {
            const auto [name, value] = flag.drop_front(2).split('=');
            pass.nvcc_macros.push_back({name.str(), flag.contains('=') ? value.str() : "1"});
        } else if (flag.starts_with("-I") && llvm::is_contained(settings.toolkit_includes, flag)) {
            pass.flags.push_back("-isystem" + flag.drop_front(2).str());
        } else if (flag.consume_front("-include")) {
            if (flag != "cuda_runtime.h") llvm::append_values(pass.flags, "-include", flag.str());
        } else if (changes_meaning(flag)) {
            pass.flags.push_back(flag.str());
        } else if (flag == "-fopenmp") {
            llvm::append_values(pass.flags, "-D_OPENMP=201511",
                                "-idirafter" + host_compiler_headers(words[0]));
        }
    }
    if (llvm::is_contained(words, "-D__CUDACC_RDC__")) pass.flags.emplace_back("-fgpu-rdc");
    add_host_compiler_macros(settings, pass);
    pass.ieee_floats = llvm::none_of(settings.device_compiler, [](const std::string& flag) {
        return llvm::is_contained({"-ftz=1", "-prec_div=0", "-prec_sqrt=0", "-fast-math"}, flag);
    });
    return pass;
}

}  // namespace

llvm::Expected<Compilation> read_dry_run(StringRef output, const std::string& own_headers) {
    Settings settings;
    std::vector<Arguments> preprocessors;
    for (StringRef line : llvm::split(output, '\n')) {
        if (!line.consume_front("#$ ")) continue;
        if (line.consume_front("TOP=")) {
            settings.toolkit_root = line.trim().str();
        } else if (line.consume_front("INCLUDES=")) {
            settings.toolkit_includes = joined(split_words(line));
        } else if (Arguments words = joined(split_words(line)); words.empty()) {
            continue;
        } else if (StringRef(words[0]).ends_with("cicc")) {
            settings.device_compiler = std::move(words);
        } else if (llvm::is_contained(words, "-E") &&
                   !value_after(words, "-D__CUDA_ARCH__=").empty()) {
            preprocessors.push_back(std::move(words));
        }
    }
    if (preprocessors.empty()) return failure("nvcc --dryrun shows no compilation of device code");
    const std::string major = value_after(preprocessors[0], "-D__CUDACC_VER_MAJOR__=");
    if (major != cuda_major_version()) {
        return failure("nvcc is of CUDA " + major + ", and gpupart was built for CUDA " +
                       cuda_major_version() + ": set GPUPART_NVCC to such an nvcc");
    }

    Compilation compilation;
    for (const Arguments& words : preprocessors) {
        compilation.passes.push_back(device_pass(words, settings, own_headers));
    }
    llvm::copy_if(preprocessors[0], std::back_inserter(compilation.host_flags), [](StringRef flag) {
        return starts_with_any(flag, {"-O", "-fPIC", "-fpic", "-fsanitize="}) || flag == "-g";
    });
    return compilation;
}

llvm::Expected<Compilation> ask_nvcc(const Installation& installation, const Arguments& options,
                                     const std::string& source) {
    Arguments command = {installation.nvcc, "--dryrun", "-c", "-x", "cu", source};
    llvm::append_range(command, options);
    const Outcome outcome = run_captured(command);
    if (outcome.status != 0) return failure(StringRef(outcome.output).trim());
    return read_dry_run(outcome.output, installation.include_directory());
}

}  // namespace gpupart::tool
