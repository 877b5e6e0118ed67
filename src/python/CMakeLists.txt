# The package, in python/shapejit of the build folder, with a module for each of the interpreters. They share
# the library's objects. FindPython and nanobind_add_module know one interpreter only, so each is asked itself.
set(SHAPEJIT_PYTHONS "" CACHE STRING "The interpreters to build for, each with nanobind and NumPy; by default one")
if(NOT SHAPEJIT_PYTHONS)
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter)
  set(SHAPEJIT_PYTHONS ${Python_EXECUTABLE})
endif()

set(package ${PROJECT_BINARY_DIR}/python/shapejit)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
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

shapejit_library(shapejit_for_python STATIC EXCLUDE_FROM_ALL)
add_custom_target(shapejit_python)

# Further arguments go to add_library.
function(shapejit_python_module interpreter)
  execute_process(COMMAND ${interpreter} -c [[
import nanobind, numpy, sysconfig
print(sysconfig.get_config_var("SOABI"), sysconfig.get_path("include"), numpy.get_include(), nanobind.__path__[0],
      sep=";", end="")]] OUTPUT_VARIABLE facts COMMAND_ERROR_IS_FATAL ANY)
  list(POP_FRONT facts abi python_headers numpy_headers nanobind)
  set(module python_${abi})
  if(TARGET ${module})
    return()
  endif()

  add_library(nanobind_${abi} STATIC EXCLUDE_FROM_ALL ${nanobind}/src/nb_combined.cpp)
  target_compile_features(nanobind_${abi} PUBLIC cxx_std_20)
  target_compile_options(nanobind_${abi} PUBLIC -fno-strict-aliasing PRIVATE -O1 -w)
  target_compile_definitions(nanobind_${abi} PUBLIC NB_DOMAIN=shapejit)
  target_include_directories(nanobind_${abi} SYSTEM PUBLIC ${python_headers} ${nanobind}/include
                             PRIVATE ${nanobind}/ext/robin_map/include)
  set_target_properties(nanobind_${abi} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden
                                                   EXPORT_COMPILE_COMMANDS OFF)

  add_library(${module} MODULE ${ARGN} ${sources})
  shapejit_compile_options(${module})
  shapejit_unity_build(${module})
  target_compile_definitions(${module} PRIVATE SHAPEJIT_VERSION_TEXT="${PROJECT_VERSION}")
  target_include_directories(${module} PRIVATE $<TARGET_PROPERTY:shapejit_api,INTERFACE_INCLUDE_DIRECTORIES>)
  target_include_directories(${module} SYSTEM PRIVATE ${numpy_headers})
  target_link_libraries(${module} PRIVATE nanobind_${abi} shapejit_for_python)
  target_link_options(${module} PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
                                        LINKER:-z,nodelete)
  set_target_properties(${module} PROPERTIES PREFIX "" OUTPUT_NAME _core SUFFIX .${abi}.so
                        LIBRARY_OUTPUT_DIRECTORY ${package} CXX_VISIBILITY_PRESET hidden)
  add_dependencies(shapejit_python ${module})
  if(TARGET bench_programs)
    add_dependencies(bench_programs ${module})
  endif()
  if(SKBUILD)
    install(TARGETS ${module} DESTINATION shapejit COMPONENT python)
  endif()
endfunction()

# Only the target shapejit_python builds for the later ones.
list(GET SHAPEJIT_PYTHONS 0 first)
shapejit_python_module(${first})
foreach(interpreter IN LISTS SHAPEJIT_PYTHONS)
  shapejit_python_module(${interpreter} EXCLUDE_FROM_ALL)
endforeach()

if(SHAPEJIT_BUILD_TESTS)
  add_test(NAME python COMMAND ${first} -m pytest -q tests/python --ignore tests/python/torch_suite
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(python PROPERTIES ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python)
endif()
