#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "graph/inference.hpp"
#include "graph/schedule.hpp"

// A rewrite turns a graph into another with the same results, before fusion. Each has a file in this folder.
namespace shapejit::graph {

// It comes before the others, which know no composite operators. It gives what explain() should say of them.
std::vector<std::string> expand_composites(TypedGraph& graph);
// It comes next, and gives the graph a further output for each check of computed indices.
std::vector<IndexCheck> find_index_checks(TypedGraph& graph, const Request& request);

void gather_early(TypedGraph& graph, const Request& request);
void store_sources_of_updates(TypedGraph& graph, const Request& request);
void divide_averages(TypedGraph& graph, const Request& request);
void order_unsigned_pools(TypedGraph& graph, const Request& request);
void cast_factors(TypedGraph& graph, const Request& request);
void delay_reshapes_of_rows(TypedGraph& graph, const Request& request);
void nest_long_reductions(TypedGraph& graph, const Request& request);
void multiply_widened_bytes(TypedGraph& graph, const Request& request);
void drop_zero_terms(TypedGraph& graph, const Request& request);
void find_attention(TypedGraph& graph, const Request& request);
void put_channels_last(TypedGraph& graph, const Request& request);
void unroll_short_reductions(TypedGraph& graph, const Request& request);

// The input, or view of one, that has the same values as a node of indices. Those are checked before any
// stage.
std::optional<int> find_in_inputs(const TypedGraph& graph, int id, const Request& request);

// Whether a reduction will be unrolled. That rests on its operand's layout alone, as the order of a sum must.
bool is_short_reduction(const TypedGraph& graph, int id);

// In the order in which they run. Those that add operators, with TypedGraph::rebuild, come before those that
// edit nodes in place.
inline constexpr std::array kRewrites{
    gather_early,    store_sources_of_updates, divide_averages,      order_unsigned_pools,
    cast_factors,    delay_reshapes_of_rows,   nest_long_reductions, multiply_widened_bytes,
    drop_zero_terms, find_attention,           put_channels_last,    unroll_short_reductions};

}  // namespace shapejit::graph
