#!/usr/bin/env bash
# Unpacks gpupart's archive, and builds and runs a project with it. Runs in a folder that holds both.
# The arguments are gpupart's source and build trees, which are hidden if the system allows that.
set -euo pipefail

if [[ $1 == --hide ]]; then
    shift
    for tree; do [[ ! -d $tree ]] || mount -t tmpfs none "$tree"; done
elif unshare --map-root-user --mount mount -t tmpfs none "$1" 2>/dev/null; then
    exec unshare --map-root-user --mount bash "$0" --hide "$@"
fi

tar xf gpupart-*.tar.gz
mv gpupart-*/ "moved here"
prefix="$PWD/moved here"
export GPUPART_SPLIT=always GPUPART_STATS=-

cmake -S package -B build -DCMAKE_PREFIX_PATH="$prefix" -DCMAKE_CUDA_ARCHITECTURES=80
cmake --build build
echo "by find_package"
build/project/program

flags=$(PKG_CONFIG_PATH="$prefix/lib/pkgconfig" pkg-config --libs gpupart)
xargs c++ build/project/CMakeFiles/program.dir/main.cpp.o build/project/libstages.a \
    -o program <<<"$flags"
echo "by pkg-config"
./program
