#include "model/json.hpp"

#include <shapejit/error.hpp>

#include <algorithm>

#include "ir/formatting.hpp"

namespace shapejit::model {

Json parse_json(std::string_view text, std::string_view what) {
  constexpr std::size_t kMostEvents = 64 * kMaxJsonItems;
  std::size_t events = 0;
  std::size_t items = 0;
  // Unbounded, a few bytes of brackets could take hundreds in memory.
  const auto keep_within_limits = [&](int depth, Json::parse_event_t event, const Json& /*value*/) {
    using enum Json::parse_event_t;
    if ((event == object_start && depth > 1) || (event == array_start && depth > 2))
      throw Error(fmt::format("{} nests too deep", what));
    if (depth == 1 && (event == value || event == object_start || event == array_start)) ++items;
    if (items > kMaxJsonItems || ++events > kMostEvents)
      throw Error(fmt::format("{} has too many entries for one of shapejit's models", what));
    return true;
  };
  Json json = Json::parse(text, keep_within_limits, /*allow_exceptions=*/false);
  if (!json.is_structured()) throw Error(fmt::format("{} is not valid JSON", what));
  if (json.size() != items) throw Error(fmt::format("{} has one name twice", what));
  return json;
}

const Json& member_of(const Json& object, const std::string& key, std::string_view what) {
  if (!object.contains(key)) throw Error(fmt::format("{} lacks {}", what, in_quotes(key)));
  return object[key];
}

const std::string& string_in(const Json& object, const std::string& key, std::string_view what) {
  const Json& member = member_of(object, key, what);
  if (!member.is_string()) throw Error(fmt::format("{} in {} is no string", in_quotes(key), what));
  return member.get_ref<const std::string&>();
}

Dims naturals_of(const Json& list, std::string_view what) {
  const auto is_natural = [](const Json& item) {
    return item.is_number_unsigned() && item.get<std::int64_t>() >= 0;
  };
  if (!list.is_array() || list.size() > kMaxRank || !std::ranges::all_of(list, is_natural))
    throw Error(fmt::format("{} must be a list of at most {} integers from 0 to 2^63 - 1", what, kMaxRank));
  Dims naturals;
  for (const Json& item : list) naturals.push_back(item.get<std::int64_t>());
  return naturals;
}

std::string in_quotes(std::string_view name) {
  constexpr std::size_t kLongest = 200;
  return fmt::format("{:?}{}", name.substr(0, kLongest), name.size() > kLongest ? "..." : "");
}

}  // namespace shapejit::model
