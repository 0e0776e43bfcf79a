# The plug-in for rocprofiler-sdk. Its source goes beside the library, for `warpsight doctor --build-plugin`, and it is
# built here too if ROCm's headers are found. It links to nothing of ROCm's.

file(GLOB plugin_files CONFIGURE_DEPENDS src/amd/rocprofiler/*)
foreach(file ${plugin_files})
    get_filename_component(name ${file} NAME)
    configure_file(${file} lib/warpsight/rocprofiler/${name} COPYONLY)
endforeach()
install(DIRECTORY src/amd/rocprofiler DESTINATION lib/warpsight)

find_path(WSG_ROCM_INCLUDE rocprofiler-sdk/rocprofiler.h HINTS $ENV{ROCM_PATH}/include /opt/rocm/include)
if(NOT WSG_ROCM_INCLUDE OR SKBUILD)
    return()
endif()
file(STRINGS ${WSG_ROCM_INCLUDE}/rocprofiler-sdk/agent.h has_uuid REGEX rocprofiler_uuid_t)
if(NOT has_uuid OR NOT EXISTS ${WSG_ROCM_INCLUDE}/hip/hip_runtime.h)
    message(STATUS "The plug-in for AMD GPUs needs the rocprofiler-sdk and HIP headers of ROCm 6.4 or later")
    return()
endif()

add_library(rocm_headers INTERFACE)
target_include_directories(rocm_headers SYSTEM INTERFACE ${WSG_ROCM_INCLUDE})
target_compile_definitions(rocm_headers INTERFACE __HIP_PLATFORM_AMD__)

get_filename_component(rocm_root ${WSG_ROCM_INCLUDE}/.. REALPATH)
find_path(WSG_ROCM_LIB librocprofiler-sdk.so PATHS ${rocm_root} PATH_SUFFIXES lib lib64 lib/${CMAKE_LIBRARY_ARCHITECTURE}
          NO_DEFAULT_PATH)
if(NOT WSG_ROCM_LIB)
    set(WSG_ROCM_LIB ${rocm_root}/lib)
endif()
add_library(warpsight_rocm MODULE ${plugin_files})
target_link_libraries(warpsight_rocm PRIVATE rocm_headers ${CMAKE_DL_LIBS})
target_compile_definitions(warpsight_rocm PRIVATE WSG_ROCM_LIB="${WSG_ROCM_LIB}")
set_target_properties(warpsight_rocm PROPERTIES OUTPUT_NAME warpsight-rocm LIBRARY_OUTPUT_DIRECTORY lib/warpsight)
install(TARGETS warpsight_rocm LIBRARY DESTINATION lib/warpsight)
