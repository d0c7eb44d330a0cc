// --explain prints each kernel's verdict and arrays, as text or as JSON, and writes no file.
//
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: gpupart --explain %s | FileCheck %s
// RUN: gpupart --explain=json %s | %python -m json.tool --compact --sort-keys | FileCheck %s --check-prefix=JSON
// RUN: rmdir %t

// CHECK:      'copy' splits along axis x or y, best along y
// CHECK:      'flagged' stays on one GPU
// CHECK-NEXT: remark: atomic operations on the __managed__ variable 'flag'
// CHECK-NEXT: | __managed__ int flag;
// CHECK-NEXT: | ^
// CHECK-NEXT: note: name it only in the kernels themselves
// CHECK:      {{^}}Access maps

struct Grid {
    int width;
    const double* cells;
};

// CHECK:      explain.cu:[[@LINE+7]]:17: 'copy' is split: reads 'grid.cells'; writes 'out'
// CHECK:      array grid.cells of double
// CHECK-NEXT:   may read: {{.*}} -> {{.*}}cells[
// CHECK-NEXT:     strides in bytes: 8 * {{.*}}width, 8
// CHECK:      array out of float
// CHECK-NEXT:   may write:
// CHECK:        must write:
__global__ void copy(Grid grid, float* out) {
    int i = blockIdx.y * grid.width + blockIdx.x;
    out[i] = grid.cells[i];
}

__managed__ int flag;

// CHECK:      'flagged' runs on one GPU: atomic operations on the __managed__ variable 'flag'
// CHECK-NEXT:   refused at {{.*}}explain.cu:[[@LINE-3]]:17
__global__ void flagged(int* out) { atomicAdd(&::flag, out[blockIdx.x]); }

// JSON:      "element_type":"double","may_read":[{"map":"{{[^"]+}}"
// JSON-SAME: "name":"grid.cells"
// JSON-SAME: "name":"copy","obstacles":[],"reason":null,"shared_view":null,"split":true
// JSON-SAME: "verdict":{"best_axis":"y","cuts":[{"architecture":null,"arrays":[{"index_arrays":[],"mechanism":"proved","name":"grid.cells","overlap":null,
// JSON-SAME: "parts":{"contested":"0","contiguous":true,"halo_after":"0","halo_before":"0","interleaved":false,"reads_edges":false,"reversed":false,"unit":"row","unit_bytes":"8 * grid.width"},
// JSON-SAME: "sharing":"partitioned"
// JSON-SAME: "axis":"y","provisos":["gridDim.x <= grid.width"]
// JSON-SAME: "name":"flagged","obstacles":[{"advice":
// JSON-SAME: "reason":{"advice":"{{[^"]+}}","kind":"managed-variable","location":{"column":17,
// JSON-SAME: "split":false,"verdict":{"best_axis":null,"cuts":[],"loop":null,"loop_obstacle":null,"text":"'flagged' stays on one GPU"}
