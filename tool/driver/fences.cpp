#include "tool/driver/fences.h"

#include "tool/rewrite/text.h"

namespace gpupart::tool {
namespace {

/// Calls the runtime with the argument registers saved, and then jumps to the function.
constexpr const char* fence_macro = R"(#define FENCE(name)                                        \
    __asm__(".pushsection .text\n.globl __wrap_" #name "\n.type __wrap_" #name ", @function\n" \
            "__wrap_" #name ":\n"                                  \
            "call gpupart_fence\n"                                 \
            "jmp __real_" #name "@PLT\n.popsection\n");
__asm__(".pushsection .text\n"
        "gpupart_fence:\n"
        ".irp r, rdi, rsi, rdx, rcx, r8, r9, rax\n push %\\r\n.endr\n"
        "sub $136, %rsp\n"
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7\n movups %xmm\\n, 16 * \\n(%rsp)\n.endr\n"
        "call gpupart_library_call@PLT\n"
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7\n movups 16 * \\n(%rsp), %xmm\\n\n.endr\n"
        "add $136, %rsp\n"
        ".irp r, rax, r9, r8, rcx, rdx, rsi, rdi\n pop %\\r\n.endr\n"
        "ret\n.popsection\n");
)";

}  // namespace

std::string fence_source(const ForeignCalls& calls) {
    if (!calls.step_aside_reason.empty()) {
        return "#ifdef __cplusplus\nextern \"C\"\n#endif\nconst char gpupart_step_aside_reason[] "
               "= " +
               string_literal(calls.step_aside_reason) + ";\n";
    }
    std::string source = fence_macro;
    for (const std::string& name : calls.to_fence) source += "FENCE(" + name + ")\n";
    return source;
}

}  // namespace gpupart::tool
