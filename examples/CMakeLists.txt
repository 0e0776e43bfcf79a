# The example that 'make demo' records.
wsg_cuda_program(demo demo.cu examples)
