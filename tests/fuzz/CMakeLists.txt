# The soak test, and the programs for libFuzzer where the build has it.
shapejit_test_helpers(fuzz_verdict verdict.cpp)
target_link_libraries(fuzz_verdict PUBLIC test_calls)

add_executable(shapejit_soak soak.cpp)
shapejit_compile_options(shapejit_soak)
target_compile_options(shapejit_soak PRIVATE -O0)
target_link_libraries(shapejit_soak PRIVATE fuzz_verdict)
add_test(NAME soak COMMAND shapejit_soak 0)

foreach(fuzzer text calls models)
  add_executable(fuzz_${fuzzer} EXCLUDE_FROM_ALL ${fuzzer}_fuzzer.cpp)
  shapejit_compile_options(fuzz_${fuzzer})
  target_link_libraries(fuzz_${fuzzer} PRIVATE fuzz_verdict)
  target_link_options(fuzz_${fuzzer} PRIVATE -fsanitize=fuzzer)
endforeach()
target_link_libraries(fuzz_models PRIVATE test_model_helpers)
