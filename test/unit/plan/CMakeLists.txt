gpupart_unit_test(plan_test
                  SOURCES box_test.cpp coherence_test.cpp cost_test.cpp cuboids_test.cpp
                          instructions_test.cpp irregular_test.cpp launch_test.cpp
                          merge_words_test.cpp near_data_test.cpp passes_test.cpp placement_test.cpp
                          races_test.cpp region_test.cpp replicas_test.cpp scaling_test.cpp
                          small_vector_test.cpp strays_test.cpp usage_test.cpp
                  LIBRARIES gpupart_plan)
