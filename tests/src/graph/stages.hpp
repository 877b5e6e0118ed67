#pragma once

#include <gmock/gmock.h>

#include <string>
#include <string_view>
#include <vector>

#include "graph/schedule.hpp"
#include "support/schedule_interpreter.hpp"
#include "text/parser.hpp"

// Schedules as text, so that a test is a table of programs and their stages.
namespace shapejit::graph {

using Spellings = std::vector<std::string_view>;

// `request` needs no inputs or outputs.
inline Schedule schedule_of(const Graph& graph, const std::vector<ops::Layout>& inputs,
                            Request request = {}) {
  const std::vector<ops::Layout> outputs = infer(graph, inputs);
  request.inputs = inputs;
  request.outputs = outputs;
  return schedule(graph, request);
}

inline Schedule schedule_of(std::string_view text, const Spellings& inputs, const Request& request = {}) {
  return schedule_of(text::parse(text), test::dense_layouts(inputs), request);
}

// As "matmul+relu; sum".
inline std::string labels_of(const Schedule& schedule) {
  std::vector<std::string> labels;
  for (const Stage& stage : schedule.stages) labels.push_back(stage.label);
  return fmt::to_string(fmt::join(labels, "; "));
}

// The extents, the reads and the writes, as "[2, 3]: 0[6, 2]+1 -> 1[3, 1]". Each access has its buffer, its
// strides and any offset.
inline std::string accesses_of(const Stage& stage) {
  std::string text = fmt::format("{}:", stage.extents);
  const auto list = [&](const std::vector<Access>& accesses) {
    for (const Access& access : accesses) {
      text += fmt::format(" {}{}", access.buffer, access.strides);
      if (access.offset != 0) text += fmt::format("{:+}", access.offset);
      if (access.format.is_packed()) text += fmt::format(" in panels along {}", access.panel_axis);
    }
  };
  list(stage.reads);
  text += " ->";
  list(stage.writes);
  return text;
}

}  // namespace shapejit::graph
