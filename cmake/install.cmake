include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/tenweld)
set_target_properties(tenweld PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
write_basic_package_version_file(tenweldConfigVersion.cmake COMPATIBILITY SameMinorVersion)

install(TARGETS tenweld EXPORT tenweld INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT tenweld NAMESPACE tenweld:: FILE tenweldTargets.cmake DESTINATION ${package_folder})
install(FILES cmake/tenweldConfig.cmake ${PROJECT_BINARY_DIR}/tenweldConfigVersion.cmake
        DESTINATION ${package_folder})
