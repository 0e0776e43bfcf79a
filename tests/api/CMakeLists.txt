# Each test_*.c is one cmocka program that calls the C API on the simulated GPU, under both of CUPTI's interfaces.
file(GLOB tests CONFIGURE_DEPENDS test_*.c)
set(fakes ${PROJECT_BINARY_DIR}/tests/fakes)
foreach(source ${tests})
    get_filename_component(name ${source} NAME_WE)
    add_executable(api_${name} ${source})
    target_include_directories(api_${name} PRIVATE ../unit)
    target_link_libraries(api_${name} PRIVATE warpsight_library fake_gpu wsg_format cmocka)
    add_test(NAME api_${name}_classic COMMAND api_${name})
    add_test(NAME api_${name}_several COMMAND api_${name})
    set_tests_properties(api_${name}_classic PROPERTIES LABELS threaded ENVIRONMENT
                         "WARPSIGHT_CUPTI=${fakes}/cupti-13.0/libcupti.so;CUDA_VISIBLE_DEVICES=0,1")
    set_tests_properties(api_${name}_several PROPERTIES LABELS threaded ENVIRONMENT
                         "WARPSIGHT_CUPTI=${fakes}/cupti-13.3/libcupti.so;WARPSIGHT_CUPTI_INTERFACE=several;CUDA_VISIBLE_DEVICES=0,1")
endforeach()
target_compile_definitions(api_test_recorder_pcs PRIVATE CUBINS="${PROJECT_SOURCE_DIR}/tests/cli/cubins")
