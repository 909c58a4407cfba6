cmake_minimum_required(VERSION 3.21)
project(ranks LANGUAGES CXX)

find_package(parlearn REQUIRED COMPONENTS mpi)
add_executable(ranks ranks.cpp)
target_link_libraries(ranks PRIVATE parlearn::mpi)
