// A clone that is made of expanded tokens would be preprocessed a second time.
//
// RUN: gpupart %s -o %t.cu 2>&1 | FileCheck %s

__constant__ float step = 0.5F;
#define step (step * 2)
#define SCALE(name, factor) \
    __global__ void name(float* out) { out[blockIdx.x] *= (factor); }

// CHECK: remark: 'twice' runs on one GPU: gpupart cannot add a clone
SCALE(twice, step)

// CHECK: remark: 'plain' is split
SCALE(plain, 3)

// CHECK: remark: 'written' is split
__global__ void written(float* out) { out[blockIdx.x] *= step; }
