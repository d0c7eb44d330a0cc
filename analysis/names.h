// Gives each term a name that is valid, and unique, both in isl's notation and in C++.
#pragma once

#include <map>
#include <set>
#include <string>

#include "analysis/terms.h"

namespace gpupart::analysis {

class Names {
public:
    explicit Names(const TermTable& terms);

    const std::string& of(TermId id);
    /// A uniform polynomial as a formula for readers: "4 * nx".
    std::string text(const Polynomial& value);

private:
    std::string suggestion(const Term& term);

    const TermTable& terms_;
    std::map<TermId, std::string> names_;
    std::set<std::string> taken_;
};

/// `text` with all that cannot be in an identifier replaced: "v.in[1]" gives "v_in_1".
std::string identifier(const std::string& text);

std::string to_string(Int value);

}  // namespace gpupart::analysis
