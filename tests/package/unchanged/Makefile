NVCC = nvcc

test: scale
	./scale

scale: scale.cu
	$(NVCC) -O3 -arch=sm_80 $< -o $@
