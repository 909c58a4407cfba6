find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
# Without link-time optimisation, which gains nothing for conversion code and slows every build.
pybind11_add_module(_core NO_EXTRAS ${sources})
target_include_directories(_core PRIVATE ${PROJECT_SOURCE_DIR}/cpp/src)
target_link_libraries(_core PRIVATE parlearn::parlearn)
parlearn_compile_together(_core a-m n-z)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  # Conversion code gains nothing from full optimisation, at which it is the slowest part of the build. The linker
  # keeps the first copy that it meets of an inline function, so the library's optimised copies are put first.
  target_compile_options(_core PRIVATE $<$<CONFIG:Release>:-O1>)
  target_link_options(_core PRIVATE "LINKER:--whole-archive,$<TARGET_FILE:parlearn>,--no-whole-archive")
endif()
install(TARGETS _core LIBRARY DESTINATION parlearn COMPONENT python EXCLUDE_FROM_ALL)

if(PARLEARN_MPI)
  # It only hands a transport to _core. It keeps no path to the build's MPI, which may be gone or another than
  # mpi4py's: by the time that it is imported, mpi4py has loaded the library.
  pybind11_add_module(_mpi NO_EXTRAS mpi/module.cpp ${PROJECT_SOURCE_DIR}/cpp/src/distributed/mpi_transport.cpp
                      ${PROJECT_SOURCE_DIR}/cpp/src/support/message.cpp)
  target_include_directories(_mpi PRIVATE ${PROJECT_SOURCE_DIR}/cpp/src ${PROJECT_SOURCE_DIR}/cpp/include)
  target_include_directories(_mpi SYSTEM PRIVATE ${MPI_CXX_INCLUDE_DIRS})
  target_compile_definitions(_mpi PRIVATE ${MPI_CXX_COMPILE_DEFINITIONS})
  target_link_libraries(_mpi PRIVATE ${MPI_CXX_LIBRARIES})
  install(TARGETS _mpi LIBRARY DESTINATION parlearn COMPONENT python EXCLUDE_FROM_ALL)
endif()
