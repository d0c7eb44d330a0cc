cmake_minimum_required(VERSION 3.25)
project(user LANGUAGES CXX CUDA)

include(FetchContent)
FetchContent_Declare(gpupart GIT_REPOSITORY ${URL} GIT_TAG main)
FetchContent_MakeAvailable(gpupart)

add_subdirectory(${PROJECT} project)
gpupart_split(stages SIM STRICT)
