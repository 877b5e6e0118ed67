#pragma once

#include <shapejit/function.hpp>

#include <string>
#include <vector>

#include "graph/graph.hpp"
#include "model/files.hpp"

// The format of a saved model, which docs/models.md describes.
namespace shapejit::model {

struct NamedWeight {
  std::string name;  // in the file
  Input value;
};

struct Model {
  graph::Graph graph;  // in PyTorch's dialect. Every input is declared, and the weights come last
  std::vector<NamedWeight> weights;  // which are borrowed
  std::vector<Dims> example;         // a shape for each other input
};

// Each throws an Error that does not name the file. What `write_model` accepts, `read_model` reads.
void write_model(const Append& append, const Model& model);
Function read_model(Bytes bytes);

void save(const std::filesystem::path& path, const Model& model);

// What makes a loaded function again.
Model model_of(const Function& loaded);

}  // namespace shapejit::model
