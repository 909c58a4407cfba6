# An application of its own: copy this folder anywhere. docs/cpp.md shows both ways to build it.
cmake_minimum_required(VERSION 3.21)
project(recommender LANGUAGES CXX)

set(PARLEARN_SOURCE "" CACHE PATH "parlearn's source folder, or empty to use an installed parlearn")
if(PARLEARN_SOURCE)
  add_subdirectory(${PARLEARN_SOURCE} parlearn)
else()
  find_package(parlearn 0.1 REQUIRED)
endif()

add_executable(recommender recommender.cpp)
target_link_libraries(recommender PRIVATE parlearn::parlearn)
