// Shows the user's files nvcc's predefined macros, and system headers Clang's.
//
// What is analysed must be what nvcc compiles, so `#ifdef __NVCC__` has to hold in the user's code
// and `#ifdef __clang__` must not. The toolkit's and the standard library's headers, however, pick
// compiler built-ins by the same macros. So the two sets are swapped whenever the preprocessor
// passes from one kind of file to the other.
#pragma once

#include <string>
#include <vector>

#include "tool/device_pass.h"

namespace clang {
class Preprocessor;
}

namespace gpupart::tool {

/// Call before the preprocessor enters the main file.
void show_nvcc_macros(clang::Preprocessor& preprocessor, const std::vector<Macro>& macros);

/// Hides the command line's macros, such as -DX, from the headers that only Clang reads before the
/// user's file, where those names are variables. Call it at the same time.
void shield_forced_headers(clang::Preprocessor& preprocessor);

/// The simulator's compiler is a plain Clang, which swaps nothing. For it, the names of both sets
/// are changed in the user's text, and nvcc's macros are defined under the new names.
class MacroAliases {
public:
    explicit MacroAliases(std::vector<Macro> macros) : macros_(std::move(macros)) {}

    bool occur_in(const std::string& text) const { return !places_in(text).empty(); }
    std::string applied_to(std::string text) const;
    std::vector<std::string> flags() const;

private:
    std::vector<size_t> places_in(const std::string& text) const;

    std::vector<Macro> macros_;
};

}  // namespace gpupart::tool
