cmake_minimum_required(VERSION 3.22)
project(shapejit VERSION 0.2.0 LANGUAGES C CXX
        DESCRIPTION "Exact-shape AVX kernels for elementwise work, matmul, reductions and attention")

option(BUILD_SHARED_LIBS "Build libshapejit as a shared library" ${PROJECT_IS_TOP_LEVEL})
option(SHAPEJIT_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(SHAPEJIT_BUILD_BENCH "Build the benchmarks" OFF)
option(SHAPEJIT_BUILD_PYTHON "Build the Python module" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
# The hot loops are generated at run time, so -O3 would only lengthen the build.
string(REPLACE -O3 -O2 CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
# What is installed must find a oneTBB from outside the system's folders, such as conda's.
if(NOT DEFINED CMAKE_INSTALL_RPATH_USE_LINK_PATH)
  set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
endif()

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)
include(cmake/Layers.cmake)

# A layer can include only the layers that it names, and those that they name.
shapejit_layer(jit/ir)
shapejit_layer(jit/math USES ir)
shapejit_layer(jit/x86 USES ir PRIVATE xbyak::xbyak)
# Renamed for the same reason as {fmt}; see Layers.cmake.
target_compile_definitions(shapejit_x86 PRIVATE Xbyak=shapejit_xbyak)
shapejit_layer(jit/kernels USES x86 math)
shapejit_layer(jit/code PRIVATE shapejit_zydis)
shapejit_layer(src/ops USES math)
shapejit_layer(src/formats USES ir)
shapejit_layer(src/graph USES ops formats)
shapejit_layer(src/text USES graph)
shapejit_layer(src/plan USES graph kernels)
shapejit_layer(src/runtime USES plan text code PRIVATE TBB::tbb Threads::Threads)
shapejit_layer(src/api USES runtime)
shapejit_layer(src/model USES api PRIVATE nlohmann_json::nlohmann_json)
target_compile_definitions(shapejit_model PRIVATE nlohmann=shapejit_nlohmann)  # as xbyak is

shapejit_library(shapejit)
add_library(shapejit::shapejit ALIAS shapejit)
include(cmake/Package.cmake)

add_subdirectory(src/cli)
if(SHAPEJIT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(PROJECT_IS_TOP_LEVEL)
  add_subdirectory(src/generator)
endif()
if(SHAPEJIT_BUILD_BENCH)
  add_subdirectory(bench)
endif()
if(SHAPEJIT_BUILD_PYTHON)
  add_subdirectory(src/python)
endif()
if(SHAPEJIT_LINT_UNITS)
  include(cmake/Lint.cmake)
endif()
