cmake_minimum_required(VERSION 3.16)
project(pricing CXX)

set(CMAKE_CXX_STANDARD 17)

add_library(lattice STATIC src/lattice.cpp)
target_include_directories(lattice PUBLIC include)

add_executable(pricing src/main.cpp)
target_link_libraries(pricing PRIVATE lattice)
