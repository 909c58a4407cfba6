# These see only the public headers, as an application does.
foreach(name fit implicit_als robirank robirank_baseline top_n)
  add_executable(parlearn_bench_${name} ${name}.cpp)
  target_link_libraries(parlearn_bench_${name} PRIVATE parlearn::parlearn)
endforeach()
