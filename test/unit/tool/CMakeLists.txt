gpupart_unit_test(tool_tests SOURCES tool_test.cpp LIBRARIES gpupart_tool)
