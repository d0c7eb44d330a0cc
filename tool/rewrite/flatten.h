// Joins the user's files, edited, into one text.
//
// A header is copied in place of its #include only where it has to be: it is edited, it leads to a
// header that is, or reading it from disk would change the program. Other headers stay #includes,
// with their paths mended where the output lies in another directory. #line directives keep every
// line of the user's at its own file name and number.
#pragma once

#include <string>
#include <vector>

#include "tool/translation.h"

namespace gpupart::tool {

struct FlatText {
    std::string text;
    std::vector<std::string> copied_files;  ///< Their names, the main file's first.
};

/// Applies equal edits once, and insertions at one place in their order. `output_directory` is the
/// real path of the directory where the text will be compiled.
FlatText flatten(const std::vector<SourceFile>& files, const std::vector<Edit>& edits,
                 const std::string& output_directory);

}  // namespace gpupart::tool
