cmake_minimum_required(VERSION 3.25)
project(stages LANGUAGES CXX CUDA)

add_library(stages STATIC fill.cu reverse.cu)
target_include_directories(stages PUBLIC include ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
target_compile_definitions(stages PRIVATE FACTOR=3)

add_executable(program main.cpp)
target_link_libraries(program PRIVATE stages)
