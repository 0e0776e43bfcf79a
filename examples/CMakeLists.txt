# The example that 'make demo' records.
wsg_cuda_program(demo demo.cu examples)

# Examples of the C API.
add_executable(example_regions regions.c)
target_link_libraries(example_regions PRIVATE warpsight_library)
set_target_properties(example_regions PROPERTIES OUTPUT_NAME regions)
wsg_cuda_api_program(timers timers.cu examples)
