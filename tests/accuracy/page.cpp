#include "page.hpp"

#include <cmath>
#include <fstream>
#include <iomanip>
#include <iterator>
#include <sstream>
#include <stdexcept>

#include "replace_file.hpp"

namespace shapejit::accuracy {

std::string input_text(const Function& function, const Worst& worst) {
  std::ostringstream text;
  text << std::hexfloat << '`' << worst.x << '`';
  if (!function.is_unary()) text << ", `" << worst.y << '`';
  return text.str();
}

std::string table_text(std::span<const Row> rows, Variants variants) {
  std::ostringstream text;
  text << "Measured on:";
  for (const test::MathVariant& variant : variants)
    text << (&variant == variants.data() ? " " : "; ") << variant.name;
  text << ".\n\n| Function | Bound | f32 worst | at | f64 worst | at |\n|---|--:|--:|---|--:|---|\n";
  for (const auto& [function, f32, f64] : rows) {
    text << "| `" << function->name << (function->cancelling == nullptr ? "` | " : "` † | ")
         << std::defaultfloat << function->bound << " |" << std::fixed << std::setprecision(2);
    for (const Worst& worst : {f32, f64}) {
      text << ' ' << std::ceil(worst.ulp * 100) / 100 << " | "
           << (worst.ulp > 0 ? input_text(*function, worst) : "") << " |";
    }
    text << '\n';
  }
  return text.str();
}

void publish(const std::string& table, const std::string& path) {
  const std::string opening = "<!-- begin measured -->\n";
  std::ifstream file(path);
  const std::string page(std::istreambuf_iterator<char>(file), {});
  const std::size_t begin = page.find(opening);
  const std::size_t end = page.find("<!-- end measured -->", begin);
  if (end == std::string::npos) throw std::runtime_error(path + " lacks the markers of its table");
  replace_file(path, page.substr(0, begin) + opening + '\n' + table + '\n' + page.substr(end));
}

}  // namespace shapejit::accuracy
