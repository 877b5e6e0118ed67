#include "graph/graph.hpp"

#include <gmock/gmock.h>

#include "text/parser.hpp"

namespace shapejit::graph {
namespace {

TEST(Graph, ListsTheScalarsThatDirectlyScaleAMatmul) {
  const Graph graph =
      text::parse("(a, r: Scalar, s: Scalar, t: Scalar) -> addmm(a, a, a, beta=t, alpha=s + 1) * r");
  EXPECT_THAT(graph.matmul_scales(), ::testing::ElementsAre(3));
}

}  // namespace
}  // namespace shapejit::graph
