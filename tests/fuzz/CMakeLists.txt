# The targets are plain functions, which the C++ tests call too. Only scripts/fuzz builds libFuzzer's programs.
set(targets corpus model_file sparse_matrix)
list(TRANSFORM targets APPEND .cpp OUTPUT_VARIABLE sources)
add_library(parlearn_fuzz_targets STATIC ${sources})
target_include_directories(parlearn_fuzz_targets PUBLIC ${PROJECT_SOURCE_DIR}/cpp/src)
target_compile_definitions(parlearn_fuzz_targets PUBLIC PARLEARN_GOLDEN_DIR="${PROJECT_SOURCE_DIR}/tests/golden")
target_compile_options(parlearn_fuzz_targets PRIVATE $<$<CONFIG:Release>:-Og>)  # compiling is most of their time
target_link_libraries(parlearn_fuzz_targets PUBLIC parlearn::parlearn)
parlearn_compile_together(parlearn_fuzz_targets)

foreach(target ${targets})
  add_executable(fuzz_${target} EXCLUDE_FROM_ALL entry.cpp)
  target_compile_definitions(fuzz_${target} PRIVATE PARLEARN_FUZZ_TARGET=${target})
  target_link_libraries(fuzz_${target} PRIVATE parlearn_fuzz_targets -fsanitize=fuzzer)
endforeach()
target_sources(fuzz_model_file PRIVATE model_mutator.cpp)
target_include_directories(fuzz_model_file SYSTEM PRIVATE ${PARLEARN_JSON_INCLUDE_DIR})
set_source_files_properties(model_mutator.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)
