# Reading headers and instantiating their templates takes most of a source's time. These share that work.

# Compiles the target's sources as one unit for each folder. Further arguments, such as `a-m n-z`, split a folder by
# the initial of a file's name, less any `test_`. So a new file never changes which others are compiled together.
function(parlearn_compile_together target)
  if(NOT PARLEARN_UNITY)
    return()
  endif()
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
    cmake_path(GET source STEM name)
    string(REGEX REPLACE "^test_" "" name ${name})
    foreach(initials ${ARGN})
      if(name MATCHES "^[${initials}]")
        string(APPEND folder _${initials})
      endif()
    endforeach()
    # Clang's analyser looks into included sources only if the unit has this word in its name.
    string(MAKE_C_IDENTIFIER "UnifiedSource_${folder}" group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  # GCC takes an included source for a header, whose classes should have no members of file-local types.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endfunction()

# Linters cannot read GCC's precompiled headers, and compiler caches miss on them.
function(parlearn_precompile_standard_headers target)
  if(NOT CMAKE_EXPORT_COMPILE_COMMANDS AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
    target_precompile_headers(${target} PRIVATE <algorithm> <atomic> <chrono> <cmath> <filesystem> <functional> <memory>
                              <numeric> <optional> <sstream> <stdexcept> <string> <variant> <vector>)
  endif()
endfunction()
