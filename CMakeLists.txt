cmake_minimum_required(VERSION 3.25)
project(gpupart VERSION 0.2.0 LANGUAGES C CXX
        DESCRIPTION "Turns single-GPU CUDA programs into multi-GPU ones")

option(GPUPART_BUILD_TESTS "Build gpupart's tests" ${PROJECT_IS_TOP_LEVEL})
option(GPUPART_WERROR "Treat warnings as errors" OFF)
set(GPUPART_COMMANDS_FROM "" CACHE PATH
    "Another build of these sources, whose commands this one copies. Then only lit tests are built")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
# The build type Checked is optimised, and keeps the assertions.
set(CMAKE_CXX_FLAGS_CHECKED "-O1 -D_GLIBCXX_ASSERTIONS")
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# The build tree has the layout of an installation, so the programs find their parts the same way.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY $<1:${PROJECT_BINARY_DIR}/bin>)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY $<1:${PROJECT_BINARY_DIR}/lib>)

include(tool/cmake/dependencies.cmake)
include(tool/cmake/toolkit.cmake)
include(tool/cmake/sanitizers.cmake)

add_compile_options(-Wall -Wextra $<$<BOOL:${GPUPART_WERROR}>:-Werror>)
include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/runtime/include)

add_subdirectory(runtime/common)
if(GPUPART_COMMANDS_FROM)
  include(tool/cmake/copied_commands.cmake)
else()
  add_subdirectory(analysis)
  add_subdirectory(tool)
endif()
add_subdirectory(runtime)
include(tool/cmake/package.cmake)
# The tool's time goes into Clang, LLVM and isl, so more than -O1 only slows its build down.
target_compile_options(gpupart_llvm INTERFACE $<$<CONFIG:Release>:-O1>)

if(GPUPART_BUILD_TESTS)
  enable_testing()
  add_subdirectory(test)
endif()
