// Reached only by -include.
__global__ void forced(int* out) { out[blockIdx.x] += 1; }
