file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER sources EXCLUDE REGEX "src/(kernels/table\\.cpp|distributed/[^/]*)$")

add_library(parlearn STATIC ${sources})
add_library(parlearn::parlearn ALIAS parlearn)
target_compile_features(parlearn PUBLIC cxx_std_17)
target_compile_definitions(parlearn PRIVATE PARLEARN_VERSION="${PROJECT_VERSION}")
target_include_directories(parlearn PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> PRIVATE src)
target_include_directories(parlearn SYSTEM PRIVATE ${PARLEARN_JSON_INCLUDE_DIR})
target_link_libraries(parlearn PRIVATE OpenMP::OpenMP_CXX Threads::Threads)
# Clang warns of each `omp simd` loop that stays scalar, as one with a logarithm or a sanitizer's checks does.
target_compile_options(parlearn PRIVATE $<$<CXX_COMPILER_ID:Clang,AppleClang>:-Wno-pass-failed>)
parlearn_compile_together(parlearn)
parlearn_precompile_standard_headers(parlearn)

if(PARLEARN_MPI)
  file(GLOB mpi_sources CONFIGURE_DEPENDS src/distributed/*.cpp)
  add_library(parlearn_mpi STATIC ${mpi_sources})
  add_library(parlearn::mpi ALIAS parlearn_mpi)
  target_include_directories(parlearn_mpi PRIVATE src)
  target_link_libraries(parlearn_mpi PUBLIC parlearn::parlearn MPI::MPI_CXX)
  parlearn_compile_together(parlearn_mpi)
endif()

# Compiles the one kernel source for an instruction set. Further arguments are its compiler flags.
function(parlearn_add_kernels level name)
  set(target parlearn_kernels_${level})
  add_library(${target} OBJECT src/kernels/table.cpp)
  target_include_directories(${target} PRIVATE src)
  target_compile_definitions(${target} PRIVATE PARLEARN_TABLE=${level}_table PARLEARN_TABLE_NAME="${name}")
  target_compile_options(${target} PRIVATE -O3 -ffp-contract=fast -fno-math-errno -fno-exceptions ${ARGN})
  target_sources(parlearn PRIVATE $<TARGET_OBJECTS:${target}>)
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  parlearn_add_kernels(baseline neon)
else()
  parlearn_add_kernels(baseline baseline)
endif()
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  # The flags name exactly the features that dispatch.cpp asks the processor for.
  set(avx2 -mavx2 -mfma -mbmi2)
  parlearn_add_kernels(avx2 avx2 ${avx2} ${PARLEARN_AVX2_EXTRA_FLAGS})  # see scripts/emulate
  parlearn_add_kernels(avx512 avx512 ${avx2} -mavx512f -mavx512bw -mavx512cd -mavx512dq -mavx512vl)
endif()

if(PARLEARN_INSTALL)
  include(install.cmake)
endif()
