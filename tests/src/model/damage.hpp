#pragma once

#include <string>

#include "calls/random.hpp"

// Damaged copies of a saved model, for the tests and the fuzzer.
namespace shapejit::test {

// Of format_1.safetensors.
std::string sample_model_path();
std::string sample_model_bytes();

// With one change, most often to a word or a number in the header, whose length it then puts right.
std::string damaged(std::string file, Random& random);

// Whether it loads. If so, and if it is small, it is run and stored again. Only shapejit's Error is caught.
bool try_loading(const std::string& file);

}  // namespace shapejit::test
