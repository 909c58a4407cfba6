add_subdirectory(../fuzz ${PROJECT_BINARY_DIR}/tests/fuzz)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(parlearn_tests ${sources})
target_include_directories(parlearn_tests PRIVATE ${PROJECT_SOURCE_DIR}/cpp/src)
target_compile_definitions(parlearn_tests PRIVATE PARLEARN_GOLDEN_DIR="${PROJECT_SOURCE_DIR}/tests/golden")
target_link_libraries(parlearn_tests PRIVATE parlearn::parlearn parlearn_fuzz_targets Threads::Threads)
parlearn_compile_together(parlearn_tests a-i j-o p-z)
parlearn_precompile_standard_headers(parlearn_tests)
target_compile_options(parlearn_tests PRIVATE $<$<CONFIG:Release>:-O1>)  # they take longer to compile than to run

# For scripts/sanitize.
add_executable(parlearn_planted_fault EXCLUDE_FROM_ALL planted/fault.cpp)
target_include_directories(parlearn_planted_fault PRIVATE ${PROJECT_SOURCE_DIR}/cpp/src)
target_link_libraries(parlearn_planted_fault PRIVATE parlearn::parlearn)

# The whole suite runs on each instruction set. One that the processor lacks is skipped by name.
foreach(level baseline avx2 avx512)
  set(kernels parlearn_kernels_${level})
  if(TARGET ${kernels})
    # Unrolled and then instrumented, the kernels take minutes to compile.
    target_compile_options(${kernels} PRIVATE $<$<CONFIG:Sanitized>:-Og>)
    add_test(NAME suite_${level} COMMAND parlearn_tests)
    set_tests_properties(suite_${level} PROPERTIES ENVIRONMENT PARLEARN_ISA=${level} SKIP_RETURN_CODE 77)
    add_test(NAME exports_${level}
             COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DOBJECT=$<TARGET_OBJECTS:${kernels}> -DTABLE=${level}_table
                     -P ${CMAKE_CURRENT_SOURCE_DIR}/check_exports.cmake)
  endif()
endforeach()
