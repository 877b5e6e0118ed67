# c/ and cpp/ are projects of their own, which check.cmake builds against an installed copy.
# test_packages.py tries the other ways to get the library.
add_test(NAME install
         COMMAND ${CMAKE_COMMAND} -DBUILD=${PROJECT_BINARY_DIR}
                 -DSHARED=${BUILD_SHARED_LIBS} -DNM=${CMAKE_NM} "-DGENERATOR=${CMAKE_GENERATOR}"
                 -DC_COMPILER=${CMAKE_C_COMPILER} -DCXX_COMPILER=${CMAKE_CXX_COMPILER}
                 "-DLINKER_FLAGS=${CMAKE_EXE_LINKER_FLAGS}"
                 -P ${CMAKE_CURRENT_SOURCE_DIR}/check.cmake)

# Never built: it gives clang-tidy and editors the compile command.
add_library(install_sources OBJECT EXCLUDE_FROM_ALL cpp/main.cpp)
shapejit_compile_options(install_sources)
target_link_libraries(install_sources PRIVATE shapejit::shapejit)
