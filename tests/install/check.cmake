# Installs the build, moves the result elsewhere, and uses it as another project would.
function(run)
  execute_process(COMMAND ${ARGN} COMMAND_ECHO STDOUT COMMAND_ERROR_IS_FATAL ANY)
endfunction()

set(prefix "${WORK}/moved prefix")
file(REMOVE_RECURSE ${WORK})
run(${CMAKE_COMMAND} --install ${BUILD} --prefix ${WORK}/prefix)
file(RENAME ${WORK}/prefix ${prefix})

run(${prefix}/bin/shapejit explain "(a, b) -> a * b" "f32[4,8]" "f32[8]")

foreach(project c cpp)
  run(${CMAKE_COMMAND} -S ${CMAKE_CURRENT_LIST_DIR}/${project} -B ${WORK}/${project} -G ${GENERATOR}
      --no-warn-unused-cli -DCMAKE_PREFIX_PATH=${prefix} -DCMAKE_C_COMPILER=${C_COMPILER}
      -DCMAKE_CXX_COMPILER=${CXX_COMPILER})
  run(${CMAKE_COMMAND} --build ${WORK}/${project})
  run(${WORK}/${project}/consumer)
endforeach()

if(SHARED)
  file(GLOB_RECURSE library ${prefix}/libshapejit.so)
  run(${WORK}/c/unload ${library})

  # PyTorch and oneDNN bring their own xbyak into the same process, so ours must not show.
  execute_process(COMMAND ${NM} --dynamic --defined-only --demangle --format=just-symbols ${library}
                  OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX REPLACE "\n(sj_|((typeinfo|typeinfo name|vtable) for )?shapejit::)[^\n]*" "" foreign "\n${symbols}")
  string(REGEX MATCH "\nshapejit::(ir|math|x86|kernels|code|ops|graph|plan|runtime)::[^\n]*" inner "\n${symbols}")
  if(NOT symbols MATCHES "sj_parse" OR NOT "${foreign}${inner}" STREQUAL "\n")
    message(FATAL_ERROR "libshapejit must export its interface and no more, but has:${foreign}${inner}")
  endif()
endif()
