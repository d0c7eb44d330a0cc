#include "runtime/watch/statistics.h"

#include <iomanip>

#include "runtime/common/json.h"
#include "runtime/watch/launch_sites.h"
#include "runtime/watch/mechanism.h"
#include "runtime/watch/text.h"

namespace gpupart::watch {
namespace {

using common::Json;
using exec::KernelStats;
using std::setw;

constexpr std::size_t buffers_in_table = 20;
/// Where the last column of both tables begins.
constexpr int name_column = 52;

Json json_of(const KernelStats& kernel, const Causes& causes) {
    Json home_launches = Json::object(), sites = Json::array();
    for (const auto& [why, count] : kernel.home_launches) home_launches[utf8(why)] = count;
    for (const exec::SiteStats& site : launch_sites(kernel)) {
        sites.push_back({{"place", utf8(site.place)},
                         {"launches", site.launches},
                         {"split_launches", site.split_launches},
                         {"moved_bytes", site.moved_bytes}});
    }
    Json mechanisms = Json::object();
    for (const auto& [array, counts] : kernel.mechanisms) {
        for (const auto& [mechanism, count] : counts)
            mechanisms[utf8(std::string(array))][std::string(mechanism)] = count;
    }
    return {{"name", utf8(kernel.name)},
            {"launches", kernel.launches()},
            {"split_launches", kernel.split_launches},
            {"reason", kernel.reason() ? Json(utf8(*kernel.reason())) : Json()},
            {"fetched_bytes", kernel.fetched_bytes},
            {"home_launches", home_launches},
            {"reconciled_bytes", kernel.reconciled_bytes},
            {"reduced_bytes", kernel.reduced_bytes},
            {"moved_bytes", kernel.moved_bytes()},
            {"caused_bytes", causes.caused_by(&kernel)},
            {"full_name", utf8(kernel.full_name)},
            {"mechanisms", mechanisms},
            {"sites", sites}};
}

Json json_of(const BufferStats& buffer) {
    Json parameters = Json::array(), stack = Json::array();
    for (const auto& [kernel, name] : buffer.parameters)
        parameters.push_back({{"kernel", utf8(kernel->name)}, {"name", utf8(name)}});
    for (const std::string& frame : buffer.stack) stack.push_back(utf8(frame));
    return {{"id", buffer.id},
            {"name", utf8(buffer.name)},
            {"allocations", buffer.allocations},
            {"size", buffer.size},
            {"moved_bytes", buffer.moved_bytes},
            {"host_bytes", buffer.host_bytes},
            {"prefetched_bytes", buffer.prefetched_bytes},
            {"parameters", parameters},
            {"stack", stack}};
}

Json json_of(const SteadyState& state) {
    const auto figures = [&](const Share& share) -> Json {
        return {{"launches_per_step", state.per_step(share.launches)},
                {"split_launches_per_step", state.per_step(share.split_launches)},
                {"bytes_per_step", state.bytes_per_step(share)}};
    };
    Json json = figures(state.measured.total), causes = Json::array();
    for (const Share& share : state.measured.shares) {
        Json cause{{"kernel", share.culprit ? Json(utf8(share.culprit->name)) : Json()}};
        cause.update(figures(share));
        causes.push_back(cause);
    }
    json.update({{"steps", state.steps},
                 {"measured_steps", state.measured_steps},
                 {"other_bytes", state.other_bytes},
                 {"causes", causes}});
    return json;
}

void print_steady_state(std::ostream& out, const SteadyState& state) {
    out << "  steady state: " << state.summary() << '\n';
    if (state.measured.total.bytes == 0) return;
    out << "   bytes a step  launches     split                 caused by\n";
    const auto row = [&](const Share& share, const std::string& name) {
        if (share.bytes == 0) return;
        out << setw(15) << state.bytes_per_step(share) << setw(10) << state.rate(share.launches)
            << setw(10) << state.rate(share.split_launches) << setw(name_column - 35) << "" << name
            << '\n';
    };
    const std::vector<Share>& shares = state.measured.shares;
    const std::size_t rows = state.measured.leading();
    for (std::size_t i = 0; i < rows; ++i)
        row(shares[i], shares[i].culprit ? shares[i].culprit->name : "(copies and library calls)");
    row(state.measured.sum_from(rows),
        concat("(", shares.size() - rows, " others, which GPUPART_STATS=FILE lists)"));
}

std::ostream& detail(std::ostream& out) { return out << setw(name_column + 2) << ""; }

void print_kernel_table(std::ostream& out, const Ledger& ledger) {
    out << "    bytes moved  launches     split  bytes fetched  kernel\n";
    for (const KernelStats* kernel : ledger.ranked_kernels()) {
        out << setw(15) << kernel->moved_bytes() << setw(10) << kernel->launches() << setw(10)
            << kernel->split_launches << setw(15) << kernel->fetched_bytes << "  " << kernel->name
            << '\n';
        for (const auto& [reason, count] : kernel->home_launches) {
            out << detail << count << " on one device: " << reason << '\n';
        }
        for (const auto& [array, counts] : kernel->mechanisms) {
            if (counts.size() == 1 && counts.count(proved_footprint) > 0) continue;
            std::vector<std::string> uses;
            for (const auto& [mechanism, count] : counts)
                uses.push_back(concat(mechanism, " in ", counted(count, "launch", "launches")));
            out << detail << "'" << array << "': " << joined(uses) << '\n';
        }
        if (kernel->reconciled_bytes > 0)
            out << detail << kernel->reconciled_bytes << " bytes reconciled\n";
        if (kernel->reduced_bytes > 0) out << detail << kernel->reduced_bytes << " bytes reduced\n";
        if (const auto caused = ledger.causes().caused_by(kernel); caused != kernel->moved_bytes())
            out << detail << caused << " bytes caused\n";
        const std::vector<exec::SiteStats> sites = launch_sites(*kernel);
        for (const exec::SiteStats& site : sites) {
            out << detail << "launched at " << site.place;
            if (sites.size() > 1) out << ": " << summary(site);
            out << '\n';
        }
    }
    const auto row = [&](std::uint64_t bytes, const char* cause) {
        if (bytes > 0) out << setw(15) << bytes << setw(name_column - 15) << "" << cause << '\n';
    };
    row(ledger.bytes_outside_launches(), "(for copies and library calls)");
    row(ledger.stats().link_test_bytes, "(link tests)");
    for (const KernelStats* kernel : ledger.refused_kernels()) {
        out << "  refused for lack of memory: "
            << counted(kernel->refused_launches, "launch", "launches") << " of " << kernel->name
            << '\n';
    }
}

void print_buffer_table(std::ostream& out, const Ledger& ledger) {
    const std::vector<const BufferStats*> buffers = ledger.ranked_buffers();
    if (buffers.empty()) return;
    out << "    bytes moved    to and from host           size  buffer\n";
    for (std::size_t i = 0; i < std::min(buffers.size(), buffers_in_table); ++i) {
        const BufferStats& buffer = *buffers[i];
        out << setw(15) << buffer.moved_bytes << setw(20) << buffer.host_bytes << setw(15)
            << buffer.size << "  " << buffer.name;
        if (buffer.allocations > 1) out << " (" << buffer.allocations << " allocations)";
        out << '\n';
        if (!buffer.parameters.empty()) out << detail << "in " << joined(buffer.uses()) << '\n';
    }
    if (buffers.size() <= buffers_in_table) return;
    out << setw(name_column) << ""
        << "and " << buffers.size() - buffers_in_table << " more, which GPUPART_STATS=FILE lists\n";
}

}  // namespace

void print_json(std::ostream& out, const Ledger& ledger) {
    const exec::Stats& stats = ledger.stats();
    Json json{{"devices", stats.devices},
              {"opened_devices", stats.opened_devices},
              {"peer_bytes", stats.peer_bytes},
              {"link_test_bytes", stats.link_test_bytes},
              {"prefetched_bytes", ledger.prefetched_bytes()},
              {"remote_bytes", ledger.remote_bytes()},
              {"plans", stats.plans},
              {"mirror_reads", stats.mirror_reads},
              {"inspections", stats.inspections},
              {"inspection_seconds", stats.inspection_seconds},
              {"view_launches", stats.view_launches},
              {"remapped_bytes", stats.remapped_bytes},
              {"joins", stats.joins},
              {"device_waits", stats.lane_waits}};
    const std::optional<SteadyState> steady = ledger.causes().steady_state();
    json["steady_state"] = steady ? json_of(*steady) : Json();
    for (const char* list : {"peak_device_bytes", "kernels", "refused", "buffers", "traffic"})
        json[list] = Json::array();
    for (int device = 0; device < stats.devices; ++device)
        json["peak_device_bytes"].push_back(stats.peak(device));
    for (const KernelStats& kernel : stats.kernels()) {
        if (kernel.launches() > 0) json["kernels"].push_back(json_of(kernel, ledger.causes()));
    }
    for (const KernelStats* kernel : ledger.refused_kernels()) {
        json["refused"].push_back(
            {{"name", utf8(kernel->name)}, {"launches", kernel->refused_launches}});
    }
    for (const BufferStats* buffer : ledger.ranked_buffers())
        json["buffers"].push_back(json_of(*buffer));
    for (const auto& [link, bytes] : ledger.traffic())
        json["traffic"].push_back({{"from", link.first}, {"to", link.second}, {"bytes", bytes}});
    out << common::json_text(json, 2) << '\n';
}

void print_table(std::ostream& out, const Ledger& ledger) {
    const exec::Stats& stats = ledger.stats();
    out << "gpupart: " << counted(stats.devices, "device", "devices") << ", " << stats.peer_bytes
        << " bytes moved between devices\n  peak bytes on each device:";
    for (int device = 0; device < stats.devices; ++device) out << ' ' << stats.peak(device);
    out << '\n';
    if (stats.opened_devices > 1 && stats.opened_devices < stats.devices) {
        out << "  split over " << stats.opened_devices
            << " of them, since more would not have paid\n";
    }
    if (ledger.prefetched_bytes() > 0) {
        out << "  " << ledger.prefetched_bytes()
            << " more bytes of managed memory prefetched from one GPU to another\n";
    }
    if (stats.inspections > 0)
        out << "  " << counted(stats.inspections, "inspection", "inspections") << '\n';
    if (stats.view_launches > 0) {
        out << "  " << counted(stats.view_launches, "launch", "launches")
            << " used the shared view, whose loose accesses to other GPUs are not counted\n";
    }
    if (ledger.remote_bytes() > 0)
        out << "  " << ledger.remote_bytes() << " more bytes accessed in another GPU's pages\n";
    const std::optional<SteadyState> steady = ledger.causes().steady_state();
    if (const std::string warning = ledger.causes().warning(steady); !warning.empty())
        out << "  " << warning << '\n';
    if (steady) print_steady_state(out, *steady);
    print_kernel_table(out, ledger);
    print_buffer_table(out, ledger);
}

}  // namespace gpupart::watch
