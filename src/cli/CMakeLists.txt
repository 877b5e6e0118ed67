# Everything here uses the public interface alone.
shapejit_include_root(include_root src/cli)

# The operand syntax, which the benchmarks share.
add_library(shapejit_operands STATIC EXCLUDE_FROM_ALL operand_syntax.cpp operand_values.cpp)
shapejit_compile_options(shapejit_operands)
shapejit_unity_build(shapejit_operands)
target_include_directories(shapejit_operands PUBLIC ${include_root})
target_link_libraries(shapejit_operands PUBLIC shapejit::shapejit)

# Checking and timing a problem, for the command and the demo.
add_library(shapejit_problems STATIC EXCLUDE_FROM_ALL agreement.cpp indices.cpp problem.cpp timing.cpp)
shapejit_compile_options(shapejit_problems)
shapejit_unity_build(shapejit_problems)
target_link_libraries(shapejit_problems PUBLIC shapejit_operands)

# A wheel, or a project that embeds the library, has no use for the programs.
if(SKBUILD OR NOT (PROJECT_IS_TOP_LEVEL OR SHAPEJIT_BUILD_TESTS))
  return()
endif()

add_executable(shapejit_command main.cpp)
add_executable(shapejit_demo demo.cpp)
foreach(program shapejit_command shapejit_demo)
  shapejit_compile_options(${program})
  target_link_libraries(${program} PRIVATE shapejit_problems)
  set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
endforeach()

cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_LIBDIR BASE_DIRECTORY ${CMAKE_INSTALL_FULL_BINDIR}
           OUTPUT_VARIABLE library_folder)
set_target_properties(shapejit_command PROPERTIES OUTPUT_NAME shapejit INSTALL_RPATH "$ORIGIN/${library_folder}")
target_compile_definitions(shapejit_command PRIVATE SHAPEJIT_VERSION_TEXT="${PROJECT_VERSION}")
install(TARGETS shapejit_command)
