// The toolkit's header libraries.
//
// RUN: %alone
// RUN: %t

#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sort.h>

#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cuda/atomic>
#include <numeric>

#include "Inputs/agree.h"

SCENARIO(thrust_algorithms) {
    constexpr int n = 20000;
    std::vector<int> wanted(n), got(n);
    for (int i = 0; i < n; ++i) wanted[i] = i * 7919 % 10007;
    thrust::device_vector<int> values = wanted;
    EXPECT_EQ(thrust::reduce(values.begin(), values.end()),
              std::reduce(wanted.begin(), wanted.end()));
    thrust::sort(values.begin(), values.end());
    thrust::inclusive_scan(values.begin(), values.end(), values.begin());
    thrust::copy(values.begin(), values.end(), got.begin());
    std::sort(wanted.begin(), wanted.end());
    std::partial_sum(wanted.begin(), wanted.end(), wanted.begin());
    EXPECT(got == wanted);
}

__global__ void collectives(int* total) {
    using Scan = cub::BlockScan<int, 96>;
    using Reduce = cub::BlockReduce<float, 96>;
    __shared__ Scan::TempStorage scan;
    __shared__ Reduce::TempStorage reduce;
    int before = 0;
    Scan(scan).ExclusiveSum(2, before);
    AGREE(before, 2 * int(threadIdx.x));
    float sum = Reduce(reduce).Sum(0.5F);
    if (threadIdx.x == 0) cuda::atomic_ref<int, cuda::thread_scope_device>(*total) += int(sum);
}

SCENARIO(cub_and_libcudacxx) {
    int* total = zeros(1);
    collectives<<<3, 96>>>(total);
    expect_agreement();
    EXPECT(holds_only(total, 1, 144));
}

int main(int argc, char** argv) { return run_scenarios(argc, argv); }
