wsg_cuda_program(capture capture/capture.cu tests/fakes)
