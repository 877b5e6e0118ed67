# One program for each library, so that no two share a process. bench/run builds them and makes them race.
set(SHAPEJIT_BENCH_PEERS "" CACHE PATH "A prefix that holds the benchmarks' peers; the system is searched after it")
set(SHAPEJIT_BENCH_GGML "" CACHE PATH "A prefix that holds ggml, built for this processor")
set(SHAPEJIT_BENCH_OTHER "" CACHE PATH "A prefix in which another commit of shapejit is installed, to race against")

# By flag, not FindOpenMP's path: a peer's program must run on the OpenMP library that the peer brings.
add_library(bench_openmp INTERFACE)
target_compile_options(bench_openmp INTERFACE -fopenmp)
target_link_options(bench_openmp INTERFACE -fopenmp)

add_library(bench_harness STATIC harness/arena.cpp harness/gguf.cpp harness/main.cpp harness/matmul.cpp
                                 harness/quantized.cpp)
shapejit_compile_options(bench_harness)
shapejit_unity_build(bench_harness)
target_include_directories(bench_harness PUBLIC . ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(bench_harness PRIVATE benchmark::benchmark)

add_custom_target(bench_programs)

function(bench_program name)
  cmake_parse_arguments(arg "" "SOURCE" "LINKS;OPTIONS;DEFINITIONS" ${ARGN})
  add_executable(bench_${name} programs/${arg_SOURCE})
  shapejit_compile_options(bench_${name})
  target_compile_options(bench_${name} PRIVATE ${arg_OPTIONS})
  target_compile_definitions(bench_${name} PRIVATE ${arg_DEFINITIONS})
  target_link_libraries(bench_${name} PRIVATE bench_harness ${arg_LINKS})
endfunction()

# A peer's program, if a header that marks a recent enough version is found.
function(bench_peer name header libraries)
  set(prefixes ${SHAPEJIT_BENCH_GGML} ${SHAPEJIT_BENCH_PEERS})
  find_path(include_folder ${header} HINTS ${prefixes} PATH_SUFFIXES include NO_CACHE)
  foreach(library IN LISTS libraries)
    find_library(${library}_file ${library} HINTS ${prefixes} PATH_SUFFIXES lib NO_CACHE)
    list(APPEND library_files ${${library}_file})
  endforeach()
  if(library_files MATCHES NOTFOUND)
    set(library_files "")
  endif()
  if(NOT include_folder OR NOT library_files)
    message(STATUS "shapejit: the benchmarks will go without ${name}")
    file(REMOVE ${CMAKE_CURRENT_BINARY_DIR}/bench_${name})
  endif()
  if(NOT include_folder)
    return()
  endif()

  # The header alone is enough for clang-tidy to read the source.
  bench_program(${name} SOURCE ${name}.cpp LINKS bench_openmp ${ARGN})
  target_include_directories(bench_${name} SYSTEM PRIVATE ${include_folder})
  if(library_files)
    target_link_libraries(bench_${name} PRIVATE ${library_files})
    # A peer may need a newer C or C++ library than the linker sees. It gets one when it runs.
    target_link_options(bench_${name} PRIVATE LINKER:--allow-shlib-undefined)
    add_dependencies(bench_programs bench_${name})
  else()
    set_target_properties(bench_${name} PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
endfunction()

add_library(bench_seed_loops STATIC programs/seed_loops.cpp)
shapejit_compile_options(bench_seed_loops)
target_compile_options(bench_seed_loops PRIVATE -O3 -march=native -ffp-contract=fast)
target_link_libraries(bench_seed_loops PRIVATE bench_harness)

# These sources use only the public interface, so that they also compile against another commit.
function(bench_shapejit_program name)
  bench_program(${name} SOURCE shapejit.cpp LINKS bench_seed_loops ${ARGN}
                DEFINITIONS SHAPEJIT_BENCH_VERSION="${PROJECT_VERSION}")
  target_sources(bench_${name} PRIVATE programs/functions.cpp programs/new_functions.cpp)
  shapejit_unity_build(bench_${name})
endfunction()

bench_shapejit_program(shapejit shapejit_operands benchmark::benchmark)
target_sources(bench_shapejit PRIVATE programs/microbenchmarks.cpp)
set_source_files_properties(programs/microbenchmarks.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# The microbenchmarks' tables are compiled in, so that the program runs from any folder or machine.
foreach(table matmul elementwise attention elementwise-tenfold)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS workloads/${table}.tsv)
  file(READ workloads/${table}.tsv text)
  string(APPEND tables "{\"${table}\", R\"tsv(${text})tsv\"},\n")
endforeach()
file(CONFIGURE OUTPUT workloads.inc CONTENT "@tables@" @ONLY)
target_include_directories(bench_shapejit PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

if(SHAPEJIT_BENCH_OTHER)
  bench_shapejit_program(other ${SHAPEJIT_BENCH_OTHER}/lib/libshapejit.so)
  target_include_directories(bench_other BEFORE PRIVATE ${SHAPEJIT_BENCH_OTHER}/include)
  set_target_properties(bench_other PROPERTIES EXCLUDE_FROM_ALL ON
                                               RUNTIME_OUTPUT_DIRECTORY ${SHAPEJIT_BENCH_OTHER}/bin)
endif()
bench_program(decode SOURCE decode.cpp LINKS shapejit::shapejit)
bench_program(ranges SOURCE ranges.cpp LINKS shapejit_operands)
bench_program(quantized SOURCE quantized.cpp LINKS shapejit_operands)
bench_program(loops SOURCE loops.cpp LINKS bench_seed_loops
              DEFINITIONS SHAPEJIT_BENCH_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
bench_program(limits_avx2 SOURCE limits.cpp LINKS bench_openmp OPTIONS -mavx2 -mfma -ffp-contract=fast)
bench_program(limits_avx512 SOURCE limits.cpp LINKS bench_openmp OPTIONS -mavx512f -ffp-contract=fast)
set_target_properties(bench_limits_avx512 PROPERTIES EXPORT_COMPILE_COMMANDS OFF)  # lint the source once
add_dependencies(bench_programs bench_shapejit bench_decode bench_ranges bench_quantized bench_loops
                 bench_limits_avx2 bench_limits_avx512)

if(TARGET Eigen3::Eigen)
  bench_program(examples SOURCE examples.cpp LINKS shapejit::shapejit Eigen3::Eigen
                OPTIONS -O3 -march=native -ffp-contract=fast
                DEFINITIONS SHAPEJIT_BENCH_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
  target_include_directories(bench_examples PRIVATE ${PROJECT_SOURCE_DIR}/docs/examples)
  add_dependencies(bench_programs bench_examples)
endif()

# For ./dev tune. Like the tests, it reaches into the library's layers.
if(TARGET shapejit_internal)
  add_executable(bench_tilings tuning/main.cpp tuning/contest.cpp tuning/operands.cpp tuning/standings.cpp)
  shapejit_compile_options(bench_tilings)
  shapejit_unity_build(bench_tilings)
  target_include_directories(bench_tilings PRIVATE .)
  target_link_libraries(bench_tilings PRIVATE shapejit_internal)
endif()

bench_peer(libxsmm libxsmm_utils.h xsmm)
bench_peer(onednn oneapi/dnnl/dnnl_common.h dnnl)
bench_peer(openblas openblas_config.h openblas)
bench_peer(mkl mkl_cblas.h mkl_rt DEFINITIONS SHAPEJIT_BENCH_MKL)
bench_peer(ggml ggml-cpu.h "ggml-cpu;ggml-base")
