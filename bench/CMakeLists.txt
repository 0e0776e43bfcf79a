add_library(floor MODULE floor.c)
target_link_libraries(floor PRIVATE wsg_nvidia)

add_library(node_timer_tool MODULE node_timer_tool.c)
target_link_libraries(node_timer_tool PRIVATE warpsight_library Threads::Threads)
wsg_cuda_api_program(api_costs api_costs.cu bench)

add_executable(sample_tiling sample_tiling.c)
target_link_libraries(sample_tiling PRIVATE wsg_format)
