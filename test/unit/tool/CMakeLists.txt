gpupart_unit_test(tool_tests SOURCES cuda_names_test.cpp tool_test.cpp LIBRARIES gpupart_tool)
