add_library(floor MODULE floor.c)
target_link_libraries(floor PRIVATE wsg_nvidia)
