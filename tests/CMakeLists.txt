find_package(GTest REQUIRED)

# The whole library with its inner headers and symbols in reach.
shapejit_library(shapejit_internal STATIC)
target_include_directories(shapejit_internal INTERFACE ${PROJECT_SOURCE_DIR}/jit ${PROJECT_SOURCE_DIR}/src
                                                       ${CMAKE_CURRENT_SOURCE_DIR})

# One program, test_<folder>, for each folder that holds *_test.cpp files.
file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *_test.cpp)
file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
if(support_sources)
  add_library(test_support STATIC ${support_sources})
  shapejit_compile_options(test_support)
  target_link_libraries(test_support PUBLIC shapejit_internal GTest::gmock shapejit_zydis)
  set(support test_support)
endif()
foreach(source IN LISTS test_sources)
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET folder FILENAME name)
  if(NOT TARGET test_${name})
    add_executable(test_${name})
    shapejit_compile_options(test_${name})
    target_compile_options(test_${name} PRIVATE -O0)
    target_link_libraries(test_${name} PRIVATE ${support} shapejit_internal shapejit_zydis TBB::tbb GTest::gmock_main)
    add_test(NAME ${name} COMMAND test_${name})
  endif()
  target_sources(test_${name} PRIVATE ${source})
endforeach()
