# GPUPART_SANITIZE instruments the runtime, the simulator and the unit tests. The commands stay as
# they are: their time goes into Clang and LLVM, which are not instrumented.

set(GPUPART_SANITIZE "" CACHE STRING "GCC's sanitizers, as in -fsanitize=address,undefined")

# Instruments the targets that the calling folder defines from here on, and those of its subfolders.
function(gpupart_sanitize_folder)
  if(GPUPART_SANITIZE)
    add_compile_options(-fsanitize=${GPUPART_SANITIZE} -fno-sanitize-recover=all -O1 -g1
                        -fno-omit-frame-pointer -UNDEBUG -D_GLIBCXX_ASSERTIONS)
    add_link_options(-fsanitize=${GPUPART_SANITIZE})
  endif()
endfunction()

# What a program links in order to use an instrumented runtime, a path on each line.
set(GPUPART_SANITIZER_LIBRARIES "")
string(REPLACE "," ";" sanitizers "${GPUPART_SANITIZE}")
set(library_of_address libasan.so)
set(library_of_undefined libubsan.so)
set(library_of_thread libtsan.so)
foreach(sanitizer IN LISTS sanitizers)
  if(NOT library_of_${sanitizer} OR NOT CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    message(FATAL_ERROR "GPUPART_SANITIZE needs GCC, and takes address, undefined and thread.")
  endif()
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=${library_of_${sanitizer}}
                  OUTPUT_VARIABLE library COMMAND_ERROR_IS_FATAL ANY)
  if(NOT IS_ABSOLUTE "${library}")
    message(FATAL_ERROR "${CMAKE_CXX_COMPILER} has no ${library_of_${sanitizer}}: install it.")
  endif()
  string(APPEND GPUPART_SANITIZER_LIBRARIES "${library}")
endforeach()
