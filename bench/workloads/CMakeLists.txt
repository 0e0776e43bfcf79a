# The CUDA C workloads of the overhead benchmark.
wsg_cuda_program(cuda_worker cuda_worker.cu bench)
