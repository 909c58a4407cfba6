# The library, its headers and the files that find_package(parlearn) reads. All paths in them are relative.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/parlearn)

install(TARGETS parlearn EXPORT parlearn-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT parlearn-targets NAMESPACE parlearn:: DESTINATION ${package_dir})

file(GLOB headers CONFIGURE_DEPENDS include/parlearn/*.hpp)
if(PARLEARN_MPI)
  # In a file of its own, so that only an application that asks for the component needs MPI.
  set_target_properties(parlearn_mpi PROPERTIES EXPORT_NAME mpi)
  install(TARGETS parlearn_mpi EXPORT parlearn-mpi-targets)
  install(EXPORT parlearn-mpi-targets NAMESPACE parlearn:: DESTINATION ${package_dir})
else()
  list(FILTER headers EXCLUDE REGEX "/mpi[^/]*$")
endif()
install(FILES ${headers} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/parlearn)

write_basic_package_version_file(parlearn-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES parlearn-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/parlearn-config-version.cmake
        DESTINATION ${package_dir})

install(FILES ${PROJECT_SOURCE_DIR}/LICENSE ${PROJECT_SOURCE_DIR}/third_party/licenses/nlohmann-json.txt
        DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/licenses/parlearn)
