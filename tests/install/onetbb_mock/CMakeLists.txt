# Stands for a download of oneTBB. It installs as oneTBB does, and leaves the work to the system's library.
cmake_minimum_required(VERSION 3.22)
project(TBB LANGUAGES CXX)
option(TBB_INSTALL "Enable installation" ON)

find_library(system_tbb tbb REQUIRED)
file(GENERATE OUTPUT mock.cpp CONTENT "")
add_library(tbb ${CMAKE_CURRENT_BINARY_DIR}/mock.cpp)
add_library(TBB::tbb ALIAS tbb)
set_target_properties(tbb PROPERTIES OUTPUT_NAME tbb_mock)
target_link_libraries(tbb INTERFACE ${system_tbb})

if(TBB_INSTALL)
  install(TARGETS tbb)
  install(FILES CMakeLists.txt DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME README.md)
  install(FILES CMakeLists.txt DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig RENAME tbb.pc)
endif()
