# `cmake --install`, and the Debian package that `cpack` makes.
include(CMakePackageConfigHelpers)

# The libraries of the modules that were loaded for the build are found without loading them again.
set_target_properties(ockham ockham_shared PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)

add_custom_command(OUTPUT ockham.1 ockham.bash DEPENDS ockham VERBATIM
                   COMMAND ockham help man > ockham.1
                   COMMAND ockham help completion > ockham.bash)
add_custom_target(documents ALL DEPENDS ockham.1 ockham.bash)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/ockham)
file(RELATIVE_PATH pc_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
configure_file(cmake/ockham.pc.in ockham.pc @ONLY)
write_basic_package_version_file(ockham-config-version.cmake COMPATIBILITY SameMajorVersion)

install(TARGETS ockham)
install(TARGETS ockham_shared EXPORT ockham)
install(EXPORT ockham NAMESPACE ockham:: FILE ockham-config.cmake DESTINATION ${package_dir})
install(FILES ${PROJECT_BINARY_DIR}/ockham-config-version.cmake DESTINATION ${package_dir})
install(FILES ${PROJECT_BINARY_DIR}/ockham.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(DIRECTORY include/ockham TYPE INCLUDE)
install(FILES ${PROJECT_BINARY_DIR}/ockham.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${PROJECT_BINARY_DIR}/ockham.bash RENAME ockham
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(DIRECTORY jobs slurm examples DESTINATION ${CMAKE_INSTALL_DATADIR}/ockham
        USE_SOURCE_PERMISSIONS PATTERN "*.h5" EXCLUDE)
install(DIRECTORY docs TYPE DOC)
install(FILES README.md CHANGELOG.md TYPE DOC)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Ockham maintainers")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS libopenblas0-openmp)
if(OCKHAM_MPI)
  string(PREPEND CPACK_DEBIAN_PACKAGE_DEPENDS "openmpi-bin, ")
endif()
include(CPack)
