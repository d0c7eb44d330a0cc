// Writes the clone of one kernel or device function: its text again, right after it, under another
// name and with a gpupart::Partition as one more parameter.
//
// The parameter is a kernel's last, as the runtime expects, and a device function's first, where
// it disturbs neither default arguments nor packs.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tool/frontend/block_loop.h"
#include "tool/frontend/function_facts.h"
#include "tool/frontend/pass_text.h"
#include "tool/frontend/user_source.h"

namespace gpupart::tool {

/// How the body of a clone differs from the original's.
struct BodyChanges {
    bool shadow_block_index = false, shadow_grid_size = false;
    bool skip_other_blocks = false;
    unsigned tested_axes = 0;              ///< See `thread_test`.
    std::vector<const CallSite*> calls;    ///< These are pointed at their callees' clones.
    std::vector<const CallSite*> atomics;  ///< These are given system scope.
    /// Macros are expanded if they hide one of `calls` or `atomics`.
    bool reaches_into_macros = false;
    std::vector<const GridQuery*> queries;
    std::optional<BlockLoop> loop;
    /// If this is set, the clone takes a gpupart::Pass over a loop along that axis instead.
    std::optional<unsigned> pass_axis;
    std::vector<TokenChange> pass_changes;
    std::vector<clang::SourceLocation> own_names;   ///< Where __func__ gives way to a literal.
    bool keeps_lines = false;                       ///< Even expanded tokens keep their lines.
    std::vector<const clang::VarDecl*> redirected;  ///< See ManagedVariables.
};

struct CloneText {
    std::vector<Edit> edits;
    std::vector<const CallSite*> calls;         ///< These calls were changed. A macro hid the rest.
    std::vector<const CallSite*> atomics = {};  ///< The same holds for these.
};

/// The kernel's declarations as a friend, of which its clones get copies.
std::vector<const clang::FunctionDecl*> friend_declarations(const clang::FunctionDecl& kernel);

/// Gives no clone if the text cannot be copied or its file cannot be edited.
std::optional<CloneText> clone_kernel(const UserSource& source, const clang::FunctionDecl& pattern,
                                      const std::string& name, const BodyChanges& changes);

/// Clones every declaration, so that the clone is visible wherever the function is.
std::optional<CloneText> clone_device_function(const UserSource& source,
                                               const clang::FunctionDecl& pattern,
                                               const BodyChanges& changes);

}  // namespace gpupart::tool
