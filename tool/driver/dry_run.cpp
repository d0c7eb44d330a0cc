#include "tool/driver/dry_run.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Program.h>

#include <map>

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
        } else if (changes_meaning(flag) && flag != "-DCUDA_DOUBLE_MATH_FUNCTIONS") {
            pass.flags.push_back(flag.str());
            pass.has_own_system_headers |=
                flag.consume_front("-isystem") &&
                !StringRef(real_path(flag)).starts_with(real_path(settings.toolkit_root));
        } else if (flag == "-fopenmp") {
            pass.flags.emplace_back("-D_OPENMP=201511");
        }
    }
    if (llvm::is_contained(words, "-D__CUDACC_RDC__")) pass.flags.emplace_back("-fgpu-rdc");
    pass.optimised = !llvm::is_contained(words, "-D__CUDACC_DEBUG__");
    pass.restricts_pointers =
        llvm::is_contained(settings.device_compiler, "-kernel-params-are-restrict");
    pass.ieee_floats = llvm::none_of(settings.device_compiler, [](const std::string& flag) {
        return llvm::is_contained({"-ftz=1", "-prec_div=0", "-prec_sqrt=0", "-fast-math"}, flag);
    });
    return pass;
}

std::map<std::string, std::string> predefined_macros(Arguments compiler) {
    llvm::append_values(compiler, "-dM", "-E", "-x", "c++", "/dev/null");
    const Outcome outcome = run_captured(compiler);
    std::map<std::string, std::string> macros;
    for (StringRef line : llvm::split(outcome.output, '\n')) {
        if (!line.consume_front("#define ")) continue;
        const auto [name, value] = line.split(' ');
        if (!name.contains('(')) macros.emplace(name, value);
    }
    return macros;
}

/// Adds the macros that name the host compiler, those that its flags bring, such as __AVX2__, and
/// its own headers, such as omp.h.
void ask_host_compiler(Compilation& compilation) {
    Arguments compiler = compilation.host_compiler;
    const llvm::ErrorOr<std::string> path = llvm::sys::findProgramByName(compiler[0]);
    if (!path) return;
    compiler[0] = *path;
    const auto plain = predefined_macros({*path});
    const auto macros = compiler.size() > 1 ? predefined_macros(compiler) : plain;
    const std::string headers = run_captured({*path, "-print-file-name=include"}).output;
    for (DevicePass& pass : compilation.passes) {
        pass.flags.push_back("-idirafter" + StringRef(headers).trim().str());
        for (const auto& [name, value] : macros) {
            if (!plain.count(name) || starts_with_any(name, {"__GNUC_", "__clang"})) {
                pass.nvcc_macros.push_back({name, value});
            }
        }
    }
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
    compilation.host_compiler = {preprocessors[0][0]};
    llvm::copy_if(preprocessors[0], std::back_inserter(compilation.host_compiler),
                  [](StringRef flag) {
                      return starts_with_any(flag, {"-O", "-m", "-ffast-math"}) && flag != "-m64";
                  });
    return compilation;
}

llvm::Expected<Compilation> ask_nvcc(const Installation& installation, const Arguments& options,
                                     const std::string& source) {
    Arguments command = {installation.nvcc, "--dryrun", "-c", "-x", "cu", source};
    llvm::append_range(command, options);
    const Outcome outcome = run_captured(command);
    if (outcome.status != 0) return failure(StringRef(outcome.output).trim());
    llvm::Expected<Compilation> compilation =
        read_dry_run(outcome.output, installation.include_directory());
    if (compilation) ask_host_compiler(*compilation);
    return compilation;
}

}  // namespace gpupart::tool
