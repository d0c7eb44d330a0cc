#include "runtime/sim/settings.h"

#include <algorithm>
#include <charconv>
#include <initializer_list>
#include <limits>
#include <map>
#include <optional>
#include <string_view>
#include <utility>

#include "runtime/sim/stop.h"

namespace gpupart::sim {
namespace {

constexpr std::string_view prefix = "GPUPART_SIM_";
constexpr std::uint64_t unlimited = std::numeric_limits<std::int64_t>::max();

std::optional<std::uint64_t> parse_number(const std::string& digits) {
    std::uint64_t value = 0;
    const char* end = digits.data() + digits.size();
    auto [rest, error] = std::from_chars(digits.data(), end, value);
    if (error != std::errc() || rest != end) return std::nullopt;
    return value;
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
        auto node = values_.extract(name);
        return node ? node.mapped() : "";
    }

    template <typename T>
    void number(const std::string& name, std::uint64_t low, std::uint64_t high, T& setting) {
        std::string value = take(name);
        if (value.empty()) return;
        auto parsed = parse_number(value);
        if (!parsed || *parsed < low || *parsed > high)
            reject(name, value,
                   text("a whole number from ", low,
                        high == unlimited ? " upwards" : text(" to ", high)));
        setting = static_cast<T>(*parsed);
    }

    void size(const std::string& name, std::uint64_t& setting) {
        std::string value = take(name);
        if (value.empty()) return;
        std::size_t unit = std::string_view("KMGT").find(value.back());
        unsigned shift = unit == std::string_view::npos ? 0 : 10 * (unit + 1);
        auto parsed = parse_number(value.substr(0, value.size() - (shift != 0 ? 1 : 0)));
        if (!parsed || *parsed == 0 || *parsed > unlimited >> shift)
            reject(name, value, "a number of bytes, such as 65536, 512K, 64M or 2G");
        setting = *parsed << shift;
    }

    template <typename T>
    void choice(const std::string& name, std::initializer_list<std::pair<const char*, T>> choices,
                T& setting) {
        std::string value = take(name), words;
        if (value.empty()) return;
        for (const auto& [word, meaning] : choices) {
            if (value == word) {
                setting = meaning;
                return;
            }
            words += text(words.empty() ? "" : " or ", word);
        }
        reject(name, value, words);
    }

    void reject_the_rest() const {
        for (const auto& [name, value] : values_)
            if (name.compare(0, prefix.size(), prefix) == 0)
                stop(name, " is not a setting of the simulator: unset it, or use ", prefix,
                     "GPUS, PEER, MAX_PEERS, MEMORY, HOME, UNAVAILABLE, FAIL_ALLOCATION, "
                     "SLOWDOWN, UNWRITTEN, HOST_RACES or STATS.");
    }

private:
    [[noreturn]] static void reject(const std::string& name, const std::string& value,
                                    const std::string& wanted) {
        stop(name, " is '", value, "': set it to ", wanted, ".");
    }

    std::map<std::string, std::string> values_;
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
    variables.size("GPUPART_SIM_MEMORY", settings.memory);
    variables.choice(
        "GPUPART_SIM_PEER",
        {{"on", PeerAccess::on}, {"off", PeerAccess::off}, {"broken", PeerAccess::broken}},
        settings.peer);
    variables.choice("GPUPART_SIM_UNWRITTEN", {{"allow", false}, {"stop", true}},
                     settings.stop_on_unwritten);
    variables.choice("GPUPART_SIM_HOST_RACES", {{"allow", false}, {"stop", true}},
                     settings.stop_on_host_race);
    settings.stats_file = variables.take("GPUPART_SIM_STATS");
    variables.reject_the_rest();
    return settings;
}

}  // namespace gpupart::sim
