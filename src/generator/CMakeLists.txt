# Writes the files that follow from the operator table. They are committed, so no build depends on this.
add_executable(shapejit_generator EXCLUDE_FROM_ALL main.cpp header.cpp reference.cpp stubs.cpp)
shapejit_compile_options(shapejit_generator)
shapejit_unity_build(shapejit_generator)
target_compile_options(shapejit_generator PRIVATE -O0)
target_link_libraries(shapejit_generator PRIVATE shapejit_ir shapejit_math shapejit_ops)
add_custom_target(generate COMMAND shapejit_generator write ${PROJECT_SOURCE_DIR})

if(SHAPEJIT_BUILD_TESTS)
  set_target_properties(shapejit_generator PROPERTIES EXCLUDE_FROM_ALL OFF)
  add_test(NAME generated_files COMMAND shapejit_generator check ${PROJECT_SOURCE_DIR})
endif()
