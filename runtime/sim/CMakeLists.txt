# libgpupart_sim.a, which programs link in place of the CUDA runtime library.

if(CUDAToolkit_VERSION_MAJOR LESS 13)
  set(forms api/cuda12.cpp)
else()
  set(forms api/cuda13.cpp)
endif()
set(stream_sources api/stream_array_copies.cpp api/stream_copies.cpp api/stream_graphs.cpp
                   api/stream_launches.cpp api/stream_memory.cpp api/stream_work.cpp ${forms})
set(api_sources
    ${stream_sources} api/allocation.cpp api/devices.cpp api/errors.cpp api/functions.cpp
    api/graph_nodes.cpp api/graphs.cpp api/pools.cpp api/properties.cpp api/streams.cpp
    api/texel_objects.cpp)
include(api/lists.cmake)
gpupart_list_cuda_errors(${CMAKE_CURRENT_BINARY_DIR}/cuda_errors.inc)
gpupart_list_refused_calls(${CMAKE_CURRENT_BINARY_DIR}/refused_calls.inc ${api_sources})

add_library(gpupart_sim_per_thread OBJECT ${stream_sources})
target_compile_definitions(gpupart_sim_per_thread PRIVATE CUDA_API_PER_THREAD_DEFAULT_STREAM)
target_link_libraries(gpupart_sim_per_thread PRIVATE gpupart_cuda_headers)

# Every access and barrier of a kernel goes through these, so they are optimised in any build.
set(hot_sources block.cpp byte_set.cpp fiber.cpp grid.cpp history.cpp memory.cpp monitor.cpp
                texels.cpp visibility.cpp warp.cpp)
set_source_files_properties(${hot_sources} PROPERTIES COMPILE_OPTIONS -O2)
set_source_files_properties(rounding.cpp PROPERTIES COMPILE_OPTIONS -frounding-math)

add_library(gpupart_sim STATIC
            ${hot_sources} device_library.cpp device_output.cpp graph.cpp held_partitions.cpp
            host_guard.cpp machine.cpp program.cpp rounding.cpp settings.cpp stop.cpp
            ${api_sources} api/array_copies.cpp api/call.cpp
            api/driver_functions.cpp api/launch.cpp api/refused.cpp api/registration.cpp
            api/transfer.cpp api/virtual_memory.cpp $<TARGET_OBJECTS:gpupart_sim_per_thread>)
target_include_directories(gpupart_sim PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(gpupart_sim PUBLIC gpupart_cuda_headers Boost::context
                      PRIVATE nlohmann_json::nlohmann_json)

# What else a simulated program links: arguments for the C++ compiler, one a line.
set(link_file ${PROJECT_BINARY_DIR}/lib/gpupart_sim.link)
file(GENERATE OUTPUT ${link_file} CONTENT "${GPUPART_SANITIZER_LIBRARIES}\
$<TARGET_LINKER_FILE:Boost::context>\n-Wl,-rpath,$<TARGET_FILE_DIR:Boost::context>\n-pthread\n")

install(TARGETS gpupart_sim ARCHIVE DESTINATION lib)
install(FILES ${link_file} DESTINATION lib)
