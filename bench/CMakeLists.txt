# These see only the public headers, as an application does.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source ${sources})
  cmake_path(GET source STEM name)
  add_executable(parlearn_bench_${name} ${name}.cpp)
  target_link_libraries(parlearn_bench_${name} PRIVATE parlearn::parlearn)
endforeach()
