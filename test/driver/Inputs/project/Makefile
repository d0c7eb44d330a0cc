NVCC = nvcc
FLAGS = -O2 -Iinclude -DFACTOR=3 -Xcompiler -fPIC,-Wall -gencode arch=compute_80,code=sm_80

program: main.o libstages.a
	$(NVCC) -arch=sm_80 main.o -L. -lstages -lcudart -o $@

libstages.a: fill.o reverse.o
	$(NVCC) -lib $^ -o $@

%.o: %.cu
	$(NVCC) $(FLAGS) -MMD -MP -dc $<

%.o: %.cpp
	$(NVCC) $(FLAGS) -MMD -MP -c $< -o $@

-include *.d
