# Builds the CUDA workloads of the examples, benchmarks and GPU tests. The product itself needs no nvcc.

find_program(WSG_NVCC nvcc HINTS $ENV{CUDA_HOME}/bin $ENV{CUDA_PATH}/bin /usr/local/cuda/bin)

# Not part of the default build: 'make gpu-programs' asks for it.
add_custom_target(gpu_programs)

# wsg_cuda_program(NAME SOURCE OUTPUT_DIR [NVCC_FLAG...]); OUTPUT_DIR is relative to the build folder.
function(wsg_cuda_program name source folder)
    if(NOT WSG_NVCC)
        return()
    endif()
    set(output ${PROJECT_BINARY_DIR}/${folder}/${name})
    list(TRANSFORM source PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/ REGEX "^[^/]")
    file(GLOB neighbours CONFIGURE_DEPENDS *.cu *.cuh *.h ${PROJECT_SOURCE_DIR}/include/warpsight/*.h)
    add_custom_command(
        OUTPUT ${output}
        COMMAND ${CMAKE_COMMAND} -E make_directory ${PROJECT_BINARY_DIR}/${folder}
        COMMAND ${WSG_NVCC} -O2 -std=c++17 -cudart static -gencode arch=compute_75,code=compute_75
                -gencode arch=compute_90,code=sm_90 -gencode arch=compute_90,code=compute_90 ${ARGN} ${source} -ldl -o ${output}
        DEPENDS ${source} ${neighbours}
        WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
        VERBATIM)
    string(MAKE_C_IDENTIFIER cuda_${folder}_${name} target)
    add_custom_target(${target} DEPENDS ${output})
    add_dependencies(gpu_programs ${target})
endfunction()

# The same for a program that calls the C API. OUTPUT_DIR lies directly in the build folder.
function(wsg_cuda_api_program name source folder)
    # In a file, because nvcc passes its flags through a shell.
    file(WRITE ${PROJECT_BINARY_DIR}/origin.rsp "-rpath \$ORIGIN/../lib\n")
    wsg_cuda_program(${name} ${source} ${folder} -I${PROJECT_SOURCE_DIR}/include -L${PROJECT_BINARY_DIR}/lib -lwarpsight
                     -Xlinker @${PROJECT_BINARY_DIR}/origin.rsp)
    if(WSG_NVCC)
        add_dependencies(cuda_${folder}_${name} warpsight_library)
    endif()
endfunction()
