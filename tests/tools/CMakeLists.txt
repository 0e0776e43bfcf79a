# What tests/cli/recordings.py drives.
foreach(name make_recording dump_recording store_cubin)
    add_executable(${name} ${name}.c)
    target_link_libraries(${name} PRIVATE wsg_format)
endforeach()
add_executable(dump_code dump_code.c)
target_link_libraries(dump_code PRIVATE wsg_code)
add_executable(step_loop step_loop.c)
target_link_libraries(step_loop PRIVATE wsg_sampler)

# The format's size and speed on modelled work. The size does not vary from run to run, so it is a test too.
add_executable(format_bench ${PROJECT_SOURCE_DIR}/bench/format_bench.c modelled_work.c)
target_include_directories(format_bench PRIVATE .)
target_link_libraries(format_bench PRIVATE wsg_format)
add_executable(test_format_size format_size.c modelled_work.c)
target_link_libraries(test_format_size PRIVATE wsg_format cmocka)
add_test(NAME test_format_size COMMAND test_format_size)
