"""The lit suite: every .cu and .test file outside an Inputs folder is a test."""

import glob
import os
import shutil
import subprocess
import sys

import lit.formats


def has_gpu():
    smi = shutil.which("nvidia-smi")
    return smi is not None and b"GPU 0" in subprocess.run([smi, "-L"], capture_output=True).stdout


config.name = "gpupart"
config.test_format = lit.formats.ShTest(execute_external=True)
config.suffixes = [".cu", ".test"]
config.excludes = ["Inputs", "unit"]
config.test_source_root = os.path.join(config.source_dir, "test")
config.test_exec_root = os.path.join(config.build_dir, "test")

config.environment["PATH"] = os.pathsep.join(
    [
        os.path.join(config.build_dir, "bin"),
        os.path.join(config.build_dir, "libexec", "gpupart"),
        os.path.dirname(config.filecheck),
        config.llvm_bin_dir,
        os.path.dirname(config.nvcc),
        config.environment["PATH"],
    ]
)
config.environment["PYTHONPATH"] = config.test_source_root
config.environment["PYTHONDONTWRITEBYTECODE"] = "1"
# Tests that count bytes or pages assume this machine. One that wants the default sets its own.
config.environment["GPUPART_SIM_PAGE"] = "2M"
config.environment["GPUPART_SIM_LINK"] = "pcie"
config.substitutions += [
    ("%check-runs", f"{sys.executable} -m support.runs"),
    ("%kernels", os.path.join(config.source_dir, "kernels")),
    ("%root", config.source_dir),
    ("%build", config.build_dir),
    ("%cmake", config.cmake),
    ("%cuda-major", str(config.cuda_release[0])),
    ("%python", sys.executable),
]
if has_gpu():
    config.available_features.add("gpu")
if os.path.exists(os.path.join(config.cuda_root, "include", "cublas_v2.h")):
    config.available_features.add("cublas")
for release in [(12, 5), (12, 8), (13, 0)]:
    if config.cuda_release >= release:
        config.available_features.add("cuda-{}.{}".format(*release))
if glob.glob(os.path.join(config.source_dir, ".deps", "cuda-*", "bin", "nvcc")):
    config.available_features.add("other-toolkits")
