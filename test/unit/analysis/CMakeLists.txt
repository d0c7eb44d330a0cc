gpupart_unit_test(analysis_test
  SOURCES budget_test.cpp factors_test.cpp polynomial_test.cpp range_test.cpp
  LIBRARIES gpupart_analysis)
