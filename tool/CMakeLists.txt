add_subdirectory(dialect)
add_subdirectory(sim)

# Outside the front end, only rewrite/functions.cpp needs Clang, for its lexer.
add_library(gpupart_tool STATIC
  index_arrays.cpp
  stored_values.cpp
  translation.cpp
  driver/architectures.cpp
  driver/build.cpp
  driver/cmake_probe.cpp
  driver/compile.cpp
  driver/compile_database.cpp
  driver/dependency_file.cpp
  driver/dry_run.cpp
  driver/fences.cpp
  driver/foreign_calls.cpp
  driver/host_compiler.cpp
  driver/installation.cpp
  driver/kept_file.cpp
  driver/link.cpp
  driver/link_inputs.cpp
  driver/nvcc_command.cpp
  driver/preprocessing.cpp
  driver/resolved_link.cpp
  driver/runtime_link.cpp
  driver/symbols.cpp
  driver/system.cpp
  driver/toolkit.cpp
  driver/translate.cpp
  expression_code.cpp
  footprint_code.cpp
  frontend/block_loop.cpp
  frontend/clone_text.cpp
  frontend/cloner.cpp
  frontend/declarations.cpp
  frontend/early_start.cpp
  frontend/excerpt.cpp
  frontend/external_functions.cpp
  frontend/forced_headers.cpp
  frontend/frontend.cpp
  frontend/function_facts.cpp
  frontend/host_names.cpp
  frontend/kernels.cpp
  frontend/lambdas.cpp
  frontend/launches.cpp
  frontend/loop_variables.cpp
  frontend/macro_edits.cpp
  frontend/managed_variables.cpp
  frontend/missing_returns.cpp
  frontend/names.cpp
  frontend/needed_bodies.cpp
  frontend/outer_variables.cpp
  frontend/pass_text.cpp
  frontend/rejected_code.cpp
  frontend/undefined_constants.cpp
  frontend/unseen_calls.cpp
  frontend/user_source.cpp
  frontend/view_use.cpp
  frontend/widenings.cpp
  inspector_code.cpp
  report/explain.cpp
  report/json.cpp
  report/mechanisms.cpp
  report/remarks.cpp
  report/verdict.cpp
  rewrite/external_calls.cpp
  rewrite/flatten.cpp
  rewrite/functions.cpp
  rewrite/output.cpp
  rewrite/registration.cpp
  rewrite/text.cpp
  rewrite/view_code.cpp)
target_link_libraries(gpupart_tool PUBLIC gpupart_analysis gpupart_dialect PRIVATE gpupart_common)
set_property(SOURCE driver/installation.cpp PROPERTY COMPILE_DEFINITIONS
  GPUPART_VERSION="${PROJECT_VERSION}"
  GPUPART_BUILT_WITH_CLANG="${GPUPART_CLANG}")
set_property(SOURCE driver/toolkit.cpp PROPERTY COMPILE_DEFINITIONS
  GPUPART_OLDEST_CUDA="${GPUPART_OLDEST_CUDA}" GPUPART_NEWEST_CUDA="${GPUPART_NEWEST_CUDA}")

add_executable(gpupart-command driver/gpupart_main.cpp driver/request.cpp)
set_target_properties(gpupart-command PROPERTIES OUTPUT_NAME gpupart)
target_link_libraries(gpupart-command PRIVATE gpupart_tool)

add_executable(gpupart-nvcc driver/gpupart_nvcc_main.cpp)
target_link_libraries(gpupart-nvcc PRIVATE gpupart_tool)

set(linker_dir libexec/gpupart/linker)
add_executable(gpupart-ld driver/linker_main.cpp)
set_target_properties(gpupart-ld PROPERTIES
  OUTPUT_NAME ld RUNTIME_OUTPUT_DIRECTORY $<1:${PROJECT_BINARY_DIR}/${linker_dir}>)
target_link_libraries(gpupart-ld PRIVATE gpupart_tool)
add_dependencies(gpupart-nvcc gpupart-ld)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${linker_dir})
foreach(linker bfd gold lld mold)
  file(CREATE_LINK ld ${PROJECT_BINARY_DIR}/${linker_dir}/ld.${linker} SYMBOLIC)
  install(FILES ${PROJECT_BINARY_DIR}/${linker_dir}/ld.${linker} DESTINATION ${linker_dir})
endforeach()

set_target_properties(gpupart-command gpupart-nvcc gpupart-ld PROPERTIES
  INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS gpupart-command gpupart-nvcc RUNTIME DESTINATION bin)
install(TARGETS gpupart-ld RUNTIME DESTINATION ${linker_dir})
install(FILES include/gpupart/nvcc_dialect.h DESTINATION include/gpupart)
configure_file(include/gpupart/nvcc_dialect.h ${PROJECT_BINARY_DIR}/include/gpupart/nvcc_dialect.h
               COPYONLY)
