#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace shapejit::runtime {

using TableRow = std::vector<std::string>;

// Lines of columns that line up. `alignments` has a '<' or a '>' for each column.
std::string table_text(std::string_view alignments, const std::vector<TableRow>& rows);

// Three digits and a decimal prefix, as in "12.4 MB" and "850 ns".
std::string quantity_text(double value, std::string_view unit);

}  // namespace shapejit::runtime
