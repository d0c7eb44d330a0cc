cmake_minimum_required(VERSION 3.25)
project(user LANGUAGES CXX CUDA)

find_package(gpupart 0.1 REQUIRED)
add_subdirectory(project)
gpupart_split(stages SIM STRICT)
