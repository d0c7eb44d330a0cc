#include "tool/driver/foreign_calls.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSet.h>
#include <llvm/Object/Archive.h>
#include <llvm/Object/ELFObjectFile.h>
#include <llvm/Support/Path.h>

#include "tool/rewrite/text.h"

namespace gpupart::tool {
namespace {

using llvm::StringRef;
namespace object = llvm::object;

/// Each is the beginning of a library's name and of its functions' names.
constexpr StringRef compute_libraries[] = {"cublas", "cufft",    "curand", "cusparse", "cusolver",
                                           "cudnn",  "cutensor", "cudss",  "npp",      "nvjpeg"};

#ifdef __x86_64__
constexpr bool can_fence = true;
#else
constexpr bool can_fence = false;
#endif

/// Calls the runtime with the argument registers saved, and then jumps to the function.
constexpr const char* fence_macro = R"(#define FENCE(name)                                        \
    __asm__(".text\n.globl __wrap_" #name "\n.type __wrap_" #name ", @function\n" \
            "__wrap_" #name ":\n"                                  \
            "call gpupart_fence\n"                                 \
            "jmp __real_" #name "@PLT\n");
__asm__(".text\n"
        "gpupart_fence:\n"
        ".irp r, rdi, rsi, rdx, rcx, r8, r9, rax\n push %\\r\n.endr\n"
        "sub $136, %rsp\n"
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7\n movups %xmm\\n, 16 * \\n(%rsp)\n.endr\n"
        "call gpupart_library_call@PLT\n"
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7\n movups 16 * \\n(%rsp), %xmm\\n\n.endr\n"
        "add $136, %rsp\n"
        ".irp r, rax, r9, r8, rcx, rdx, rsi, rdi\n pop %\\r\n.endr\n"
        "ret\n");
)";

/// The global symbols of an object or a shared library.
struct Symbols {
    std::vector<std::string> defined, undefined;
    bool has_kernels = false;
};

template <typename Range>
Symbols symbols_of(const object::ObjectFile& file, Range range) {
    Symbols symbols;
    for (const object::SymbolRef& symbol : range) {
        const auto flags = llvm::expectedToOptional(symbol.getFlags()).value_or(0);
        const auto name = llvm::expectedToOptional(symbol.getName());
        if (!name || !(flags & object::SymbolRef::SF_Global)) continue;
        (flags & object::SymbolRef::SF_Undefined ? symbols.undefined : symbols.defined)
            .push_back(name->str());
    }
    symbols.has_kernels = llvm::any_of(file.sections(), [](const object::SectionRef& section) {
        return llvm::expectedToOptional(section.getName()) == ".nv_fatbin";
    });
    return symbols;
}

bool is_driver_call(StringRef name) {
    return name.consume_front("cu") && !name.empty() && llvm::isUpper(name[0]);
}

bool is_runtime_call(StringRef name) { return name.ltrim('_').starts_with("cuda"); }

/// What a link takes from its inputs, and what it leaves for shared libraries to define.
class Link {
public:
    void add(const std::string& path, bool whole_archives) {
        StringRef name = llvm::sys::path::filename(path);
        const bool from_toolkit = name.consume_front("lib") &&
                                  (is_compute_library(name) || name.starts_with("cudart") ||
                                   name.starts_with("cudadevrt") || name.starts_with("gpupart"));
        if (from_toolkit) return;
        auto binary = llvm::expectedToOptional(object::createBinary(path));
        if (!binary) return;
        if (const auto* archive = llvm::dyn_cast<object::Archive>(binary->getBinary())) {
            add_members(*archive, whole_archives);
        } else if (const auto* elf =
                       llvm::dyn_cast<object::ELFObjectFileBase>(binary->getBinary())) {
            if (elf->isRelocatableObject()) return take(symbols_of(*elf, elf->symbols()));
            shared_.emplace_back(llvm::sys::path::filename(path),
                                 symbols_of(*elf, elf->getDynamicSymbolIterators()));
        }
    }

    /// Takes members of archives for as long as one defines what is missing.
    const std::set<std::string>& resolve() {
        for (size_t before = 0; before != members_.size();) {
            before = members_.size();
            llvm::erase_if(members_, [&](const Symbols& member) {
                const bool needed = defines_missing(member);
                if (needed) take(member);
                return needed;
            });
        }
        return missing_;
    }

    /// A shared library that the program calls and that uses CUDA, or "".
    std::string cuda_using_library() const {
        for (const auto& [name, symbols] : shared_) {
            const bool uses_cuda =
                symbols.has_kernels || llvm::any_of(symbols.undefined, [](StringRef symbol) {
                    return is_runtime_call(symbol) || is_driver_call(symbol) ||
                           is_compute_library(symbol);
                });
            if (uses_cuda && defines_missing(symbols)) return name;
        }
        return "";
    }

private:
    void add_members(const object::Archive& archive, bool whole) {
        llvm::Error error = llvm::Error::success();
        for (const object::Archive::Child& child : archive.children(error)) {
            const auto member = llvm::expectedToOptional(child.getAsBinary());
            const auto* file = member ? llvm::dyn_cast<object::ObjectFile>(member->get()) : nullptr;
            if (!file) continue;
            members_.push_back(symbols_of(*file, file->symbols()));
            if (whole) take(members_.back());
        }
        llvm::consumeError(std::move(error));
    }

    void take(const Symbols& symbols) {
        for (const std::string& name : symbols.defined) {
            defined_.insert(name);
            missing_.erase(name);
        }
        for (const std::string& name : symbols.undefined) {
            if (!defined_.contains(name)) missing_.insert(name);
        }
    }

    bool defines_missing(const Symbols& symbols) const {
        return llvm::any_of(symbols.defined,
                            [&](const auto& name) { return missing_.count(name); });
    }

    llvm::StringSet<> defined_;
    std::set<std::string> missing_ = {"main"};
    std::vector<Symbols> members_;
    std::vector<std::pair<std::string, Symbols>> shared_;
};

/// Why no fence makes a call of this function safe, or "".
std::string unfenceable(StringRef name) {
    if (is_driver_call(name)) return "calls the CUDA driver API";
    if (name == "dlopen") return "loads libraries while it runs";
    if (name.starts_with("MPI_") || name.starts_with("nccl") || name.starts_with("nvshmem")) {
        return "may hand device memory to a communication library";
    }
    return !can_fence && is_compute_library(name) ? "calls a library that runs kernels" : "";
}

}  // namespace

bool is_compute_library(StringRef name) {
    // libcufftw's functions have FFTW's names, so it counts as any other library.
    return !name.starts_with("cufftw") && llvm::any_of(compute_libraries, [&](StringRef library) {
        return name.starts_with(library);
    });
}

ForeignCalls find_foreign_calls(const Arguments& files, bool whole_archives) {
    Link link;
    for (const std::string& file : files) link.add(file, whole_archives);
    ForeignCalls calls;
    for (const std::string& name : link.resolve()) {
        if (const std::string what = unfenceable(name); !what.empty()) {
            return {{}, "the program " + what + " (" + name + ")"};
        }
        if (is_compute_library(name)) calls.to_fence.insert(name);
    }
    if (const std::string library = link.cuda_using_library(); !library.empty()) {
        return {{}, "the program calls a shared library that uses CUDA (" + library + ")"};
    }
    return calls;
}

std::string fence_source(const ForeignCalls& calls) {
    if (!calls.step_aside_reason.empty()) {
        return "const char gpupart_step_aside_reason[] = " +
               string_literal(calls.step_aside_reason) + ";\n";
    }
    std::string source = fence_macro;
    for (const std::string& name : calls.to_fence) source += "FENCE(" + name + ")\n";
    return source;
}

}  // namespace gpupart::tool
