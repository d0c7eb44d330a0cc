gpupart_unit_test(sim_test SOURCES history_test.cpp LIBRARIES gpupart_sim)
