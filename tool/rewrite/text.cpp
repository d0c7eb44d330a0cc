#include "tool/rewrite/text.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Format.h>
#include <llvm/Support/JSON.h>
#include <llvm/Support/raw_ostream.h>

namespace gpupart::tool {

std::string string_literal(llvm::StringRef value) {
    const bool utf8 = llvm::json::isUTF8(value);
    std::string literal = "\"";
    llvm::raw_string_ostream out(literal);
    for (char c : value) {
        const bool trigraph = c == '?' && literal.back() == '?';
        if (c == '"' || c == '\\' || trigraph) {
            out << '\\' << c;
        } else if (llvm::isPrint(c) || (utf8 && !llvm::isASCII(c))) {
            out << c;
        } else {
            out << llvm::format("\\%03o", static_cast<unsigned char>(c));
        }
    }
    return literal + '"';
}

std::string line_directive(unsigned line, llvm::StringRef file) {
    return "#line " + std::to_string(line) + " " + string_literal(file) + "\n";
}

}  // namespace gpupart::tool
