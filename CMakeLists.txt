cmake_minimum_required(VERSION 3.21)
project(warpsight VERSION 0.1.0 LANGUAGES C)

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

add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64 WSG_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wvla -Wstrict-prototypes -Wmissing-prototypes -ffunction-sections
                    "$<$<C_COMPILER_ID:GNU>:-Wno-format-truncation>" "$<$<BOOL:${WSG_WERROR}>:-Werror>")
add_link_options(-Wl,--gc-sections)
if(WSG_SANITIZE)
    add_compile_options(-fsanitize=${WSG_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${WSG_SANITIZE})
endif()
include_directories(src include)

include(cmake/dependencies.cmake)
include(cmake/cuda_programs.cmake)

# One static library a layer, each linked to the layers that it may include.
function(wsg_layer name)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/${name}/*.c)
    add_library(wsg_${name} STATIC ${sources})
    target_link_libraries(wsg_${name} PUBLIC ${ARGN})
endfunction()

wsg_layer(base xxhash demangler m Threads::Threads)
wsg_layer(format wsg_base zstd)
wsg_layer(live wsg_format)
wsg_layer(code wsg_format zlib)
wsg_layer(flight wsg_format)
wsg_layer(import wsg_format sqlite yajl zlib nvidia_headers)
wsg_layer(analysis wsg_code wsg_import)
wsg_layer(sql wsg_analysis sqlite)
wsg_layer(export wsg_sql)
include(cmake/web.cmake)
wsg_layer(nvidia wsg_format nvidia_headers Threads::Threads ${CMAKE_DL_LIBS})
wsg_layer(host wsg_base)
file(GLOB amd_sources CONFIGURE_DEPENDS src/amd/*.c) # without the plug-in in src/amd/rocprofiler
add_library(wsg_amd STATIC ${amd_sources})
target_link_libraries(wsg_amd PUBLIC wsg_host ${CMAKE_DL_LIBS})
wsg_layer(rocm wsg_nvidia)
wsg_layer(ctl wsg_host)
wsg_layer(stacks wsg_base ${CMAKE_DL_LIBS})
wsg_layer(agent wsg_ctl wsg_flight wsg_live wsg_nvidia wsg_rocm wsg_stacks)
wsg_layer(sampler wsg_amd wsg_flight wsg_host wsg_nvidia wsg_rocm)
wsg_layer(launcher wsg_code wsg_ctl wsg_live wsg_sampler)
wsg_layer(top wsg_analysis wsg_live wsg_sampler ncurses)
wsg_layer(http wsg_base microhttpd_headers ${CMAKE_DL_LIBS})
wsg_layer(monitor wsg_http wsg_live wsg_sampler)
wsg_layer(view wsg_export wsg_http)

# A collector is one file, which joins the sampling loop by being there.
file(GLOB collectors CONFIGURE_DEPENDS src/sampler/collectors/*.c)
list(TRANSFORM collectors REPLACE ".*/(.*)\\.c$" "COLLECTOR(\\1)\n")
string(CONCAT collectors ${collectors})
file(CONFIGURE OUTPUT generated/collectors.inc CONTENT "${collectors}")
target_include_directories(wsg_sampler PRIVATE ${PROJECT_BINARY_DIR}/generated)

# The library that is injected, and that programs link. It is never unloaded: its thread and CUPTI's
# callbacks outlive any dlclose.
file(GLOB api_sources CONFIGURE_DEPENDS src/api/*.c)
add_library(warpsight_library SHARED ${api_sources})
target_include_directories(warpsight_library PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(warpsight_library PRIVATE wsg_agent wsg_launcher)
target_link_options(warpsight_library PRIVATE -Wl,-z,nodelete -Wl,-z,now
                    -Wl,--version-script=${PROJECT_SOURCE_DIR}/src/api/exports.map)
set_target_properties(warpsight_library PROPERTIES OUTPUT_NAME warpsight SOVERSION 0 LIBRARY_OUTPUT_DIRECTORY lib
                      LINK_DEPENDS ${PROJECT_SOURCE_DIR}/src/api/exports.map)

# Reading and analysis for other programs. It is never unloaded: Arrow data holds its release callbacks.
file(GLOB tables_sources CONFIGURE_DEPENDS src/tables/*.c)
add_library(warpsight_tables SHARED ${tables_sources})
target_include_directories(warpsight_tables PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(warpsight_tables PRIVATE wsg_sql Threads::Threads)
target_link_options(warpsight_tables PRIVATE -Wl,-z,nodelete
                    -Wl,--version-script=${PROJECT_SOURCE_DIR}/src/tables/exports.map)
set_target_properties(warpsight_tables PROPERTIES OUTPUT_NAME warpsight-tables LIBRARY_OUTPUT_DIRECTORY lib
                      SOVERSION ${PROJECT_VERSION_MAJOR} LINK_DEPENDS ${PROJECT_SOURCE_DIR}/src/tables/exports.map)

file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.c)
add_executable(warpsight ${cli_sources})
target_link_libraries(warpsight PRIVATE wsg_export wsg_launcher wsg_monitor wsg_nvidia wsg_top wsg_view)
set_target_properties(warpsight PROPERTIES RUNTIME_OUTPUT_DIRECTORY bin)
install(TARGETS warpsight RUNTIME DESTINATION bin)
install(DIRECTORY deploy/ DESTINATION share/warpsight)

# What `record --annotate` puts on PYTHONPATH. The command finds it beside the library.
file(GLOB_RECURSE annotate_sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/python python/annotate/*.py)
foreach(source ${annotate_sources})
    configure_file(python/${source} lib/warpsight/${source} COPYONLY)
endforeach()
install(DIRECTORY python/annotate DESTINATION lib/warpsight FILES_MATCHING PATTERN *.py PATTERN __pycache__ EXCLUDE)

include(cmake/rocm.cmake)

if(SKBUILD)
    include(cmake/wheel.cmake)
endif()

include(cmake/package.cmake)

if(WSG_TESTS)
    enable_testing()
    foreach(folder tests/unit tests/tools tests/fakes tests/api tests/gpu bench bench/reading bench/workloads examples)
        add_subdirectory(${folder})
    endforeach()
endif()
