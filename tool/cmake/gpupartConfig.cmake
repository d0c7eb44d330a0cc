# gpupart_split(TARGET [SIM] [STRICT])
#
# Compiles the target's CUDA sources with gpupart-nvcc, and links gpupart's runtime into the target
# and into whatever links it. SIM and STRICT are gpupart-nvcc's --sim and --strict.
function(gpupart_split target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "SIM;STRICT" "" "")
  if(arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "gpupart_split takes one target, SIM and STRICT, "
                        "not '${arg_UNPARSED_ARGUMENTS}'.")
  endif()
  if(NOT CMAKE_CUDA_COMPILER_ID STREQUAL "NVIDIA")
    message(FATAL_ERROR "gpupart_split needs the CUDA language enabled, with nvcc as its compiler.")
  endif()
  get_filename_component(prefix "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../../.." ABSOLUTE)

  set(launcher "${prefix}/bin/gpupart-nvcc")
  if(arg_SIM)
    list(APPEND launcher --sim)
    # Simulated device code is linked with the host's.
    set_property(TARGET ${target} PROPERTY CUDA_RESOLVE_DEVICE_SYMBOLS OFF)
  endif()
  if(arg_STRICT)
    list(APPEND launcher --strict)
  endif()
  set_property(TARGET ${target} PROPERTY CUDA_COMPILER_LAUNCHER "${launcher}")
  target_link_options(${target} PUBLIC "$<HOST_LINK:-B${prefix}/libexec/gpupart/linker/>")
  if(TARGET gpupart-toolchain)
    add_dependencies(${target} gpupart-toolchain)
  endif()
endfunction()
