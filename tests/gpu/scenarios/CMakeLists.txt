# One program holds every scenario, since each copy of the static CUDA runtime takes a megabyte.
file(GLOB sources CONFIGURE_DEPENDS *.cu)
wsg_cuda_program(scenario "${sources}" tests/gpu -lineinfo -Xcompiler -g1)
