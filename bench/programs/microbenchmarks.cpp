// Registers every row of the tables in workloads/ with Google Benchmark, as TABLE/GROUP/NAME.

#include <benchmark/benchmark.h>
#include <fmt/core.h>
#include <shapejit/function.hpp>

#include <cstdint>
#include <exception>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "cli/operands.hpp"
#include "harness/matmul.hpp"
#include "harness/program.hpp"
#include "harness/running.hpp"

namespace shapejit::bench {
namespace {

/// Each table's name and text.
constexpr std::pair<const char*, const char*> kTables[] = {
#include "workloads.inc"
};

/// A table's cells, by the names of their columns.
using Row = std::map<std::string, std::string>;

struct Workload {
  Job job;
  double flops = 0;
  std::int64_t bytes = 0;  ///< Of the operands' elements, each counted once.
};

std::int64_t bytes_of(const View& view) { return view.numel() * size_of(view.dtype()); }

Workload matmul_workload(const Row& row) {
  const Job job{"matmul",    row.at("dtype"), row.at("batch"), row.at("m"),
                row.at("n"), row.at("k"),     row.at("trans"), "0"};
  const MatmulShape shape = parse_matmul(job);
  const std::int64_t elements = shape.m * shape.k + shape.k * shape.n + shape.m * shape.n;
  return {job, static_cast<double>(2 * shape.batch * shape.m * shape.n * shape.k),
          shape.batch * elements * size_of(shape.dtype)};
}

Workload function_workload(const Row& row) {
  Workload workload{{"recorded-function", row.at("function")}, std::stod(row.at("flops"))};
  std::vector<Input> inputs;
  for (const std::string& operand : split(row.at("operands"), ' ')) {
    const View layout = cli::parse_layout(operand);
    std::string field = fmt::format("input {} 0", name_of(layout.dtype()));
    for (std::size_t dim = 0; dim < layout.rank(); ++dim) {
      field += fmt::format(" {} {}", layout.shape()[dim], layout.strides()[dim]);
    }
    workload.job.push_back(field);
    workload.bytes += bytes_of(layout);
    inputs.emplace_back(layout);
  }
  for (const View& result : Function::parse(row.at("function")).infer(inputs))
    workload.bytes += bytes_of(result);
  return workload;
}

/// A row with its operands made, its kernel compiled, and one call behind it.
struct PreparedRow {
  explicit PreparedRow(const Row& cells)
      : row(cells),
        workload(row.contains("function") ? function_workload(row) : matmul_workload(row)),
        method(prepare(workload.job, arena).at(0)) {
    check(method, arena);
  }

  Row row;
  Workload workload;
  Arena arena{-1};
  Method method;
};

void run_row(benchmark::State& state, const Row& row) try {
  // Google Benchmark calls this several times in a row, while it looks for the number of iterations.
  static std::unique_ptr<PreparedRow> prepared;
  if (!prepared || prepared->row != row) {
    prepared.reset();  // The largest row takes 4 GB.
    prepared = std::make_unique<PreparedRow>(row);
  }
  time_back_to_back(state, prepared->method);
  state.counters["flops"] = {prepared->workload.flops, benchmark::Counter::kIsIterationInvariantRate};
  state.SetBytesProcessed(state.iterations() * prepared->workload.bytes);
} catch (const std::exception& error) {
  throw std::runtime_error(fmt::format("{}: {}", row.at("name"), error.what()));
}

bool register_rows() {
  for (const auto& [table, text] : kTables) {
    std::vector<std::string> lines = split(text, '\n');
    std::erase_if(lines, [](const std::string& line) { return line.empty() || line.starts_with('#'); });
    const std::vector<std::string> columns = split(lines.at(0), '\t');
    for (std::size_t line = 1; line < lines.size(); ++line) {
      Row row;
      for (const std::string& cell : split(lines[line], '\t')) row.emplace(columns.at(row.size()), cell);
      const std::string name = fmt::format("{}/{}/{}", table, row.at("group"), row.at("name"));
      benchmark::RegisterBenchmark(name.c_str(), run_row, row)->UseRealTime()->Unit(benchmark::kMicrosecond);
    }
  }
  return true;
}

[[maybe_unused]] const bool kRegistered = register_rows();

}  // namespace
}  // namespace shapejit::bench
