#include "runtime/report/table.hpp"

#include <algorithm>
#include <array>

#include "ir/formatting.hpp"

namespace shapejit::runtime {

std::string table_text(std::string_view alignments, const std::vector<TableRow>& rows) {
  constexpr std::size_t kWidestColumn = 60;  // a longer cell pushes only its own line along
  std::vector<std::size_t> widths(alignments.size());
  for (const TableRow& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], std::min(row[i].size(), kWidestColumn));
  }
  std::string text;
  for (const TableRow& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i)
      text += alignments[i] == '<' ? fmt::format("{:<{}}  ", row[i], widths[i])
                                   : fmt::format("{:>{}}  ", row[i], widths[i]);
    text.replace(text.find_last_not_of(' ') + 1, std::string::npos, "\n");
  }
  return text;
}

std::string quantity_text(double value, std::string_view unit) {
  constexpr std::array kPrefixes{"n", "u", "m", "", "k", "M", "G", "T", "P", "E"};
  if (value == 0) return fmt::format("0 {}", unit);
  std::size_t prefix = 0;
  for (value *= 1e9; value >= 999.5 && prefix + 1 < kPrefixes.size(); value /= 1000) ++prefix;
  return fmt::format("{:.3g} {}{}", value, kPrefixes[prefix], unit);
}

}  // namespace shapejit::runtime
