# Each test_*.c is one cmocka program.
file(GLOB tests CONFIGURE_DEPENDS test_*.c)
foreach(source ${tests})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE wsg_export wsg_launcher wsg_agent cmocka)
    add_test(NAME ${name} COMMAND ${name})
endforeach()
target_link_libraries(test_tables PRIVATE warpsight_tables)
