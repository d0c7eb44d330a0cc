#include "tool/sim/intrinsics.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Regex.h>

#include <map>
#include <utility>
#include <vector>

namespace gpupart::simcc {
namespace {

/// The first pattern that matches the whole name decides. "<f>" is NVVM's name of a type, and an
/// instruction without operands takes them all in order.
constexpr std::pair<const char*, const char*> spellings[] = {
    {R"(read\.ptx\.sreg\.lanemask\.(..))", R"(mov.u32 $0, %lanemask_\1)"},
    {R"(read\.ptx\.sreg\.(.*))", R"(mov.u64 $0, %\1)"},
    {R"(barrier\.cta\.(sync|arrive)\..*)", R"(bar.\1)"},
    {R"(barrier\.cta\.red\.([a-z]+)\..*)", R"(bar.red.\1)"},
    {R"(shfl\.sync\.([a-z]+)\..32)", R"(shfl.sync.\1.b32 $0, $2, $3, $4, $1)"},
    {R"(shfl\.sync\.([a-z]+)\..32p)", R"(shfl.sync.\1.b32 $0|$1, $3, $4, $5, $2)"},
    {R"(vote\.([a-z]+)\.sync)", R"(vote.sync.\1 $0, $2, $1)"},
    {R"(match\.any\.sync\.i(..))", R"(match.any.sync.b\1 $0, $2, $1)"},
    {R"(match\.all\.sync\.i(..)p)", R"(match.all.sync.b\1 $0|$1, $3, $2)"},
    {R"(redux\.sync\.u(min|max))", R"(redux.sync.\1.u32)"},
    {R"(redux\.sync\.([a-z]+))", R"(redux.sync.\1.s32)"},
    {R"(atomic\.([a-z]+)\.gen\.f\.([a-z]+)\.f(..)\..*)", R"(atom.\2.\1.f\3)"},
    {R"(atomic\.([a-z]+)\.gen\.i\.([a-z]+)\.i(..)\..*)", R"(atom.\2.\1.<sign>\3)"},
    {R"(cp\.async\.(commit|wait)\..*)", "cp.async.wait_all"},
    {R"(cp\.async\.(c.)\.shared\.global\.([0-9]+))", R"(cp.async.\1.shared.global $0, $1, \2)"},
    {R"(lohi\.i2d)", "mov.b64 $0, {$1, $2}"},
    {R"(d2i\.lo)", "mov.b64 {$0, _}, $1"},
    {R"(d2i\.hi)", "mov.b64 {_, $0}, $1"},
    {R"(([fd])2(u?i|u?ll)\.(r.)(\.ftz)?)", R"(cvt.\3i\4.<\2>.<\1>)"},
    {R"(([a-z]+)2([fdh])\.(r.)(\.ftz)?)", R"(cvt.\3\4.<\2>.<\1>)"},
    {R"(floor(\.ftz)?\.(.))", R"(cvt.rmi\1.<\2>.<\2>)"},
    {R"(ceil(\.ftz)?\.(.))", R"(cvt.rpi\1.<\2>.<\2>)"},
    {R"(trunc(\.ftz)?\.(.))", R"(cvt.rzi\1.<\2>.<\2>)"},
    {R"(round(\.ftz)?\.(.))", R"(cvt.rni\1.<\2>.<\2>)"},
    {R"(saturate(\.ftz)?\.(.))", R"(cvt.sat\1.<\2>.<\2>)"},
    {R"(f(min|max|abs)(\.ftz)?\.([a-z0-9]+))", R"(\1\2.<\3>)"},
    {R"(mulhi\.([a-z]+))", R"(mul.hi.<\1>)"},
    {R"(prmt|fns)", R"(\0.b32)"},
    {R"((.*)\.(f|d|u?i|u?ll))", R"(\1.<\2>)"},
    {R"((.*))", R"(\1)"},
};

std::string spell(llvm::StringRef name) {
    static const std::vector<llvm::Regex> patterns = [] {
        std::vector<llvm::Regex> compiled;
        for (auto [pattern, spelling] : spellings)
            compiled.emplace_back(std::string("^") + pattern + "$");
        return compiled;
    }();
    std::size_t index = 0;
    while (!patterns[index].match(name)) ++index;
    return patterns[index].sub(spellings[index].second, name);
}

}  // namespace

std::string ptx_of_intrinsic(std::string_view intrinsic, std::size_t operands,
                             std::string_view caller) {
    // A scoped atomic's intrinsic has no sign: only Clang's wrapper, __uAtomicMax_block, tells.
    bool is_unsigned = llvm::StringRef(caller).contains("__u");
    const std::map<std::string, std::string> types = {
        {"h", "f16"},  {"f", "f32"},  {"d", "f64"},   {"i", "s32"},
        {"ui", "u32"}, {"ll", "s64"}, {"ull", "u64"}, {"sign", is_unsigned ? "u" : "s"}};

    std::string text = spell(intrinsic.substr(std::string_view("llvm.nvvm.").size()));
    for (std::size_t open = 0; (open = text.find('<')) != std::string::npos;) {
        std::string type = text.substr(open + 1, text.find('>') - open - 1);
        auto known = types.find(type);
        text.replace(open, type.size() + 2, known == types.end() ? type : known->second);
    }
    if (text.find(' ') == std::string::npos)
        for (std::size_t i = 0; i < operands; ++i)
            text += (i == 0 ? " $" : ", $") + llvm::utostr(i);
    return text;
}

}  // namespace gpupart::simcc
