# Random trials that the interpreter judges: for the soak test, and for libFuzzer where the build has it.
add_library(fuzz_trials STATIC likeness.cpp oracle.cpp placed.cpp random_trial.cpp trial.cpp
                               ../support/guarded_memory.cpp ../support/usage.cpp)
shapejit_compile_options(fuzz_trials)
shapejit_unity_build(fuzz_trials)
target_compile_options(fuzz_trials PRIVATE $<$<CONFIG:Release>:-O1>)
target_link_libraries(fuzz_trials PUBLIC shapejit_internal)

add_executable(shapejit_soak soak.cpp)
shapejit_compile_options(shapejit_soak)
target_compile_options(shapejit_soak PRIVATE -O0)
target_link_libraries(shapejit_soak PRIVATE fuzz_trials)
add_test(NAME soak COMMAND shapejit_soak 0)

foreach(fuzzer text calls)
  add_executable(fuzz_${fuzzer} EXCLUDE_FROM_ALL ${fuzzer}_fuzzer.cpp)
  shapejit_compile_options(fuzz_${fuzzer})
  target_link_libraries(fuzz_${fuzzer} PRIVATE fuzz_trials)
  target_link_options(fuzz_${fuzzer} PRIVATE -fsanitize=fuzzer)
endforeach()
