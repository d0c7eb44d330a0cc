#include "runtime/watch/report.h"

#include <algorithm>
#include <cerrno>

#include "runtime/exec/planning/bound_launch.h"
#include "runtime/plan/near_data.h"
#include "runtime/watch/launch_sites.h"
#include "runtime/watch/mechanism.h"
#include "runtime/watch/pictures.h"
#include "runtime/watch/report_style.h"
#include "runtime/watch/text.h"

namespace gpupart::watch {
namespace {

using exec::KernelStats;

constexpr std::size_t listed_buffers = 20;
constexpr int devices_in_legend = 8;
constexpr const char *dot = " &middot; ", *times = " &times; ";

std::string code(std::string_view text) { return concat("<code>", html_text(text), "</code>"); }

/// "64 x 32", without the ones at its end.
std::string dimensions(Offset x, Offset y, Offset z) {
    return concat(x, y > 1 || z > 1 ? concat(times, y) : "", z > 1 ? concat(times, z) : "");
}

std::string dimensions(Dim3 size) { return dimensions(size.x, size.y, size.z); }

void print_row(std::ostream& out, const char* cell, std::initializer_list<std::string> values) {
    out << "<tr>";
    for (const std::string& value : values)
        out << '<' << cell << '>' << value << "</" << cell << '>';
    out << "</tr>\n";
}

void print_totals(std::ostream& out, const exec::Stats& stats) {
    std::uint64_t launches = 0, split = 0;
    for (const KernelStats& kernel : stats.kernels()) {
        launches += kernel.launches();
        split += kernel.split_launches;
    }
    std::int64_t peak = 0;
    for (int device = 0; device < stats.devices; ++device)
        peak = std::max(peak, stats.peak(device));
    const auto total = [&](const char* name, const std::string& value) {
        out << "<div><dt>" << name << "</dt><dd>" << value << "</dd></div>\n";
    };
    out << "<dl>\n";
    total("Devices", concat(stats.devices));
    total("Launches split", concat(split, " of ", launches));
    total("Moved between devices", size_text(stats.peer_bytes));
    total("Most memory on a device", size_text(peak));
    out << "</dl>\n";
    const auto could_split = [](const KernelStats& each) { return each.info && each.info->clone; };
    if (split == 0 && std::any_of(stats.kernels().begin(), stats.kernels().end(), could_split)) {
        out << "<p class=\"remark\">To see the split of a small problem, or on one GPU, set "
            << code("GPUPART_SPLIT=always GPUPART_DEVICES=4") << ".</p>\n";
    }
}

void print_steady_state(std::ostream& out, const Causes& causes) {
    const std::optional<SteadyState> state = causes.steady_state();
    if (const std::string warning = causes.warning(state); !warning.empty())
        out << "<p class=\"remark\">" << html_text(warning) << ".</p>\n";
    if (!state) return;
    out << "<section><h2>Steady state</h2>\n<p class=\"facts\">" << state->summary()
        << ".</p>\n<div class=\"scroll\"><table>\n";
    print_row(out, "th", {"In each step", "Launches", "Split", "Caused"});
    const auto row = [&](const Share& share, const std::string& name) {
        print_row(out, "td",
                  {name, state->rate(share.launches), state->rate(share.split_launches),
                   size_text(state->bytes_per_step(share))});
    };
    const std::vector<Share>& shares = state->measured.shares;
    const std::size_t rows = state->measured.leading();
    for (std::size_t i = 0; i < rows; ++i)
        row(shares[i],
            shares[i].culprit ? code(shares[i].culprit->name) : "Copies and library calls");
    if (rows < shares.size())
        row(state->measured.sum_from(rows),
            concat(shares.size() - rows, rows > 0 ? " others" : " kernels"));
    out << "</table></div></section>\n";
}

void print_kernel_table(std::ostream& out, const Ledger& ledger) {
    out << "<section><h2>Kernels</h2><div class=\"scroll\"><table>\n";
    print_row(out, "th", {"Name", "Launches", "Split", "Moved", "Caused"});
    std::size_t rank = 0;
    for (const KernelStats* kernel : ledger.ranked_kernels()) {
        print_row(out, "td",
                  {concat("<a href=\"#kernel", ++rank, "\">", code(kernel->name), "</a>"),
                   concat(kernel->launches()), concat(kernel->split_launches),
                   size_text(kernel->moved_bytes()), size_text(ledger.causes().caused_by(kernel))});
    }
    for (const KernelStats* kernel : ledger.refused_kernels()) {
        print_row(out, "td",
                  {code(kernel->name) + "<small>refused for lack of memory</small>",
                   concat(kernel->refused_launches), "", "", ""});
    }
    if (const std::uint64_t bytes = ledger.bytes_outside_launches()) {
        print_row(out, "td",
                  {"For copies and library calls", "", "", size_text(bytes),
                   size_text(ledger.causes().caused_by(nullptr))});
    }
    out << "</table></div></section>\n";
}

void print_buffer_table(std::ostream& out, const Ledger& ledger) {
    out << "<section><h2>Buffers</h2><div class=\"scroll\"><table>\n";
    print_row(out, "th", {"Allocated at", "Size", "Moved"});
    const std::vector<const BufferStats*> buffers = ledger.ranked_buffers();
    for (std::size_t i = 0; i < std::min(buffers.size(), listed_buffers); ++i) {
        const BufferStats& buffer = *buffers[i];
        print_row(out, "td",
                  {code(buffer.name) + "<small>" + html_text(joined(buffer.uses())) + "</small>",
                   (buffer.allocations > 1 ? concat(buffer.allocations, times) : "") +
                       size_text(buffer.size),
                   size_text(buffer.moved_bytes)});
    }
    if (buffers.size() > listed_buffers) {
        print_row(out, "td", {concat("and ", buffers.size() - listed_buffers, " more"), "", ""});
    }
    out << "</table></div></section>\n";
}

void print_traffic(std::ostream& out, const Ledger& ledger) {
    out << "<section><h2>Traffic</h2>\n";
    if (ledger.traffic().empty()) {
        out << "<p class=\"facts\">Nothing moved between devices.</p>\n";
    } else {
        draw_traffic(out, ledger.traffic(), ledger.stats().devices);
    }
    out << "</section>\n";
}

void print_legend(std::ostream& out, int devices) {
    const auto entry = [&](const std::string& ground, const char* mark, const std::string& words) {
        out << R"(<li><svg width="22" height="15">)";
        for (const std::string& style : {ground, std::string(mark)}) {
            out << "<path class=\"" << style << R"(" d="M.5 .5h21v14h-21z"/>)";
        }
        out << "</svg>" << words << "</li>\n";
    };
    out << "<ul class=\"legend\">\n";
    for (int device = 0; device < std::min(devices, devices_in_legend); ++device) {
        const int next = device + devices_in_legend;
        entry(colour_class(device), "edge",
              concat(device == 0 ? "device " : "", device, next < devices ? concat(", ", next) : "",
                     next + devices_in_legend < devices ? ", &hellip;" : ""));
    }
    entry("everywhere", "edge", "several");
    out << "</ul><ul class=\"legend marks\">\n";
    entry("everywhere", "halo", "halo: several read it");
    entry("everywhere", "replicated", "replicated: all read it");
    entry("everywhere", "reconciled", "reconciled: several may write it");
    entry("everywhere", "reduced", "reduced: atomics are combined");
    entry(colour_class(0), "pale", "pale: touched with gaps");
    entry("unused", "edge", "not touched");
    out << "</ul>\n";
}

std::string finding(const std::string& heading, std::string_view message) {
    return "<b>" + heading + ":</b> " + html_text(message) + ".";
}

/// Remarks with the same advice share a paragraph.
void print_remarks(std::ostream& out, const KernelStats& kernel) {
    constexpr const char* headings[] = {"Runs on one GPU", "Each device is given the whole grid",
                                        "Footprint widened"};
    std::map<std::string, std::vector<std::string>> by_advice;
    const char* told = nullptr;
    for (const Remark& remark : kernel.info ? kernel.info->remarks : std::vector<Remark>()) {
        by_advice[remark.advice].push_back(
            finding(concat(headings[int(remark.kind)],
                           remark.kind == RemarkKind::one_gpu ? " because of " : " at ",
                           code(remark.place)),
                    remark.message));
        if (remark.kind == RemarkKind::one_gpu) told = kernel.info->reason;
    }
    for (const auto& [reason, count] : kernel.home_launches) {
        if (told && reason == told) continue;
        by_advice[""].push_back(
            finding(counted(count, "launch", "launches") + " on one device", reason));
    }
    for (auto& [advice, lines] : by_advice) {
        if (!advice.empty()) lines.push_back(finding("What helps", advice));
        out << "<p class=\"remark\">" << joined(lines, "<br>\n") << "</p>\n";
    }
}

void print_figure(std::ostream& out, const Array& array, ElementType element,
                  const BufferStats& buffer, const ArrayView& view, const char* mechanism) {
    const Shape& shape = view.shape;
    const char* const use = !view.written ? "read" : view.read ? "read and written" : "written";
    out << "<figure><b>" << code(array.name) << "</b> <span class=\"facts\">" << use << dot
        << dimensions(shape.columns(), shape.rows, shape.planes) << ' ' << html_text(element.name)
        << "</span>\n";
    draw_array(out, view);
    std::vector<std::string> amounts{mechanism};
    for (const auto& [bytes, name] : {std::pair{view.halo.size(), " halo"},
                                      {view.replicated.size(), " replicated"},
                                      {view.reconciled.size(), " reconciled"},
                                      {view.reduced.size(), " reduced"},
                                      {view.fetched_bytes, " fetched"}}) {
        if (bytes > 0) amounts.push_back(size_text(bytes) + name);
    }
    out << "<figcaption><small>" << joined(amounts, dot) << "</small><small>"
        << html_text(buffer.name) << "</small></figcaption></figure>\n";
}

/// "cut along y into 4", or "on one device".
std::string cut_of(const std::vector<Partition>& partitions) {
    const int busy = plan::busy_devices(partitions);
    if (busy == 1) return "on one device";
    std::vector<std::string> axes;
    for (const auto& [axis, name] : {std::pair{&Dim3::x, "x"}, {&Dim3::y, "y"}, {&Dim3::z, "z"}}) {
        const auto offset = [axis = axis](const Partition& part) { return part.begin.*axis > 0; };
        if (std::any_of(partitions.begin(), partitions.end(), offset)) axes.emplace_back(name);
    }
    return concat("cut along ", joined(axes, " and "), " into ", busy);
}

}  // namespace

void Report::launch_begins(const exec::WatchedLaunch& launch) {
    if (!launch.bound) return;
    const exec::BoundLaunch& bound = *launch.bound;
    const Dim3 grid = bound.grid();
    const std::pair rank{!launch.reason, plan::count_of(grid)};
    Sample& sample = samples_[ledger_.stats().launching];
    if (rank < sample.rank) return;
    sample.equals = rank == sample.rank ? sample.equals + 1 : 1;
    // A sample is taken only when the count has doubled.
    if ((sample.equals & (sample.equals - 1)) != 0) return;

    sample = {
        rank, sample.equals, ledger_.stats().launch_number,
        grid, bound.block(), {*launch.plan, {bound.bindings().begin(), bound.bindings().end()}, {}},
        {}};
    for (const exec::Allocation* allocation : bound.allocations()) {
        sample.launch.allocations.push_back({allocation->size(), allocation->state()});
        sample.buffers.push_back(&ledger_.buffer_of(*allocation));
    }
}

void Report::print_sample(std::ostream& out, const exec::KernelInfo& kernel, const Sample& sample) {
    out << "<p class=\"facts\">Launch " << sample.number << ": " << dimensions(sample.grid)
        << (sample.rank.second == 1 ? " block of " : " blocks of ") << dimensions(sample.block)
        << (plan::count_of(sample.block) == 1 ? " thread, " : " threads, ")
        << cut_of(sample.launch.plan.partitions) << ".</p>\n<div class=\"arrays\">\n";
    for (unsigned i = 0; i < kernel.arrays.size(); ++i) {
        if (const auto view = view_of(sample.launch, i, Offset(kernel.elements[i].size))) {
            print_figure(
                out, kernel.arrays[i], kernel.elements[i],
                *sample.buffers[sample.launch.bindings[i].allocation], *view,
                mechanism_of(kernel, sample.launch.plan, i, sample.launch.bindings[i].allocation));
        }
    }
    out << "</div>\n";
}

void Report::print_kernel(std::ostream& out, const KernelStats& kernel, std::size_t rank) const {
    const char* const badge = kernel.split_launches == 0     ? "badge home\">one GPU"
                              : kernel.home_launches.empty() ? "badge\">split"
                                                             : "badge home\">partly split";
    std::vector<std::string> facts{counted(kernel.launches(), "launch", "launches")};
    if (kernel.info && *kernel.info->place) facts.insert(facts.begin(), code(kernel.info->place));
    for (const auto& [bytes, name] : {std::pair{kernel.fetched_bytes, " fetched"},
                                      {kernel.reconciled_bytes, " reconciled"},
                                      {kernel.reduced_bytes, " reduced"}}) {
        if (bytes > 0) facts.push_back(size_text(bytes) + name);
    }
    out << "<section id=\"kernel" << rank << "\"><h2>" << code(kernel.name) << "<span class=\""
        << badge << "</span></h2>\n<p class=\"facts\">" << joined(facts, dot) << "</p>\n";
    for (const exec::SiteStats& site : launch_sites(kernel)) {
        out << "<p class=\"facts\">Launched at " << code(site.place) << ": " << summary(site)
            << ".</p>\n";
    }
    print_remarks(out, kernel);
    if (const auto sample = samples_.find(&kernel); sample != samples_.end()) {
        print_sample(out, *kernel.info, sample->second);
    } else {
        out << "<p class=\"facts\">No footprint was computed, so no array is drawn.</p>\n";
    }
    out << "</section>\n";
}

void Report::print(std::ostream& out) const {
    const std::string program = html_text(program_invocation_short_name);
    out << "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
        << "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
        << "<link rel=\"icon\" href=\"data:,\">\n<title>" << program
        << ": gpupart report</title>\n<style>" << report_style << "</style></head>\n<body>"
        << report_patterns << "<main>\n<h1>" << program << " <span>gpupart report</span></h1>\n";
    print_totals(out, ledger_.stats());
    print_steady_state(out, ledger_.causes());
    out << "<div class=\"pair\">\n";
    print_kernel_table(out, ledger_);
    print_traffic(out, ledger_);
    out << "</div>\n";
    print_legend(out, ledger_.stats().devices);
    out << "<div class=\"cards\">\n";
    std::size_t rank = 0;
    for (const KernelStats* kernel : ledger_.ranked_kernels()) print_kernel(out, *kernel, ++rank);
    out << "</div>\n";
    print_buffer_table(out, ledger_);
    out << "</main></body></html>\n";
}

}  // namespace gpupart::watch
