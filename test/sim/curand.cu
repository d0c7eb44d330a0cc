// cuRAND's header is read where the program includes it, and not before as Clang would have it.
//
// RUN: %alone
// RUN: %t
// RUN: echo '__global__ void k(int* a) { *a = X + Y + MAT + A + B + Result; }' > %t.macros.cu
// RUN: gpupart-nvcc --sim -DX=1 -DY=2 -DMAT=3 -DA=4 -DB=5 -DResult=6 -c %t.macros.cu -o %t.macros.o

#include <curand_kernel.h>

#include "Inputs/agree.h"

__global__ void draw() {
    curandStatePhilox4_32_10_t state;
    curand_init(0, 0, 0, &state);
    AGREE(curand(&state), 0x6627e8d5U);  // Philox's first word for a key and a counter of zero.
}

SCENARIO(device_generator) {
    const dim3 block(2);
    draw<<<1, block>>>();
    expect_agreement();
}

int main(int argc, char** argv) { return run_scenarios(argc, argv); }
