# The whole library with its inner headers and symbols in reach.
shapejit_library(shapejit_internal STATIC)
target_include_directories(shapejit_internal INTERFACE ${PROJECT_SOURCE_DIR}/jit ${PROJECT_SOURCE_DIR}/src
                                                       ${CMAKE_CURRENT_SOURCE_DIR})

# Helpers hold the loops over elements and are optimized. Tests are not, which halves their compile time.
function(shapejit_test_helpers target)
  add_library(${target} STATIC EXCLUDE_FROM_ALL ${ARGN})
  shapejit_compile_options(${target})
  shapejit_unity_build(${target})
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
  target_link_libraries(${target} PUBLIC shapejit_internal shapejit_zydis GTest::gmock)
endfunction()

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
shapejit_test_helpers(test_support ${support_sources})

# Random calls and what they must give, for the end-to-end tests, the fuzzers and the soak test.
file(GLOB_RECURSE call_sources CONFIGURE_DEPENDS calls/*.cpp)
shapejit_test_helpers(test_calls ${call_sources})
target_link_libraries(test_calls PUBLIC test_support)

# Each folder that holds *_test.cpp files becomes the program test_<folder>. Its other sources are its helpers.
file(GLOB_RECURSE folders CONFIGURE_DEPENDS *_test.cpp)
list(TRANSFORM folders REPLACE "/[^/]*$" "")
list(REMOVE_DUPLICATES folders)
if(NOT TARGET Eigen3::Eigen)
  list(FILTER folders EXCLUDE REGEX "/eigen$")
endif()
foreach(folder IN LISTS folders)
  cmake_path(GET folder FILENAME name)
  file(GLOB tests CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  file(GLOB helpers CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(REMOVE_ITEM helpers ${tests})

  add_executable(test_${name} ${tests})
  shapejit_compile_options(test_${name})
  shapejit_unity_build(test_${name})
  target_compile_options(test_${name} PRIVATE -O0)
  target_compile_definitions(test_${name} PRIVATE SHAPEJIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  if(helpers)
    shapejit_test_helpers(test_${name}_helpers ${helpers})
    target_link_libraries(test_${name}_helpers PUBLIC test_support)
    target_link_libraries(test_${name} PRIVATE test_${name}_helpers)
  endif()
  target_link_libraries(test_${name} PRIVATE test_support TBB::tbb GTest::gmock_main)
  add_test(NAME ${name} COMMAND test_${name})
endforeach()

if(TARGET test_eigen)
  target_link_libraries(test_eigen PRIVATE Eigen3::Eigen)
endif()
target_link_libraries(test_end_to_end_helpers PUBLIC test_calls)
target_link_libraries(test_x86_helpers PUBLIC test_calls)
target_link_libraries(test_model_helpers PUBLIC test_calls)
target_compile_definitions(test_model_helpers PRIVATE SHAPEJIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

target_link_libraries(test_simulation_helpers PUBLIC test_plan_helpers)
add_executable(shapejit_simulation simulation/command/main.cpp)
shapejit_compile_options(shapejit_simulation)
target_link_libraries(shapejit_simulation PRIVATE test_simulation_helpers)

target_link_libraries(test_cli PRIVATE shapejit_problems)
target_compile_definitions(test_cli PRIVATE SHAPEJIT_COMMAND="$<TARGET_FILE:shapejit_command>"
                                            SHAPEJIT_DEMO="$<TARGET_FILE:shapejit_demo>")
add_dependencies(test_cli shapejit_command shapejit_demo)

add_executable(host_program hosts/program.c)
target_link_libraries(host_program PRIVATE shapejit::shapejit)
target_compile_definitions(test_hosts PRIVATE SHAPEJIT_HOST_PROGRAM="$<TARGET_FILE:host_program>"
                                              SHAPEJIT_ARCHIVE="$<TARGET_FILE:shapejit_internal>")
add_dependencies(test_hosts host_program)

add_executable(first_call hosts/first_call.c)
target_link_libraries(first_call PRIVATE shapejit::shapejit Threads::Threads)
add_test(NAME first_call COMMAND first_call)

if(BUILD_SHARED_LIBS)
  add_executable(workspace hosts/workspace.c)
  target_include_directories(workspace PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(workspace PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  set_target_properties(workspace PROPERTIES ENABLE_EXPORTS ON)
  add_dependencies(workspace shapejit)
  add_test(NAME workspace COMMAND workspace $<TARGET_FILE:shapejit>)
  set_tests_properties(workspace PROPERTIES SKIP_RETURN_CODE 77)
endif()

add_executable(exiting hosts/exiting.c)
target_link_libraries(exiting PRIVATE shapejit::shapejit Threads::Threads)
add_executable(exiting_static hosts/exiting.c)
target_link_libraries(exiting_static PRIVATE shapejit_internal)
add_test(NAME exiting COMMAND exiting)
add_test(NAME exiting_static COMMAND exiting_static)

add_subdirectory(accuracy)
add_subdirectory(diagnostics)
add_subdirectory(docs)
add_subdirectory(fuzz)
add_subdirectory(install)
