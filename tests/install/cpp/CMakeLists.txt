cmake_minimum_required(VERSION 3.22)
project(cpp_consumer LANGUAGES CXX)

set(CMAKE_NO_SYSTEM_FROM_IMPORTED ON)  # so that a warning in the headers shows
add_compile_options(-Wall -Wextra -Wpedantic -Werror)

find_package(shapejit 0.2 REQUIRED)

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE shapejit::shapejit)
