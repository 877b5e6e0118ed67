# Gives a target the project's language level, its warnings and {fmt}.
function(shapejit_compile_options target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  # Contraction would make the interpreter and constant folding disagree with generated code.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF)
  target_link_libraries(${target} PRIVATE fmt::fmt-header-only)
  # A static link would merge our inline functions with those of a program's other {fmt}, even hidden ones.
  target_compile_definitions(${target} PRIVATE fmt=shapejit_fmt)
endfunction()

# Compiles a target's sources as one translation unit, which parses the standard headers once, not once a
# file. File-local names must then differ within the target. -DCMAKE_UNITY_BUILD=OFF compiles file by file.
function(shapejit_unity_build target)
  if(CMAKE_UNITY_BUILD OR NOT DEFINED CMAKE_UNITY_BUILD)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
    # GCC takes the included sources for headers, in which a member of a file-local type is suspect.
    target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  endif()
endfunction()

# Makes an include directory that holds a link to this one folder, and so reaches none of its neighbours.
function(shapejit_include_root result folder)
  cmake_path(GET folder FILENAME name)
  set(root ${PROJECT_BINARY_DIR}/layers/${name})
  file(MAKE_DIRECTORY ${root})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${root}/${name} SYMBOLIC)
  set(${result} ${root} PARENT_SCOPE)
endfunction()

# Makes the object library shapejit_<folder's name>. Including a layer that is not among USES fails to compile.
function(shapejit_layer folder)
  cmake_parse_arguments(arg "" "" "USES;PRIVATE" ${ARGN})
  cmake_path(GET folder FILENAME name)
  set(target shapejit_${name})
  shapejit_include_root(include_root ${folder})

  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.cpp)
  add_library(${target} OBJECT ${sources})
  shapejit_compile_options(${target})
  shapejit_unity_build(${target})
  # GCC would clear small structs with `rep stos`, which is slow to start, and a compilation clears thousands.
  # Clang's tools reject the option, so a build that exports its commands goes without it.
  # -fno-plt saves a jump in each call of malloc and memset.
  target_compile_options(${target} PRIVATE
    -fno-plt $<$<AND:$<CXX_COMPILER_ID:GNU>,$<NOT:$<BOOL:${CMAKE_EXPORT_COMPILE_COMMANDS}>>>:-mstringop-strategy=libcall>)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden
                                             VISIBILITY_INLINES_HIDDEN ON)
  target_include_directories(${target} PUBLIC ${include_root} ${PROJECT_SOURCE_DIR}/include)
  list(TRANSFORM arg_USES PREPEND shapejit_)
  target_link_libraries(${target} PUBLIC ${arg_USES} PRIVATE ${arg_PRIVATE})
  set_property(GLOBAL APPEND PROPERTY SHAPEJIT_LAYERS ${target})
endfunction()

# Links every layer into one library. Further arguments go to add_library.
function(shapejit_library target)
  get_property(objects GLOBAL PROPERTY SHAPEJIT_LAYERS)
  list(TRANSFORM objects REPLACE ".+" "$<TARGET_OBJECTS:\\0>")
  add_library(${target} ${ARGN} ${objects})
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE CXX)
  target_compile_features(${target} INTERFACE cxx_std_20)
  target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${target} PRIVATE TBB::tbb Threads::Threads)
  if(Zydis_FOUND)
    target_link_libraries(${target} PRIVATE Zydis::Zydis)
  endif()
endfunction()
