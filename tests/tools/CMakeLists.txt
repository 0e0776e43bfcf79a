# What tests/cli/recordings.py drives.
foreach(name make_recording dump_recording)
    add_executable(${name} ${name}.c)
    target_link_libraries(${name} PRIVATE wsg_format)
endforeach()
