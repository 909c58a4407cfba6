file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(parlearn_mpi_tests ${sources} ../cpp/check.cpp)
target_include_directories(parlearn_mpi_tests PRIVATE ${PROJECT_SOURCE_DIR}/cpp/src ../cpp)
target_link_libraries(parlearn_mpi_tests PRIVATE parlearn::mpi Threads::Threads)
parlearn_precompile_standard_headers(parlearn_mpi_tests)
target_compile_options(parlearn_mpi_tests PRIVATE $<$<CONFIG:Release>:-O1>)

add_test(NAME suite_mpi COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/launch 5 $<TARGET_FILE:parlearn_mpi_tests>)
set_tests_properties(suite_mpi PROPERTIES ENVIRONMENT MPIEXEC=${MPIEXEC_EXECUTABLE} TIMEOUT 300 RUN_SERIAL ON)
