cmake_minimum_required(VERSION 3.21)
project(warpsight VERSION 0.1.0 LANGUAGES C)
set(WSG_VERSION_DATE 2026-12-31) # on the man pages; change it with the version

option(WSG_TESTS "Build the tests, benchmarks and examples" ON)
option(WSG_WERROR "Treat warnings as errors" OFF)
set(WSG_SANITIZE "" CACHE STRING "Sanitizers to build with, as -fsanitize takes them")

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64 WSG_VERSION="${PROJECT_VERSION}"
                        WSG_VERSION_DATE="${WSG_VERSION_DATE}")
add_compile_options(-Wall -Wextra -Wshadow -Wvla -Wstrict-prototypes -Wmissing-prototypes -ffunction-sections
                    "$<$<C_COMPILER_ID:GNU>:-Wno-format-truncation>" "$<$<BOOL:${WSG_WERROR}>:-Werror>")
add_link_options(-Wl,--gc-sections)
if(WSG_SANITIZE)
    add_compile_options(-fsanitize=${WSG_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${WSG_SANITIZE})
endif()
if(WSG_SANITIZE MATCHES fuzzer) # clang's check also forbids NULL + 0, the end of an empty array
    add_compile_options(-fno-sanitize=pointer-overflow)
endif()
include_directories(src include)

include(cmake/dependencies.cmake)
include(cmake/cuda_programs.cmake)
include(cmake/layers.cmake)
include(cmake/web.cmake)

# A collector is one file, which joins the sampling loop by being there.
file(GLOB collectors CONFIGURE_DEPENDS src/sampler/collectors/*.c)
list(TRANSFORM collectors REPLACE ".*/(.*)\\.c$" "COLLECTOR(\\1)\n")
string(CONCAT collectors ${collectors})
file(CONFIGURE OUTPUT generated/collectors.inc CONTENT "${collectors}")
target_include_directories(wsg_sampler PRIVATE ${PROJECT_BINARY_DIR}/generated)

# The library that is injected, and that programs link. It is never unloaded: its thread and CUPTI's
# callbacks outlive any dlclose.
add_library(warpsight_library SHARED ${api_sources})
target_include_directories(warpsight_library PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(warpsight_library PRIVATE ${api_uses})
target_link_options(warpsight_library PRIVATE -Wl,-z,nodelete
                    -Wl,--version-script=${PROJECT_SOURCE_DIR}/src/api/exports.map)
set_target_properties(warpsight_library PROPERTIES OUTPUT_NAME warpsight SOVERSION 0 LIBRARY_OUTPUT_DIRECTORY lib
                      LINK_DEPENDS ${PROJECT_SOURCE_DIR}/src/api/exports.map)

# Reading and analysis for other programs. It is never unloaded: Arrow data holds its release callbacks.
add_library(warpsight_tables SHARED ${tables_sources})
target_include_directories(warpsight_tables PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(warpsight_tables PRIVATE ${tables_uses})
target_link_options(warpsight_tables PRIVATE -Wl,-z,nodelete
                    -Wl,--version-script=${PROJECT_SOURCE_DIR}/src/tables/exports.map)
set_target_properties(warpsight_tables PROPERTIES OUTPUT_NAME warpsight-tables LIBRARY_OUTPUT_DIRECTORY lib
                      SOVERSION 0 LINK_DEPENDS ${PROJECT_SOURCE_DIR}/src/tables/exports.map)

add_executable(warpsight ${cli_sources})
target_link_libraries(warpsight PRIVATE ${cli_uses})
set_target_properties(warpsight PROPERTIES RUNTIME_OUTPUT_DIRECTORY bin)
install(TARGETS warpsight RUNTIME DESTINATION bin)
include(cmake/manual.cmake)
install(DIRECTORY deploy/ DESTINATION share/warpsight)

# What `record --annotate` puts on PYTHONPATH. The command finds it beside the library.
file(GLOB_RECURSE annotate_sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/python python/annotate/*.py)
foreach(source ${annotate_sources})
    configure_file(python/${source} lib/warpsight/${source} COPYONLY)
endforeach()
install(DIRECTORY python/annotate DESTINATION lib/warpsight FILES_MATCHING PATTERN *.py PATTERN __pycache__ EXCLUDE)

include(cmake/rocm.cmake)
include(cmake/portable.cmake)
include(cmake/wheel.cmake)
include(cmake/package.cmake)

if(WSG_TESTS)
    enable_testing()
    foreach(folder tests/unit tests/tools tests/fakes tests/api tests/compat tests/fuzz tests/gpu bench bench/reading bench/workloads examples)
        add_subdirectory(${folder})
    endforeach()
endif()
