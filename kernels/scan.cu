// Inclusive and exclusive prefix sums. The kernels are in scan.h, since other programs need them.
#include <numeric>

#include "common.h"
#include "scan.h"

void scan_and_check(const char* name, Scan kind, const unsigned* d_in,
                    const std::vector<unsigned>& expected, int repeats) {
    int n = int(expected.size());
    unsigned* d_out = allocate<unsigned>(n);
    unsigned* scratch = allocate<unsigned>(scan_scratch_size(n));
    run_timed(name, repeats, [&] { scan(d_in, d_out, n, kind, scratch); });
    std::vector<unsigned> result = download(d_out, n);
    expect_all(name, result, expected);
    print_hash(name, result);
    release(d_out, scratch);
}

int main(int argc, char** argv) {
    auto [n, repeats] = parse_arguments(
        argc, argv, {{"LENGTH", 10001, 1, max_length}, {"REPEATS", 1, 1, max_steps}});
    Random random;
    std::vector<unsigned> in(n), expected(n);
    for (unsigned& value : in) value = random.below(1000);
    unsigned* d_in = upload(in);

    std::inclusive_scan(in.begin(), in.end(), expected.begin());
    scan_and_check("inclusive", Scan::inclusive, d_in, expected, repeats);
    std::exclusive_scan(in.begin(), in.end(), expected.begin(), 0u);
    scan_and_check("exclusive", Scan::exclusive, d_in, expected, repeats);

    release(d_in);
    std::puts("ok");
}
