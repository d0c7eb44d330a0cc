#include "runtime/exec/stats.h"

#include <sys/stat.h>

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <iomanip>
#include <sstream>
#include <utility>

#include "runtime/exec/errors.h"

namespace gpupart::exec {
namespace {

/// The length of the UTF-8 sequence of several bytes that `text` begins with, or 0.
std::size_t utf8_length(std::string_view text) {
    const auto byte = [&](std::size_t i) { return static_cast<unsigned char>(text[i]); };
    const std::size_t length = byte(0) >= 0xf0 ? 4 : byte(0) >= 0xe0 ? 3 : 2;
    if (byte(0) < 0xc2 || byte(0) > 0xf4 || text.size() < length) return 0;
    for (std::size_t i = 1; i < length; ++i) {
        if ((byte(i) & 0xc0) != 0x80) return 0;
    }
    return length;
}

/// A JSON string. Reasons hold file names, in which a byte that is not UTF-8 is read as Latin-1.
std::string json_string(std::string_view text) {
    std::string result = "\"";
    while (!text.empty()) {
        const auto byte = static_cast<unsigned char>(text.front());
        const std::size_t length = utf8_length(text);
        if (length == 0 && (byte < 0x20 || byte >= 0x80)) {
            char escape[sizeof "\\u0000"];
            std::snprintf(escape, sizeof escape, "\\u%04x", byte);
            result += escape;
        } else {
            if (byte == '"' || byte == '\\') result += '\\';
            result += text.substr(0, std::max<std::size_t>(length, 1));
        }
        text.remove_prefix(std::max<std::size_t>(length, 1));
    }
    return result + '"';
}

/// A stream that ignores the program's locale, which may group digits.
std::ostringstream plain_stream() {
    std::ostringstream out;
    out.imbue(std::locale::classic());
    return out;
}

/// The program's own output, if that is what the path names. Opening it again would truncate it.
std::FILE* output_named(const std::string& path) {
    struct stat named{}, open{};
    if (stat(path.c_str(), &named) != 0) return nullptr;
    for (std::FILE* file : {stdout, stderr}) {
        if (fstat(fileno(file), &open) == 0 && open.st_dev == named.st_dev &&
            open.st_ino == named.st_ino)
            return file;
    }
    return nullptr;
}

void print_json(std::ostream& out, const KernelStats& kernel) {
    const std::string* reason = kernel.reason();
    out << "{\"name\": " << json_string(kernel.name) << ", \"launches\": " << kernel.launches()
        << ", \"split_launches\": " << kernel.split_launches
        << ", \"reason\": " << (reason ? json_string(*reason) : "null")
        << ", \"fetched_bytes\": " << kernel.fetched_bytes << ", \"home_launches\": {";
    const char* separator = "";
    for (const auto& [why, count] : kernel.home_launches) {
        out << std::exchange(separator, ", ") << json_string(why) << ": " << count;
    }
    out << "}}";
}

}  // namespace

void KernelStats::count_home_launch(std::string_view reason) {
    auto found = home_launches.find(reason);
    if (found == home_launches.end()) found = home_launches.emplace(reason, 0).first;
    ++found->second;
}

std::uint64_t KernelStats::launches() const {
    std::uint64_t total = split_launches;
    for (const auto& entry : home_launches) total += entry.second;
    return total;
}

const std::string* KernelStats::reason() const {
    const auto most = std::max_element(home_launches.begin(), home_launches.end(),
                                       [](auto& a, auto& b) { return a.second < b.second; });
    return most == home_launches.end() ? nullptr : &most->first;
}

KernelStats& Stats::kernel(const void* function, FunctionRef<std::string()> name) {
    KernelStats*& entry = by_function_[function];
    if (!entry) {
        entry = &kernels_.emplace_back();
        entry->name = name();
    }
    return *entry;
}

void Stats::count_memory(int device, std::int64_t bytes) {
    if (device >= int(memory_.size())) memory_.resize(device + 1);
    Memory& memory = memory_[device];
    memory.now += bytes;
    memory.peak = std::max(memory.peak, memory.now);
}

std::int64_t Stats::peak(int device) const {
    return device < int(memory_.size()) ? memory_[device].peak : 0;
}

std::string Stats::json() const {
    std::ostringstream out = plain_stream();
    out << "{\"devices\": " << devices << ", \"peer_bytes\": " << peer_bytes
        << ", \"link_test_bytes\": " << link_test_bytes << ", \"plans\": " << plans
        << ", \"joins\": " << joins << ", \"device_waits\": " << lane_waits
        << ", \"peak_device_bytes\": [";
    for (int device = 0; device < devices; ++device) out << (device ? ", " : "") << peak(device);
    out << "],\n \"kernels\": [";
    const char* separator = "\n  ";
    for (const KernelStats& kernel : kernels_) {
        print_json(out << std::exchange(separator, ",\n  "), kernel);
    }
    out << "]}\n";
    return out.str();
}

std::string Stats::table() const {
    std::ostringstream out = plain_stream();
    out << "gpupart: " << devices << (devices == 1 ? " device, " : " devices, ") << peer_bytes
        << " bytes moved between devices\n  peak bytes on each device:";
    for (int device = 0; device < devices; ++device) out << ' ' << peak(device);
    out << "\n  launches     split  bytes fetched  kernel\n";
    for (const KernelStats& kernel : kernels_) {
        out << std::setw(10) << kernel.launches() << std::setw(10) << kernel.split_launches
            << std::setw(15) << kernel.fetched_bytes << "  " << kernel.name << '\n';
        for (const auto& [reason, count] : kernel.home_launches) {
            out << std::setw(39) << "" << count << " on one device: " << reason << '\n';
        }
    }
    return out.str();
}

void Stats::write(const std::string& path) const {
    if (path == "-") {
        std::fflush(stdout);
        std::fputs(table().c_str(), stderr);
    } else if (std::FILE* const output = output_named(path)) {
        std::fputs(json().c_str(), output);
    } else if (!(std::ofstream(path) << json() << std::flush)) {
        warn("the statistics could not be written to '" + path + "'.");
    }
}

}  // namespace gpupart::exec
