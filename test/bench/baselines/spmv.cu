// The sparse product by blocks of rows. A device holds the part of x that its rows' columns span,
// and after each product sends the others what they hold of its own rows.
#include "devices.h"

#define main single_gpu_main
#include "kernels/spmv.cu"
#undef main

/// A block of rows. Its entries are numbered from its first, and its columns from `span.begin`.
struct Part {
    Share span;
    int *row_starts, *columns;
    float *values, *x, *y;
};

Share overlap(Share a, Share b) { return {std::max(a.begin, b.begin), std::min(a.end, b.end)}; }

Part upload_part(Devices& devices, int d, Share rows, const Csr& a, const std::vector<float>& x) {
    const int first = a.row_starts[rows.begin], last = a.row_starts[rows.end];
    std::vector<int> row_starts(a.row_starts.begin() + rows.begin,
                                a.row_starts.begin() + rows.end + 1);
    std::vector<int> columns(a.columns.begin() + first, a.columns.begin() + last);
    // The span holds the rows themselves, since each has its diagonal.
    const auto [lowest, highest] = std::minmax_element(columns.begin(), columns.end());
    const Share span{*lowest, *highest + 1};
    for (int& start : row_starts) start -= first;
    for (int& column : columns) column -= span.begin;

    const Part part{span,
                    devices.allocate_on<int>(d, row_starts.size()),
                    devices.allocate_on<int>(d, columns.size()),
                    devices.allocate_on<float>(d, columns.size()),
                    devices.allocate_on<float>(d, span.size()),
                    devices.allocate_on<float>(d, span.size())};
    devices.upload_to(d, part.row_starts, row_starts.data(), row_starts.size());
    devices.upload_to(d, part.columns, columns.data(), columns.size());
    devices.upload_to(d, part.values, &a.values[first], columns.size());
    devices.upload_to(d, part.x, &x[span.begin], span.size());
    return part;
}

int main(int argc, char** argv) {
    auto arguments = parse_arguments(argc, argv,
                                     {{"ROWS", 5001, 1, max_length / max_row_length},
                                      {"STEPS", 10, 1, max_steps},
                                      {"BAND (0 for none)", 0, 0, max_length}});
    int n = arguments[0], steps = arguments[1], band = arguments[2];
    Random random;
    Csr a = random_matrix(random, n, band);
    std::vector<float> initial = random.floats(n, -1, 1);
    Devices devices;
    const int count = devices.count();
    const std::vector<Share> rows = devices.share(n, block_size);

    std::vector<Part> parts;
    parts.reserve(count);
    for (int d = 0; d < count; d++) parts.push_back(upload_part(devices, d, rows[d], a, initial));
    auto halo = [&](int from, int to) { return overlap(rows[from], parts[to].span); };
    std::vector<std::vector<int>> partners(count);
    int reach = 0;
    for (int d = 0; d < count; d++) {
        for (int other = 0; other < count; other++) {
            if (other == d || std::max(halo(d, other).size(), halo(other, d).size()) <= 0) continue;
            partners[d].push_back(other);
            reach = std::max(reach, other - d);
        }
    }
    devices.connect(reach);

    auto y_at = [&](int d, int row) { return parts[d].y + (row - parts[d].span.begin); };
    std::vector<cudaEvent_t> sent = devices.new_events(), sent_before = devices.new_events();
    devices.run_timed("spmv", steps, [&] {
        for (int d = 0; d < count; d++) {
            devices.select(d);
            cudaStream_t stream = devices.stream(d);
            const Part& part = parts[d];
            for (int other : partners[d]) cudaStreamWaitEvent(stream, sent_before[other]);
            spmv<<<blocks_for(rows[d].size(), block_size), block_size, 0, stream>>>(
                part.row_starts, part.columns, part.values, part.x, y_at(d, rows[d].begin),
                rows[d].size());
            for (int to : partners[d]) {
                if (const Share edge = halo(d, to); edge.size() > 0) {
                    devices.copy(to, y_at(to, edge.begin), d, y_at(d, edge.begin), edge.size(),
                                 stream);
                }
            }
            cudaEventRecord(sent[d], stream);
        }
        for (Part& part : parts) std::swap(part.x, part.y);
        sent.swap(sent_before);
    });

    print_hash("x", devices.gather<float>(rows, 1, [&](int d) {
        return parts[d].x + (rows[d].begin - parts[d].span.begin);
    }));
    devices.release_all();
    std::puts("ok");
}
