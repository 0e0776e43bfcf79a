# Installs the headers, and the files by which pkg-config and CMake find them. All paths in those are relative.
include(CMakePackageConfigHelpers)

set_target_properties(warpsight_library PROPERTIES EXPORT_NAME warpsight)
set_target_properties(warpsight_tables PROPERTIES EXPORT_NAME tables)
install(TARGETS warpsight_library warpsight_tables EXPORT Warpsight LIBRARY DESTINATION lib INCLUDES DESTINATION include)
install(DIRECTORY include/warpsight DESTINATION include)
install(EXPORT Warpsight NAMESPACE Warpsight:: FILE WarpsightConfig.cmake DESTINATION lib/cmake/Warpsight)
write_basic_package_version_file(WarpsightConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/WarpsightConfigVersion.cmake DESTINATION lib/cmake/Warpsight)

function(wsg_pkg_config name description)
    configure_file(${PROJECT_SOURCE_DIR}/cmake/library.pc.in ${name}.pc @ONLY)
    install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION lib/pkgconfig)
endfunction()
wsg_pkg_config(warpsight "Records and times GPU work from within a program")
wsg_pkg_config(warpsight-tables "Reads Warpsight's recordings as Arrow tables")
