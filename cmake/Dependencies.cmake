# Each dependency comes from the system when it is there, and otherwise from a pinned release.
include(FetchContent)
if(POLICY CMP0135)
  cmake_policy(SET CMP0135 NEW)
endif()

# Adds a release of a GitHub project to the build. Further arguments go to FetchContent_Declare.
function(shapejit_fetch name repository tag sha256)
  message(STATUS "shapejit: ${name} is not installed; using ${repository} ${tag}")
  FetchContent_Declare(${name} URL https://github.com/${repository}/archive/refs/tags/${tag}.tar.gz
                       URL_HASH SHA256=${sha256} ${ARGN})
  FetchContent_MakeAvailable(${name})
  set(${name}_SOURCE_DIR ${${name}_SOURCE_DIR} PARENT_SCOPE)
endfunction()

find_package(Threads REQUIRED)

# The headers are all of xbyak, and its own package takes versions 6 and 7 for incompatible.
find_package(xbyak QUIET)
if(NOT TARGET xbyak::xbyak)
  shapejit_fetch(xbyak herumi/xbyak v7.37 eb66c5d23d3983dd855cb230e0dcb02fa24307bdfa826844ec94491a344aacaf
                 SOURCE_SUBDIR headers-only)
  add_library(xbyak::xbyak INTERFACE IMPORTED)
  target_include_directories(xbyak::xbyak INTERFACE ${xbyak_SOURCE_DIR})
endif()

# Only its headers are used, so what is installed does not depend on it.
find_package(fmt 8 QUIET)
if(NOT TARGET fmt::fmt-header-only)
  shapejit_fetch(fmt fmtlib/fmt 11.1.4 ac366b7b4c2e9f0dde63a59b3feb5ee59b67974b14ee5dc9ea8ad78aa2c1ee1e
                 SOURCE_SUBDIR headers-only)
  add_library(fmt::fmt-header-only INTERFACE IMPORTED)
  target_include_directories(fmt::fmt-header-only INTERFACE ${fmt_SOURCE_DIR}/include)
  target_compile_definitions(fmt::fmt-header-only INTERFACE FMT_HEADER_ONLY)
endif()

# Likewise.
find_package(nlohmann_json 3.10 QUIET)
if(NOT TARGET nlohmann_json::nlohmann_json)
  shapejit_fetch(nlohmann_json nlohmann/json v3.12.0
                 4b92eb0c06d10683f7447ce9406cb97cd4b453be18d7279320f7b2f025c10187 SOURCE_SUBDIR headers-only)
  add_library(nlohmann_json::nlohmann_json INTERFACE IMPORTED)
  target_include_directories(nlohmann_json::nlohmann_json INTERFACE ${nlohmann_json_SOURCE_DIR}/include)
endif()

find_package(TBB 2021 QUIET)
set(SHAPEJIT_FETCHED_TBB OFF)
if(NOT TARGET TBB::tbb)
  set(TBB_TEST OFF)
  set(TBB_STRICT OFF)
  set(TBBMALLOC_BUILD OFF)
  set(TBB_INSTALL OFF)  # Package.cmake installs its library alone
  set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)  # its options yield to those above
  shapejit_fetch(onetbb oneapi-src/oneTBB v2022.1.0
                 ed067603ece0dc832d2881ba5c516625ac2522c665d95f767ef6304e34f961b5)
  set(SHAPEJIT_FETCHED_TBB ON)
endif()

# Optional: without Zydis, dumps and explain() show no disassembly.
find_package(Zydis 4 QUIET NAMES zydis Zydis)
add_library(shapejit_zydis INTERFACE)
if(Zydis_FOUND)
  target_link_libraries(shapejit_zydis INTERFACE Zydis::Zydis)
  target_compile_definitions(shapejit_zydis INTERFACE SHAPEJIT_HAS_ZYDIS)
else()
  message(STATUS "shapejit: Zydis 4 is not installed; dumps will hold no disassembly")
endif()

if(SHAPEJIT_BUILD_TESTS)
  find_package(GTest CONFIG QUIET)
  if(NOT TARGET GTest::gmock_main)
    set(INSTALL_GTEST OFF)
    shapejit_fetch(googletest google/googletest v1.15.2
                   7b42b4d6ed48810c5362c265a17faebe90dc2373c885e5216439d37927f02926)
  endif()
endif()

# Optional, and only for an example, its benchmark and the tests of Views of its matrices.
if(SHAPEJIT_BUILD_TESTS OR SHAPEJIT_BUILD_BENCH)
  find_package(Eigen3 QUIET NO_MODULE)
  if(NOT TARGET Eigen3::Eigen)
    message(WARNING "shapejit: Eigen is not installed, so the Kalman filter and Views of its matrices go untested")
  endif()
endif()

if(SHAPEJIT_BUILD_BENCH)
  find_package(benchmark QUIET)
  if(NOT TARGET benchmark::benchmark)
    set(BENCHMARK_ENABLE_TESTING OFF)
    set(BENCHMARK_ENABLE_INSTALL OFF)
    set(BENCHMARK_ENABLE_WERROR OFF)
    shapejit_fetch(benchmark google/benchmark v1.9.1
                   32131c08ee31eeff2c8968d7e874f3cb648034377dfc32a4c377fa8796d84981)
  endif()
endif()
