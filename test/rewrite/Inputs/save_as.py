"""Writes a kernel and its header as different editors would, each into a folder of that name."""

from collections.abc import Callable
from pathlib import Path

MAIN = """#include "kernel.cuh"
// Größe
int main() {
    int* out = nullptr;
    cudaMalloc(&out, 8 * sizeof(int));
    fill<<<8, 1>>>(out);
    return cudaDeviceSynchronize();
}
"""
HEADER = """#pragma once
#define INDEX \\
    blockIdx.x
__global__ void fill(int* out) {  // Größe
    out[INDEX] = 1;
}
"""
FORMS: dict[str, Callable[[str], bytes]] = {
    "clean": lambda text: text.encode(),
    "windows": lambda text: text.replace("\n", "\r\n").rstrip().encode("utf-8-sig"),
    "latin-1": lambda text: text.encode("latin-1"),
    "mes données #1": lambda text: text.rstrip().encode(),
}

for folder, encode in FORMS.items():
    Path(folder).mkdir()
    Path(folder, "main.cu").write_bytes(encode(MAIN))
    Path(folder, "kernel.cuh").write_bytes(encode(HEADER))
