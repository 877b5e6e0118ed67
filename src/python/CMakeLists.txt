# The package, in python/shapejit of the build folder, with a module for each of the interpreters.
set(SHAPEJIT_PYTHONS "" CACHE STRING "The interpreters to build for, each with nanobind and NumPy; by default one")
set(further_pythons ${SHAPEJIT_PYTHONS})
if(further_pythons)
  list(POP_FRONT further_pythons Python_EXECUTABLE)
endif()
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy)

# Asks the interpreter, since an isolated build keeps its requirements outside site-packages.
function(shapejit_find_python_package name)
  execute_process(COMMAND ${Python_EXECUTABLE} -c [[
import importlib.util, sys
print(importlib.util.find_spec(sys.argv[1]).submodule_search_locations[0], end="")]] ${name}
                  OUTPUT_VARIABLE folder RESULT_VARIABLE failed ERROR_QUIET)
  if(failed)
    message(FATAL_ERROR "${Python_EXECUTABLE} lacks ${name}; install the build requirements in pyproject.toml")
  endif()
  set(${name}_folder ${folder} PARENT_SCOPE)
endfunction()

shapejit_find_python_package(nanobind)
set(nanobind_DIR ${nanobind_folder}/cmake)
find_package(nanobind CONFIG REQUIRED)
set(DLPack_INCLUDE_DIR "" CACHE PATH "Holds dlpack/dlpack.h, 1.2 or later; by default that of apache-tvm-ffi")
if(NOT DLPack_INCLUDE_DIR)
  shapejit_find_python_package(tvm_ffi)
  set(DLPack_INCLUDE_DIR ${tvm_ffi_folder}/include)
endif()

set(package ${PROJECT_BINARY_DIR}/python/shapejit)
file(GLOB scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/shapejit shapejit/*.py* shapejit/py.typed
     shapejit/torch/*.py)
file(MAKE_DIRECTORY ${package}/torch)
foreach(script IN LISTS scripts)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/shapejit/${script} ${package}/${script} SYMBOLIC)
endforeach()

# So that PyTorch finds the backend here too, as it does in an installed package.
file(STRINGS ${PROJECT_SOURCE_DIR}/pyproject.toml entry_point REGEX "^shapejit = ")
string(REPLACE "\"" "" entry_point "${entry_point}")
file(WRITE ${package}.dist-info/METADATA "Metadata-Version: 2.1\nName: shapejit\nVersion: ${PROJECT_VERSION}\n")
file(WRITE ${package}.dist-info/entry_points.txt "[torch_dynamo_backends]\n${entry_point}\n")

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(shapejit_module NB_DOMAIN shapejit NOMINSIZE NOSTRIP NB_SUPPRESS_WARNINGS ${sources})
shapejit_compile_options(shapejit_module)
shapejit_unity_build(shapejit_module)
target_compile_definitions(shapejit_module PRIVATE SHAPEJIT_VERSION_TEXT="${PROJECT_VERSION}")
target_compile_options(shapejit_module PRIVATE -fno-strict-aliasing)  # as Python's and NumPy's headers ask
target_include_directories(shapejit_module PRIVATE $<TARGET_PROPERTY:shapejit_model,INTERFACE_INCLUDE_DIRECTORIES>)
target_include_directories(shapejit_module SYSTEM PRIVATE ${Python_NumPy_INCLUDE_DIRS} ${DLPack_INCLUDE_DIR})
target_link_options(shapejit_module PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
                                            LINKER:-z,nodelete)
set_target_properties(shapejit_module PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
set_target_properties(nanobind-static PROPERTIES EXPORT_COMPILE_COMMANDS OFF)  # it is not ours to lint
if(SKBUILD)
  install(TARGETS shapejit_module DESTINATION shapejit COMPONENT python)
endif()

# A build knows one interpreter, so each further one has a nested build. That links the outer build's library,
# and puts its module in the outer build's package.
if(SHAPEJIT_OUTER_LIBRARY)
  target_link_libraries(shapejit_module PRIVATE ${SHAPEJIT_OUTER_LIBRARY} TBB::tbb Threads::Threads shapejit_zydis)
  set_target_properties(shapejit_module PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${SHAPEJIT_OUTER_PACKAGE})
  return()
endif()
shapejit_library(shapejit_for_python STATIC EXCLUDE_FROM_ALL)
target_link_libraries(shapejit_module PRIVATE shapejit_for_python)

# This target builds for every interpreter, and the default target only for the first.
add_custom_target(shapejit_python)
add_dependencies(shapejit_python shapejit_module)
if(TARGET bench_programs)
  add_dependencies(bench_programs shapejit_python)
endif()
include(ExternalProject)
foreach(interpreter IN LISTS further_pythons)
  string(MAKE_C_IDENTIFIER module_for${interpreter} nested)
  ExternalProject_Add(${nested} SOURCE_DIR ${PROJECT_SOURCE_DIR} DEPENDS shapejit_module
    CMAKE_ARGS --log-level=WARNING -DSHAPEJIT_BUILD_PYTHON=ON -DSHAPEJIT_BUILD_TESTS=OFF
               -DSHAPEJIT_PYTHONS=${interpreter} -DSHAPEJIT_OUTER_PACKAGE=${package}
               -DSHAPEJIT_OUTER_LIBRARY=$<TARGET_FILE:shapejit_for_python> -DDLPack_INCLUDE_DIR=${DLPack_INCLUDE_DIR}
               -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER} -DCMAKE_BUILD_TYPE=${CMAKE_BUILD_TYPE}
    BUILD_COMMAND ${CMAKE_COMMAND} --build . --target shapejit_module
    BUILD_ALWAYS ON INSTALL_COMMAND "" EXCLUDE_FROM_ALL ON)
  add_dependencies(shapejit_python ${nested})
endforeach()

if(SHAPEJIT_BUILD_TESTS)
  add_test(NAME python COMMAND ${Python_EXECUTABLE} -m pytest -q tests/python --ignore tests/python/torch_suite
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(python PROPERTIES ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python)
endif()
