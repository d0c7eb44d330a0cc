#include <cuda_runtime_api.h>
#include <stdio.h>

#include "stages.h"

int main() {
    const int n = 1000;
    int host[n], *data = nullptr;
    cudaMalloc(reinterpret_cast<void**>(&data), 2 * sizeof host);
    fill(data, n);
    reverse(data, data + n, n);
    if (cudaMemcpy(host, data + n, sizeof host, cudaMemcpyDeviceToHost) != cudaSuccess) return 1;
    for (int i = 0; i < n; i++) {
        if (host[i] != 6 * (n - 1 - i)) return 2;
    }
    puts("ok");
}
