#pragma once

#include <nlohmann/json.hpp>
#include <shapejit/dims.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

// JSON that anyone may have written. `what` names a value in the Error that refuses it.
namespace shapejit::model {

using Json = nlohmann::json;

// Room for three arrays in each of a function's inputs.
inline constexpr std::size_t kMaxJsonItems = 4096;

// A list or an object of at most kMaxJsonItems, which nests no deeper than a safetensors header does.
Json parse_json(std::string_view text, std::string_view what);

const Json& member_of(const Json& object, const std::string& key, std::string_view what);
const std::string& string_in(const Json& object, const std::string& key, std::string_view what);
// Of at most kMaxRank integers, none of them negative.
Dims naturals_of(const Json& list, std::string_view what);

// In quotes, with escapes, and cut short if it is long.
std::string in_quotes(std::string_view name);

}  // namespace shapejit::model
