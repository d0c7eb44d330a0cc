// What a kernel may require of a split, and which of those requirements gpupart serves.
//
// The analysis and the front end list every requirement that they find, and decide nothing. The
// table in requirements.def says whether each is served by any split, or only by the shared view.
// One that is not served at all is an *obstacle*, and keeps the kernel on one GPU.
#pragma once

#include <algorithm>
#include <optional>
#include <string>

#include "analysis/result/remarks.h"

namespace gpupart::analysis {

/// The kinds of requirement.
enum class Need {
#define NEED(name, ...) name,
#include "analysis/result/requirements.def"
};

/// `Where` is an InlineStack in the analysis, and a place in the user's files in the tool.
template <typename Where>
struct RequirementAt {
    Need need;
    std::string subject = {};  ///< What its message is about: "'tail'", "atomicAdd on 'tail'".
    Where where = {};
    /// Set if the requirement arises only from the way in which another is carried out, as printf
    /// stores its arguments. The user does not hear of it while that other one is an obstacle.
    std::optional<Need> part_of = {};
};

using Requirement = RequirementAt<InlineStack>;

/// The last four are the shared view's, and are named after the fields of gpupart::ViewNeeds.
enum class Service {
    unserved,
    served,
    communicates,
    shows_addresses,
    reads_anywhere,
    writes_anywhere,
};

Service service_of(Need need);

inline bool is_served(Need need) { return service_of(need) != Service::unserved; }

inline bool is_served_by_view(Need need) { return service_of(need) > Service::served; }

/// Whether a kernel with this requirement may touch memory outside the footprints that the runtime
/// can be given.
bool hides_memory(Need need);

/// The words for a requirement. The remark has no place.
Remark describe(Need need, const std::string& subject);

template <typename List>
bool has_need(const List& requirements, Need need) {
    return std::any_of(requirements.begin(), requirements.end(),
                       [need](const auto& each) { return each.need == need; });
}

template <typename List>
bool has_obstacle(const List& requirements) {
    return std::any_of(requirements.begin(), requirements.end(),
                       [](const auto& each) { return !is_served(each.need); });
}

template <typename List>
bool has_service(const List& requirements, Service service) {
    return std::any_of(requirements.begin(), requirements.end(),
                       [service](const auto& each) { return service_of(each.need) == service; });
}

template <typename List>
bool needs_view(const List& requirements) {
    return std::any_of(requirements.begin(), requirements.end(),
                       [](const auto& each) { return is_served_by_view(each.need); });
}

template <typename List>
bool any_hides_memory(const List& requirements) {
    return std::any_of(requirements.begin(), requirements.end(),
                       [](const auto& each) { return hides_memory(each.need); });
}

}  // namespace gpupart::analysis
