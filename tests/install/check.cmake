# Installs the build, moves the result elsewhere, and uses it as another project would.
function(run)
  execute_process(COMMAND ${ARGN} COMMAND_ECHO STDOUT COMMAND_ERROR_IS_FATAL ANY)
endfunction()

execute_process(COMMAND mktemp -d OUTPUT_VARIABLE work OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
set(prefix "${work}/moved prefix")
run(${CMAKE_COMMAND} --install ${BUILD} --prefix ${work}/prefix)
file(RENAME ${work}/prefix ${prefix})

# Nothing of a downloaded dependency's may pass for ours, or take the place of a user's copy.
file(GLOB_RECURSE installed RELATIVE ${prefix} ${prefix}/*)
list(FILTER installed EXCLUDE REGEX "shapejit")
file(GLOB documents RELATIVE ${prefix}/share/doc/shapejit ${prefix}/share/doc/shapejit/*)
set(licenses ${prefix}/share/doc/shapejit/licenses)
if(installed OR NOT documents STREQUAL "LICENSE;licenses" OR NOT EXISTS ${licenses}/fmt.txt
   OR NOT EXISTS ${licenses}/nlohmann_json.txt OR NOT EXISTS ${licenses}/xbyak.txt)
  message(FATAL_ERROR "the installation holds the documents ${documents}, and of other projects: ${installed}")
endif()

run(${prefix}/bin/shapejit explain "(a, b) -> a * b" "f32[4,8]" "f32[8]")

foreach(project c cpp)
  run(${CMAKE_COMMAND} -S ${CMAKE_CURRENT_LIST_DIR}/${project} -B ${work}/${project} -G ${GENERATOR}
      --no-warn-unused-cli -DCMAKE_PREFIX_PATH=${prefix} -DCMAKE_C_COMPILER=${C_COMPILER}
      -DCMAKE_CXX_COMPILER=${CXX_COMPILER} -DCMAKE_EXE_LINKER_FLAGS=${LINKER_FLAGS})
  run(${CMAKE_COMMAND} --build ${work}/${project})
  run(${work}/${project}/consumer)
endforeach()

file(GLOB_RECURSE pc_file ${prefix}/shapejit.pc)
cmake_path(GET pc_file PARENT_PATH pc_folder)
set(ENV{PKG_CONFIG_PATH} "${pc_folder}:$ENV{PKG_CONFIG_PATH}")
execute_process(COMMAND pkg-config --cflags --libs shapejit OUTPUT_VARIABLE flags COMMAND_ERROR_IS_FATAL ANY)
separate_arguments(flags UNIX_COMMAND "${LINKER_FLAGS} ${flags}")
foreach(compile "${C_COMPILER};c/main.c" "${CXX_COMPILER};-std=c++20;cpp/main.cpp")
  run(${compile} ${flags} -Wl,-rpath,${pc_folder}/.. -o ${work}/by_pkg_config
      WORKING_DIRECTORY ${CMAKE_CURRENT_LIST_DIR})
  run(${work}/by_pkg_config)
endforeach()

if(SHARED)
  file(GLOB_RECURSE library ${prefix}/libshapejit.so)
  if(EXISTS ${library}.0)
    message(FATAL_ERROR "a program that was linked against 0.1 would load this library")
  endif()
  run(${work}/c/unload ${library} 16)  # the call from atexit is the first to want threads
  run(${work}/c/unload ${library} 4194304)

  # PyTorch and oneDNN bring their own xbyak into the same process, so ours must not show.
  execute_process(COMMAND ${NM} --dynamic --defined-only --demangle --format=just-symbols ${library}
                  OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX REPLACE "\n(sj_|((typeinfo|typeinfo name|vtable) for )?shapejit::)[^\n]*" "" foreign "\n${symbols}")
  string(REGEX MATCH "\nshapejit::(ir|math|x86|kernels|code|ops|graph|text|plan|runtime)::[^\n]*" inner "\n${symbols}")
  if(NOT symbols MATCHES "sj_parse" OR NOT "${foreign}${inner}" STREQUAL "\n")
    message(FATAL_ERROR "libshapejit must export its interface and no more, but has:${foreign}${inner}")
  endif()
endif()

file(REMOVE_RECURSE ${work})
