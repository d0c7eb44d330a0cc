#include "runtime/sim/settings.h"

#include <algorithm>
#include <charconv>
#include <initializer_list>
#include <limits>
#include <map>
#include <optional>
#include <sstream>
#include <string_view>
#include <utility>

#include "runtime/sim/stop.h"

namespace gpupart::sim {
namespace {

constexpr std::string_view prefix = "GPUPART_SIM_";
constexpr std::uint64_t unlimited = std::numeric_limits<std::int64_t>::max();

std::optional<std::uint64_t> parse_number(const std::string& digits, std::uint64_t low = 0,
                                          std::uint64_t high = UINT64_MAX) {
    std::uint64_t value = 0;
    const char* end = digits.data() + digits.size();
    auto [rest, error] = std::from_chars(digits.data(), end, value);
    if (error != std::errc() || rest != end || value < low || value > high) return std::nullopt;
    return value;
}

std::optional<std::uint64_t> parse_size(const std::string& value) {
    if (value.empty()) return std::nullopt;
    std::size_t unit = std::string_view("KMGT").find(value.back());
    unsigned shift = unit == std::string_view::npos ? 0 : 10 * (unit + 1);
    auto parsed =
        parse_number(value.substr(0, value.size() - (shift != 0 ? 1 : 0)), 1, unlimited >> shift);
    return parsed ? std::optional(*parsed << shift) : std::nullopt;
}

std::optional<std::uint64_t> parse_page(const std::string& value) {
    const std::uint64_t size = parse_size(value).value_or(0);
    const bool valid = size >= (4U << 10) && size <= (2U << 20) && (size & (size - 1)) == 0;
    return valid ? std::optional(size) : std::nullopt;
}

std::optional<std::uint64_t> parse_percentage(const std::string& value) {
    return parse_number(value, 1, 99);
}

std::optional<Interval> parse_interval(const std::string& value) {
    std::size_t dash = value.find('-');
    auto first = parse_number(value.substr(0, dash));
    auto last = dash == std::string::npos ? first : parse_number(value.substr(dash + 1));
    if (!first || !last || *first < 1 || *last < *first) return std::nullopt;
    return Interval{*first, *last};
}

/// Gives the bits of a Route. If no word names a bit of one of its lines, all bits of that line are
/// set.
std::optional<unsigned> parse_routes(const std::string& value) {
    const std::map<std::string, unsigned> bits{{"copies", Route::copies}, {"loads", Route::loads},
                                               {"stores", Route::stores}, {"plain", Route::plain},
                                               {"pages", Route::pages},   {"up", Route::up},
                                               {"down", Route::down}};
    unsigned routes = 0;
    std::istringstream words(value);
    for (std::string word; std::getline(words, word, ',');) {
        if (bits.count(word) == 0) return std::nullopt;
        routes |= bits.at(word);
    }
    for (unsigned line : {Route::copies | Route::loads | Route::stores, Route::plain | Route::pages,
                          Route::up | Route::down})
        if ((routes & line) == 0) routes |= line;
    return routes;
}

/// The variables that are set. Each is taken once, so what is left is misspelt.
class Variables {
public:
    explicit Variables(const char* const* environment) {
        for (; *environment != nullptr; ++environment) {
            std::string_view entry = *environment;
            std::size_t equals = entry.find('=');
            if (equals != std::string_view::npos && equals + 1 < entry.size())
                values_.emplace(entry.substr(0, equals), entry.substr(equals + 1));
        }
    }

    std::string take(const std::string& name) {
        if (name.compare(0, prefix.size(), prefix) == 0)
            known_ += known_.empty() ? name : ", " + name.substr(prefix.size());
        auto node = values_.extract(name);
        return node ? node.mapped() : "";
    }

    /// Leaves the setting alone if the variable is unset. `wanted` describes what `parse` takes.
    template <typename Parse, typename T>
    void read(const std::string& name, Parse parse, const std::string& wanted, T& setting) {
        std::string value = take(name);
        if (value.empty()) return;
        auto parsed = parse(value);
        if (!parsed) stop(name, " is '", value, "': set it to ", wanted, ".");
        setting = static_cast<T>(*parsed);
    }

    template <typename T>
    void number(const std::string& name, std::uint64_t low, std::uint64_t high, T& setting) {
        auto parse = [&](const std::string& value) { return parse_number(value, low, high); };
        std::string bound = high == unlimited ? " upwards" : concat(" to ", high);
        read(name, parse, concat("a whole number from ", low, bound), setting);
    }

    /// Reads GPU:VALUE. `parse` and `wanted` are those of the value.
    template <typename Parse>
    void oddity(const std::string& name, int gpus, Parse parse, const char* wanted,
                Oddity& setting) {
        auto parse_both = [&](const std::string& value) {
            std::size_t colon = value.find(':');
            auto gpu = parse_number(value.substr(0, colon), 0, gpus - 1);
            auto parsed =
                colon == std::string::npos ? std::nullopt : parse(value.substr(colon + 1));
            return gpu && parsed ? std::optional(Oddity{int(*gpu), *parsed}) : std::nullopt;
        };
        read(name, parse_both, concat("a GPU from 0 to ", gpus - 1, ", a colon and ", wanted),
             setting);
    }

    template <typename T>
    void choice(const std::string& name, std::initializer_list<std::pair<const char*, T>> choices,
                T& setting) {
        auto parse = [&](const std::string& value) -> std::optional<T> {
            for (const auto& [word, meaning] : choices)
                if (value == word) return meaning;
            return std::nullopt;
        };
        std::string words;
        for (const auto& [word, meaning] : choices)
            words += concat(words.empty() ? "" : " or ", word);
        read(name, parse, words, setting);
    }

    void reject_the_rest() const {
        for (const auto& [name, value] : values_)
            if (name.compare(0, prefix.size(), prefix) == 0)
                stop(name, " is not a setting of the simulator: unset it, or use one of ", known_,
                     ".");
    }

private:
    std::map<std::string, std::string> values_;
    std::string known_;  ///< The names that have been asked for.
};

}  // namespace

Settings read_settings(const char* const* environment) {
    Variables variables(environment);
    Settings settings;
    // GPUPART_DEVICES belongs to the runtime, which reports a bad value itself.
    if (auto devices = parse_number(variables.take("GPUPART_DEVICES")); devices && *devices > 0)
        settings.gpus = static_cast<int>(std::min<std::uint64_t>(*devices, max_gpus));
    variables.number("GPUPART_SIM_GPUS", 1, max_gpus, settings.gpus);
    variables.number("GPUPART_SIM_HOME", 0, settings.gpus - 1, settings.home);
    variables.number("GPUPART_SIM_UNAVAILABLE", 0, settings.gpus - 1, settings.unavailable);
    variables.number("GPUPART_SIM_MAX_PEERS", 0, max_gpus, settings.max_peers);
    variables.number("GPUPART_SIM_FAIL_ALLOCATION", 1, unlimited, settings.failing_allocation);
    variables.number("GPUPART_SIM_SLOWDOWN", 1, 1000000, settings.slowdown);
    variables.number("GPUPART_SIM_SEED", 0, unlimited, settings.seed);
    const char* size = "a number of bytes, such as 65536, 512K, 64M or 2G";
    variables.read("GPUPART_SIM_MEMORY", parse_size, size, settings.memory);
    variables.read("GPUPART_SIM_HOST_PAGES", parse_size, size, settings.host_pages);
    variables.read("GPUPART_SIM_PAGE", parse_page, "a power of two from 4K to 2M", settings.page);
    variables.choice(
        "GPUPART_SIM_PEER",
        {{"on", PeerAccess::on}, {"off", PeerAccess::off}, {"broken", PeerAccess::broken}},
        settings.peer);
    variables.read("GPUPART_SIM_BREAK", parse_routes,
                   "some of copies, loads, stores, plain, pages, up and down, with commas",
                   settings.broken_routes);
    if (settings.peer == PeerAccess::broken && settings.broken_routes == 0)
        settings.broken_routes = ~0U;
    variables.choice("GPUPART_SIM_LINK", {{"pcie", false}, {"nvlink", true}}, settings.nvlink);
    variables.choice("GPUPART_SIM_SHARING", {{"full", true}, {"limited", false}},
                     settings.full_sharing);
    variables.number("GPUPART_SIM_NO_PAGING", 0, settings.gpus - 1, settings.without_paging);
    variables.number("GPUPART_SIM_DRIVER", 1000, 99999, settings.driver_version);
    variables.oddity("GPUPART_SIM_TAKEN", settings.gpus, parse_size, "a size, as in 1:15G",
                     settings.taken);
    const char* percentage = "a percentage from 1 to 99, as in 1:50";
    variables.oddity("GPUPART_SIM_BUSY", settings.gpus, parse_percentage, percentage,
                     settings.busy);
    variables.oddity("GPUPART_SIM_CLOCK", settings.gpus, parse_percentage, percentage,
                     settings.clock);
    variables.read("GPUPART_SIM_CODE_SIZE", parse_size, size, settings.code_size);
    variables.number("GPUPART_SIM_LOCAL_SIZE", 0, 512 << 10, settings.local_size);
    const char* range = "a whole number from 1 upwards, or a range such as 2-5";
    variables.read("GPUPART_SIM_FAIL_GRANT", parse_interval, range, settings.failing_grants);
    variables.read("GPUPART_SIM_FAIL_LAUNCH", parse_interval, range, settings.failing_launches);
    settings.failing_kernel = variables.take("GPUPART_SIM_FAIL_KERNEL");
    variables.choice("GPUPART_SIM_BAD_STREAMS", {{"stop", true}, {"error", false}},
                     settings.stop_on_bad_stream);
    variables.choice("GPUPART_SIM_CALLBACKS", {{"inside", false}, {"beside", true}},
                     settings.callbacks_beside);
    variables.choice("GPUPART_SIM_ADDRESSES", {{"fresh", false}, {"reused", true}},
                     settings.reuses_addresses);
    variables.choice("GPUPART_SIM_UNWRITTEN", {{"allow", false}, {"stop", true}},
                     settings.stop_on_unwritten);
    variables.choice("GPUPART_SIM_HOST_RACES", {{"allow", false}, {"stop", true}},
                     settings.stop_on_host_race);
    settings.stats_file = variables.take("GPUPART_SIM_STATS");
    variables.reject_the_rest();
    return settings;
}

}  // namespace gpupart::sim
