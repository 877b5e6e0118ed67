cmake_minimum_required(VERSION 3.22)
project(c_consumer LANGUAGES C)

set(CMAKE_C_STANDARD 99)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_NO_SYSTEM_FROM_IMPORTED ON)  # so that a warning in the header shows
add_compile_options(-Wall -Wextra -Wpedantic -Werror)

find_package(shapejit 0.1...<0.2 QUIET)
if(shapejit_FOUND)
  message(FATAL_ERROR "a project that insists on 0.1 was given ${shapejit_VERSION}")
endif()
find_package(shapejit 0.1 REQUIRED)  # written for an earlier release

add_executable(consumer main.c)
target_link_libraries(consumer PRIVATE shapejit::shapejit)

add_executable(unload unload.c)
target_include_directories(unload PRIVATE $<TARGET_PROPERTY:shapejit::shapejit,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(unload PRIVATE ${CMAKE_DL_LIBS})
