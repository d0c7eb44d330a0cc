#include "runtime/exec/base/settings.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <locale>
#include <map>
#include <sstream>

#include "runtime/exec/base/errors.h"

namespace gpupart::exec {
namespace {

/// More than any GPU has; whether this GPU has enough is checked when it is opened.
constexpr int max_slice = 1024;

std::string variable(const char* name) {
    const char* value = std::getenv(name);
    return value ? value : "";
}

/// Whether so many insertions, deletions, replacements and swaps of neighbours make `a` into `b`.
bool within_edits(std::string_view a, std::string_view b, int edits) {
    while (!a.empty() && !b.empty() && a.front() == b.front()) {
        a.remove_prefix(1);
        b.remove_prefix(1);
    }
    if (a.empty() || b.empty()) return int(a.size() + b.size()) <= edits;
    if (edits == 0) return false;
    const auto without = [&](std::size_t of_a, std::size_t of_b) {
        return within_edits(a.substr(of_a), b.substr(of_b), edits - 1);
    };
    const bool swapped = a.size() > 1 && b.size() > 1 && a[0] == b[1] && a[1] == b[0];
    return without(1, 0) || without(0, 1) || without(1, 1) || (swapped && without(2, 2));
}

/// Names that resemble no setting pass in silence: they may be the tools', or the user's own.
void warn_of_misspellings() {
    constexpr std::string_view prefix = "GPUPART_";
    constexpr std::string_view settings[] = {
        "CHECK",   "CHECK_TOLERANCE", "DEVICES",   "INSPECT", "MEMORY_LIMIT", "OVERCOMMIT", "PEER",
        "REORDER", "REPORT",          "SLICE_SMS", "SPLIT",   "STATS",        "TRACE",      "VIEW"};
    constexpr std::size_t long_name = 8;
    for (char** entry = environ; entry && *entry; ++entry) {
        const std::string_view text = *entry;
        if (text.substr(0, prefix.size()) != prefix) continue;
        const std::string name(text.substr(0, text.find('=')));
        const std::string given = name.substr(prefix.size());
        std::string capitals = given;
        for (char& letter : capitals) letter = std::toupper(letter, std::locale::classic());
        for (const std::string_view setting : settings) {
            const int edits = setting.size() < long_name ? 1 : 2;
            if (given == setting || !within_edits(capitals, setting, edits)) continue;
            if (variable(name.c_str()).empty()) continue;
            warn(name + " is not a setting, and is ignored: did you mean " + std::string(prefix) +
                 std::string(setting) + "?");
        }
    }
}

int read_count(const char* name, int most) {
    const std::string text = variable(name);
    if (text.empty()) return 0;
    int value = 0;
    const char* end = text.data() + text.size();
    const std::from_chars_result parsed = std::from_chars(text.data(), end, value);
    if (parsed.ec != std::errc() || parsed.ptr != end || value < 1 || value > most) {
        fail(std::string(name) + " is '" + text + "': set it to a whole number from 1 to " +
             std::to_string(most) + ", or unset it.");
    }
    return value;
}

std::int64_t read_size(const char* name) {
    const std::string text = variable(name);
    if (text.empty()) return 0;
    std::int64_t value = 0;
    const char* end = text.data() + text.size();
    const std::from_chars_result parsed = std::from_chars(text.data(), end, value);
    const std::string_view suffixes[] = {"", "K", "M", "G", "T"}, suffix = parsed.ptr;
    const auto power = std::find(std::begin(suffixes), std::end(suffixes), suffix) - suffixes;
    if (parsed.ec != std::errc() || power == std::ptrdiff_t(std::size(suffixes)) || value < 1 ||
        value > INT64_MAX >> (10 * power)) {
        fail(std::string(name) + " is '" + text +
             "': set it to a whole number of bytes, alone or with a capital K, M, G or T, or unset "
             "it.");
    }
    return value << (10 * power);
}

/// Returns the place of the variable's value among the words, or `unset`.
int read_choice(const char* name, std::initializer_list<const char*> words, int unset,
                const char* advice) {
    const std::string text = variable(name);
    const auto found = std::find(words.begin(), words.end(), text);
    if (found != words.end()) return int(found - words.begin());
    if (!text.empty()) fail(std::string(name) + " is '" + text + "': set it to " + advice + ".");
    return unset;
}

bool read_switch(const char* name, bool unset = false) {
    return read_choice(name, {"0", "1"}, unset, "1 or 0, or unset it") == 1;
}

std::optional<double> read_fraction(const char* name) {
    const std::string text = variable(name);
    if (text.empty()) return std::nullopt;
    std::istringstream in(text);
    in.imbue(std::locale::classic());
    double value = 0;
    if (in >> value && in.eof() && value >= 0 && value < 1) return value;
    fail(std::string(name) + " is '" + text +
         "': set it to a number from 0 to below 1, such as 1e-4, or unset it.");
}

/// The files that are written at exit. Each is tried now, so that a long run does not end by losing
/// it, but nothing is changed.
class OutputFiles {
public:
    std::string read(const char* name, const char* alternative = "") {
        std::string text = variable(name);
        if (text.empty()) return text;
        const auto refuse = [&](const std::string& why) {
            fail(std::string(name) + " is '" + text + "', which " + why + ": name another file" +
                 alternative + ".");
        };
        if (text == "-") refuse("only GPUPART_STATS takes");
        namespace fs = std::filesystem;
        std::error_code error;
        const bool is_new = !fs::exists(text, error);
        // A pipe's reader would take an early opening and closing for the end.
        if (is_new ? access(folder_of(text).c_str(), W_OK | X_OK) : access(text.c_str(), W_OK)) {
            refuse(std::string("cannot be written (") + std::strerror(errno) + ")");
        }
        if (fs::is_directory(text, error)) refuse("is a folder");
        const fs::path path = fs::absolute(text, error);
        if (error) return text;
        if (is_new || fs::is_regular_file(path, error)) {
            const auto [other, added] = names_.try_emplace(fs::weakly_canonical(path, error), name);
            if (!added) refuse(other->second + " names too");
        }
        return path.string();
    }

private:
    static std::string folder_of(const std::filesystem::path& path) {
        return path.parent_path() / ".";
    }

    std::map<std::string, std::string> names_;  ///< The variable that names each path.
};

}  // namespace

Settings read_settings() {
    warn_of_misspellings();
    Settings settings;
    settings.devices = read_count("GPUPART_DEVICES", Settings::max_devices);
    settings.check = read_switch("GPUPART_CHECK");
    settings.check_tolerance = read_fraction("GPUPART_CHECK_TOLERANCE");
    // A check is run on a problem that is too small for a split to pay.
    settings.split = SplitMode(read_choice("GPUPART_SPLIT", {"auto", "always", "never"},
                                           settings.check ? 1 : 0, "auto, always or never"));
    settings.slice_multiprocessors = read_count("GPUPART_SLICE_SMS", max_slice);
    settings.memory_limit = read_size("GPUPART_MEMORY_LIMIT");
    settings.overcommit = read_switch("GPUPART_OVERCOMMIT", true);
    settings.peer_access = read_choice("GPUPART_PEER", {"off", "on"}, 1, "on or off") == 1;
    settings.inspect = read_switch("GPUPART_INSPECT", true);
    settings.view = read_switch("GPUPART_VIEW", true);
    settings.reorder = read_switch("GPUPART_REORDER");
    OutputFiles files;
    settings.stats = variable("GPUPART_STATS") == "-"
                         ? "-"
                         : files.read("GPUPART_STATS", ", or - for a table on stderr");
    settings.trace = files.read("GPUPART_TRACE");
    settings.report = files.read("GPUPART_REPORT");
    return settings;
}

}  // namespace gpupart::exec
