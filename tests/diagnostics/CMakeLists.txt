# What GCC and Clang say of mistakes in a program, with whichever of them are installed.
find_program(SHAPEJIT_GCC g++)
find_program(SHAPEJIT_CLANG NAMES clang++-19 clang++)
foreach(compiler GCC CLANG)
  if(SHAPEJIT_${compiler})
    string(TOLOWER diagnostics_${compiler} name)
    add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -DCOMPILER=${SHAPEJIT_${compiler}}
                                  -DINCLUDE=${PROJECT_SOURCE_DIR}/include -P ${CMAKE_CURRENT_SOURCE_DIR}/check.cmake)
  endif()
endforeach()
