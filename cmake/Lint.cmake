# clang-tidy spends most of a small file's time in the standard and GoogleTest headers. So, for its sake alone,
# the compile commands list several targets' sources as one translation unit, which is never built.
function(shapejit_lint_unit unit)
  add_library(${unit} OBJECT EXCLUDE_FROM_ALL)
  shapejit_compile_options(${unit})
  set_target_properties(${unit} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  foreach(target IN LISTS ARGN)
    get_target_property(sources ${target} SOURCES)
    get_target_property(folder ${target} SOURCE_DIR)
    list(TRANSFORM sources PREPEND ${folder}/ REGEX "^[^/]")
    target_sources(${unit} PRIVATE ${sources})
    target_include_directories(${unit} PRIVATE $<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>)
    target_compile_definitions(${unit} PRIVATE $<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>)
    set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  endforeach()
endfunction()

get_property(layers GLOBAL PROPERTY SHAPEJIT_LAYERS)
shapejit_lint_unit(lint_library ${layers} shapejit_operands shapejit_problems)

get_directory_property(tests DIRECTORY tests BUILDSYSTEM_TARGETS)
list(FILTER tests INCLUDE REGEX "^test_")
list(REMOVE_ITEM tests test_eigen)  # by itself, it has Eigen as a system header
shapejit_lint_unit(lint_tests ${tests})
