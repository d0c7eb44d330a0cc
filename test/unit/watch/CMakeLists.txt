gpupart_unit_test(watch_test
                  SOURCES timeline_test.cpp ${PROJECT_SOURCE_DIR}/runtime/watch/timeline.cpp)
