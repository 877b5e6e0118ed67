#include <algorithm>
#include <array>
#include <bit>
#include <stdexcept>
#include <vector>

#include "kernels/matmul/alike_parts.hpp"
#include "kernels/matmul/byte_products.hpp"
#include "kernels/matmul/grid_tile.hpp"
#include "kernels/matmul/matmul.hpp"
#include "kernels/matmul/prefetcher.hpp"
#include "kernels/matmul/quantized_sums.hpp"
#include "kernels/matmul/sums.hpp"
#include "kernels/matmul/tail.hpp"
#include "kernels/nest.hpp"
#include "kernels/pointwise.hpp"
#include "x86/bytes.hpp"
#include "x86/operations.hpp"

namespace shapejit::kernels {
namespace {

using x86::Mnemonic;
using x86::Vec;

// Vectors of finished sums, and the results that their lanes stand for.
struct Sums {
  std::vector<Patch> patches;
  std::vector<Vec> values;

  void push_back(const Patch& patch, Vec value) {
    patches.push_back(patch);
    values.push_back(value);
  }
};

class MatmulGenerator {
 public:
  explicit MatmulGenerator(const Matmul& kernel)
      : kernel_(kernel),
        tile_(kernel.tile),
        emitter_(kernel.target),
        code_(emitter_.code()),
        nest_(code_),
        a_(nest_.add(kernel.a)),
        moving_b_(kernel.b),
        b_(nest_.add(moving_b_)),
        carry_(kernel.carry ? nest_.add(*kernel.carry) : -1),
        epilogue_(emitter_, nest_, kernel.epilogue, 1, kernel.operands, {kBatch, kM, kN}),
        once_(epilogue_.hoist(0)),
        type_(kernel.sum_type()),
        vectors_{code_, tile_.lanes, ir::is_wide(type_)},
        epilogue_vectors_{code_,
                          std::min(tile_.lanes, x86::Vectors::full_width(code_, epilogue_.is_wide()).lanes),
                          epilogue_.is_wide()},
        loader_(vectors_),
        half_loader_({code_, tile_.lanes / 2, vectors_.wide}),
        prefetcher_(code_, nest_, kernel.prefetches.lookaheads),
        sum_(nest_, vectors_, type_) {
    if (kernel.step == ir::SumStep::kByteQuads)
      bytes_.emplace(code_, vectors_.bytes(type_), kernel.signed_bytes);
    if (kernel.unpacking) quantized_.emplace(kernel, emitter_, vectors_, nest_, a_, b_);
  }

  x86::MachineCode generate() {
    if (kernel_.carry && tile_.kind != Tile::Kind::kOuter)
      throw std::logic_error("only outer products carry sums");
    epilogue_.compute_hoisted(once_, epilogue_vectors_);
    tile_.kind == Tile::Kind::kGrid ? walk_grid(0, {}, {}) : walk_matrices();
    return emitter_.finish();
  }

 private:
  void walk_matrices() {
    if (tile_.kind == Tile::Kind::kLanes) hold_shared_factor();
    nest_.walk(kBatch, kernel_.extent(kBatch), {tile_.items, 1}, [&](int items) {
      prefetcher_.start_item();
      if (tile_.kind == Tile::Kind::kLanes) return emit_lanes(items);
      if (kernel_.has_rows_outermost()) {
        walk_rows([&](int rows) {
          prefetcher_.start_along(kM);
          walk_columns([&](int columns) { emit_tile(rows, columns); });
        });
      } else {
        walk_columns([&](int columns) {
          prefetcher_.start_along(kN);
          if (quantized_) quantized_->start_strip();
          walk_rows([&](int rows) { emit_tile(rows, columns); });
        });
      }
    });
  }

  // Tiles that meet other padding get code of their own.
  void walk_grid(std::size_t level, std::array<int, 3> sizes, GridTile::Origin origin) {
    if (level == 0) prefetcher_.start_item();
    if (level == kernel_.order.size()) return emit_grid_tile({sizes[kBatch], sizes[kM], sizes[kN]}, origin);
    const MatmulDim dim = kernel_.order[level];
    const std::array most{tile_.items, tile_.rows, tile_.columns};
    const std::array unit{tile_.lane_items, 1, std::min(tile_.lanes, tile_.columns)};
    const auto window = std::ranges::find(kernel_.windows, dim, &ir::Window::axis);
    const bool has_window = window != kernel_.windows.end();
    const std::vector<AlikeParts> parts = find_alike_parts(
        even_parts(kernel_.extent(dim).constant(), most[dim], unit[dim]), has_window ? &*window : nullptr,
        has_window ? kernel_.extent(window->tap).constant() : 1);
    std::vector<Nest::Run> runs;
    for (const AlikeParts& each : parts) runs.push_back({each.count, each.size});
    auto next = parts.begin();
    nest_.walk_runs(dim, runs, [&](int size) {
      sizes[dim] = size;
      origin[dim] = next++->first;
      walk_grid(level + 1, sizes, origin);
    });
  }

  // `steps` ends in a whole tile or pass, which a count follows with its halves.
  std::vector<int> with_halves(int dim, std::vector<int> steps) const {
    const int grain = kernel_.loops[dim].grain;
    while (steps.back() > grain) steps.push_back(std::max(1, steps.back() / grain / 2) * grain);
    return steps;
  }

  void walk(int dim, int step, const Nest::Body& body) {
    const Matmul::Loop& loop = kernel_.loops[dim];
    if (loop.extent.is_known()) return nest_.walk(dim, loop.extent, {step}, body);
    nest_.walk(dim, loop.extent, with_halves(dim, {step}), body, loop.remainder);
  }

  void walk_evenly(int dim, int most, int unit, const Nest::Body& body) {
    const auto [first, second, third] = even_parts(kernel_.extent(dim).constant(), most, unit);
    nest_.walk_runs(dim, {{first.count, first.size}, {second.count, second.size}, {third.count, third.size}},
                    body);
  }

  void walk_rows(const Nest::Body& body) {
    if (!kernel_.extent(kM).is_known()) return walk(kM, tile_.rows, body);
    walk_evenly(kM, tile_.rows, 1, body);
  }

  // Tiles that are narrower than B's panels move on inside the last of them.
  void walk_columns(const Nest::Body& body) {
    const Matmul::Loop& loop = kernel_.loops[kN];
    const bool in_panels = kernel_.b.strides[kN] != kernel_.b_column_stride;
    if (loop.extent.is_known() && !in_panels && tile_.kind == Tile::Kind::kOuter &&
        tile_.columns % tile_.lanes == 0)
      return walk_evenly(kN, tile_.columns, tile_.lanes, body);
    const bool enters_panel = !loop.extent.is_known() && loop.grain < tile_.columns && in_panels;
    if (!enters_panel) return walk(kN, tile_.columns, body);
    const auto whole_or_rest = [&](int columns) {
      if (columns == tile_.columns) return body(columns);
      moving_b_.strides[kN] = kernel_.b_column_stride;
      nest_.walk_remaining(kN, std::span<const int>(with_halves(kN, {tile_.columns})).subspan(1), body,
                           loop.remainder);
      moving_b_.strides[kN] = kernel_.b.strides[kN];
    };
    nest_.walk(kN, loop.extent, {tile_.columns}, whole_or_rest, 1);
  }

  // Walks all that is summed. `step(k, length)` adds `length` of K, at most `step_length`, from k.
  template <class Step>
  void walk_sum(std::span<const Vec> accumulators, int step_length, const Step& step) {
    const int pass_length = tile_.unroll * step_length;
    const Nest::Body pass = [&](int length) {
      const int steps = static_cast<int>(divide_up(length, step_length));
      for (int i = 0; i < steps; ++i) {
        prefetcher_.emit_share(i, steps);
        step(i * step_length, std::min(step_length, length - i * step_length));
      }
      prefetcher_.end_pass();
    };
    start_prefetching(pass_length);
    sum_.start_tile(accumulators);
    walk_sums_from(static_cast<int>(kernel_.loops.size()) - 1, pass_length, pass);
    prefetcher_.end_tile();
  }

  void start_prefetching(int pass_length) {
    const Size& k = kernel_.extent(pass_dim_);
    std::int64_t passes = divide_up(k.is_known() ? k.constant() : kernel_.prefetches.usual_k, pass_length);
    bool is_exact = k.is_known();
    for (const Matmul::Loop& loop : std::span(kernel_.loops).subspan(pass_dim_ + 1)) {
      passes *= std::max<std::int64_t>(1, loop.extent.constant());
      is_exact &= loop.extent.is_known();
    }
    prefetcher_.start_tile(passes * kernel_.prefetches.usual_further, is_exact);
  }

  void walk_sums_from(int dim, int pass_length, const Nest::Body& pass) {
    if (dim == pass_dim_) return walk_in_blocks(dim, pass_length, pass);
    walk_in_blocks(dim, 1, [&](int) { walk_sums_from(dim - 1, pass_length, pass); });
  }

  // A count is cut at the same places as a known extent.
  void walk_in_blocks(int dim, int step, const Nest::Body& body) {
    const Matmul::Loop& loop = kernel_.loops[dim];
    const auto walk_known = [&](std::int64_t extent) {
      sum_.walk(dim, extent, loop.blocks.shortest(),
                [&](std::int64_t length) { nest_.walk(dim, length, {step}, body); });
    };
    if (loop.extent.is_known()) return walk_known(loop.extent.constant());
    if (!loop.blocks.any()) return walk(dim, step, body);

    const auto [longest, middle, shortest] = loop.blocks.lengths;
    sum_.open_totals();
    const auto block_or_rest = [&](int length) {
      if (length < loop.blocks.shortest()) return body(length);
      walk_known(length);
      sum_.end_block();
    };
    nest_.walk(dim, loop.extent, with_halves(dim, {longest, middle, shortest, step}), block_or_rest,
               loop.remainder);
    sum_.close_totals();
  }

  void prefetch_results(int rows, int columns) {
    constexpr std::int64_t kFarRowBytes = 1536;  // the processor follows an input with nearer rows by itself
    const int inputs = static_cast<int>(kernel_.epilogue.inputs.size());
    for (int index = 1; index <= std::ssize(kernel_.operands); ++index) {
      const PointStrides strides = epilogue_.strides_of(index);
      if (index < inputs && (strides.row.magnitude() < kFarRowBytes || strides.column == 0)) continue;
      const bool along_rows = strides.column.magnitude() <= strides.row.magnitude() || rows == 1;
      const Size run = along_rows ? columns * strides.column : rows * strides.row;
      const Size& between_runs = along_rows ? strides.row : strides.column;
      for (int i = 0; i < (along_rows ? rows : columns) && run.magnitude() <= 8L * kLineBytes; ++i) {
        for (std::int64_t byte = 0; byte < run.constant(); byte += kLineBytes)
          prefetch(code_, nest_.at(epilogue_.pointer_of(index), i * between_runs + byte), false);
      }
    }
  }

  void prefetch_b(const Size& offset) {
    const Prefetches& wanted = kernel_.prefetches;
    if (wanted.b_ahead != 0) prefetch(code_, nest_.at(b_, offset + wanted.b_ahead), wanted.b_to_l1);
  }

  // For a tile that takes so many vectors of B in each step.
  std::vector<Vec> new_accumulators(int count, int b_vectors) {
    if (bytes_) bytes_->start_tile(b_vectors);
    std::vector<Vec> accumulators(count);
    for (Vec& each : accumulators)
      each = code_.accumulator(code_.define(vectors_.bytes(type_), {Mnemonic::kClear}));
    return accumulators;
  }

  // Some cores take twice as long over 512 bits, so columns that fit in 256 use no more.
  bool is_half(int columns) const {
    return vectors_.bytes(type_) == 64 && 2 * columns <= tile_.lanes && ir::is_float(type_) &&
           kernel_.step == ir::SumStep::kSingle;
  }

  // Each step does this with each of its vectors of B, before it is multiplied.
  Vec take_b(int index, Vec b) {
    if (bytes_) bytes_->note_b(index, b);
    return b;
  }

  void accumulate(Vec accumulator, Vec a, Vec b, int b_index, bool half = false) {
    if (bytes_) return bytes_->add(accumulator, a, b, b_index);
    const int bytes = half ? 32 : accumulator.bytes;
    x86::multiply_add(vectors_, kernel_.step, type_, accumulator.as(bytes), a.as(bytes), b.as(bytes));
  }

  // Adds each result's independent sums, which stand a whole tile apart.
  void merge_ways(std::vector<Vec>& accumulators) {
    const std::size_t results = accumulators.size() / tile_.ways;
    if (bytes_) bytes_->finish_tile(std::span(accumulators).first(results));
    for (std::size_t i = accumulators.size(); i-- > results;) {
      const std::size_t way = i / results;
      Vec& into = accumulators[i - std::bit_floor(way) * results];
      into = x86::binary(vectors_, ir::Op::kAdd, type_, into, accumulators[i]);
    }
    accumulators.resize(results);
  }

  void emit_tile(int rows, int columns) {
    if (const int each = tile_.columns / tile_.turns; columns > each)
      return nest_.walk_runs(kN, {{1, each}, {1, columns - each}}, [&](int part) { emit_tile(rows, part); });
    if (kernel_.prefetches.results) prefetch_results(rows, columns);
    if (quantized_) return finish(quantized_tile(rows, columns));
    finish(tile_.kind == Tile::Kind::kDot ? dot_tile(rows, columns) : outer_tile(rows, columns));
  }

  Sums outer_tile(int rows, int columns) {
    const int lanes = tile_.lanes;
    const Operand& b = kernel_.b;
    const Tail tail(vectors_, tile_, columns, kernel_.b_column_stride == size_of(b.dtype));
    const int whole = (columns - 1) / lanes;  // vectors of a row, before its tail
    const int width = whole + 1;
    const int size = rows * whole + static_cast<int>(divide_up(rows, tail.rows()));
    const bool tail_is_half = tail.rows() == 1 && is_half(tail.count());

    const int group = is_transposed(b.dtype, b.strides[kK], kernel_.b_column_stride)
                          ? x86::kChunkBytes / size_of(b.dtype)
                          : 1;
    std::vector<Vec> accumulators = new_accumulators(size * tile_.ways, width);
    std::vector<Vec> b_rows(static_cast<std::size_t>(group) * width);
    walk_sum(accumulators, group, [&](int first_k, int length) {
      for (int v = 0; v < whole; ++v) load_b(first_k, length, group, v * lanes, lanes, &b_rows[v], width);
      load_tail_of_b(first_k, length, group, tail, &b_rows[whole], width);
      for (int k = 0; k < length; ++k) {
        const Vec* const sums = &accumulators[(first_k + k) % tile_.ways * size];
        for (int v = 0; v < width; ++v) take_b(v, b_rows[k * width + v]);
        Vec joined;
        for (int row = 0; row < rows; ++row) {
          const Vec a = loader_.broadcast(
              kernel_.a.dtype,
              nest_.at(a_, row * kernel_.a.strides[kM] + (first_k + k) * kernel_.a.strides[kK]));
          for (int v = 0; v < whole; ++v) accumulate(sums[row * whole + v], a, b_rows[k * width + v], v);
          joined = tail.join(joined, a, row);
          if ((row + 1) % tail.rows() == 0 || row + 1 == rows)
            accumulate(sums[rows * whole + row / tail.rows()], joined, b_rows[k * width + whole], whole,
                       tail_is_half);
        }
      }
    });
    merge_ways(accumulators);

    const int skipped = may_store_twice() ? 0 : tail.overlap();
    std::vector<Vec> sums;
    sums.reserve(static_cast<std::size_t>(rows) * width);
    for (int row = 0; row < rows; ++row) {
      for (int v = 0; v < whole; ++v) sums.push_back(accumulators[row * whole + v]);
      sums.push_back(tail.take_row(accumulators[rows * whole + row / tail.rows()], row, skipped));
    }
    if (kernel_.carry) add_carried_sums(sums, *kernel_.carry, rows, columns);
    return outer_sums(sums, rows, columns, tail.first_column() + skipped);
  }

  void emit_grid_tile(const Block& block, const GridTile::Origin& origin) {
    GridTile tile(kernel_, vectors_, nest_, {a_, b_}, block, origin);
    walk_sum(tile.accumulators(), 1, [&](int index, int) { tile.add_step(index); });
    const std::vector<Vec> results = tile.results();
    if (tile_.lane_items > 1) return finish({tile.patches(), results});
    Sums sums;
    const std::size_t each = results.size() / block.items;
    for (int item = 0; item < block.items; ++item) {
      Sums own = outer_sums(std::span(results).subspan(item * each, each), block.rows, block.columns,
                            (block.columns - 1) / tile_.lanes * tile_.lanes);
      for (std::size_t i = 0; i < own.patches.size(); ++i) {
        for (Point& point : own.patches[i].points) point.item = static_cast<std::int16_t>(item);
        sums.push_back(own.patches[i], own.values[i]);
      }
    }
    finish(sums);
  }

  Sums quantized_tile(int rows, int columns) {
    std::vector<Vec> sums = quantized_.value().sum(rows, columns);
    if (kernel_.carry) add_carried_sums(sums, *kernel_.carry, rows, columns);
    return outer_sums(sums, rows, columns, (columns - 1) / tile_.lanes * tile_.lanes);
  }

  // An output may be the very memory that an input or the carried sums come from.
  bool may_store_twice() const {
    return kernel_.epilogue.inputs.size() == 1 && !kernel_.carry && !transposes_output();
  }

  bool transposes_output() const {
    const Operand& output = kernel_.operands[kernel_.epilogue.inputs.size() - 1];
    return is_transposed(output.dtype, output.strides[kM], output.strides[kN]);
  }

  // They come last, so that the products do not round at their size.
  void add_carried_sums(std::span<Vec> sums, const Operand& carry, int rows, int columns) {
    auto sum = sums.begin();
    for (int row = 0; row < rows; ++row) {
      for (int column = 0; column < columns; column += tile_.lanes, ++sum) {
        const x86::Address address = nest_.at(carry_, row * carry.strides[kM] + column * carry.strides[kN]);
        const Vec carried = loader_.contiguous(carry.dtype, address, std::min(tile_.lanes, columns - column));
        *sum = x86::binary(vectors_, ir::Op::kAdd, type_, *sum, carried);
      }
    }
  }

  // One vector's columns of `length` rows of B, `stride` apart in `rows`.
  void load_b(int first_k, int length, int group, int column, int count, Vec* rows, std::ptrdiff_t stride) {
    const Operand& b = kernel_.b;
    const Size& column_stride = kernel_.b_column_stride;
    const auto offset_of = [&](int k) { return (first_k + k) * b.strides[kK] + column * column_stride; };
    const auto lanes_of = [&](int k) {
      return Patch::along_row(0, 0, count).offsets(code_, {.column = column_stride}, offset_of(k));
    };
    if (column_stride == size_of(b.dtype)) {
      if (column * size_of(b.dtype) % kLineBytes == 0) prefetch_b(offset_of(0));
      *rows = loader_.contiguous(b.dtype, nest_.at(b_, offset_of(0)), count);
    } else if (group > 1 &&
               std::max<std::int64_t>(first_k + length, kernel_.extent(kK).constant()) >= group) {
      // A last, short group steps back to read 16 bytes all the same.
      const int overlap = group - length;
      const auto loaded =
          (is_half(count) ? half_loader_ : loader_).transposed(b.dtype, nest_.at(b_), lanes_of(-overlap));
      for (int k = 0; k < length; ++k) rows[k * stride] = loaded[overlap + k];
    } else {
      for (int k = 0; k < length; ++k) rows[k * stride] = loader_.gather(b.dtype, nest_.at(b_), lanes_of(k));
    }
  }

  void load_tail_of_b(int first_k, int length, int group, const Tail& tail, Vec* rows,
                      std::ptrdiff_t stride) {
    const Operand& b = kernel_.b;
    if (tail.rows() > 1 && kernel_.b_column_stride == size_of(b.dtype) && size_of(b.dtype) >= 4) {
      const Size offset = first_k * b.strides[kK] + tail.first_column() * kernel_.b_column_stride;
      *rows = x86::read_repeated(code_, nest_.at(b_, offset), tail.count() * size_of(b.dtype),
                                 vectors_.bytes(type_));
      return;
    }
    load_b(first_k, length, group, tail.first_column(), tail.count(), rows, stride);
    for (int k = 0; k < length; ++k) rows[k * stride] = tail.spread(rows[k * stride]);
  }

  // Where the output is contiguous down the columns, rows are transposed so that it is stored 16 bytes at a
  // time.
  Sums outer_sums(std::span<const Vec> accumulators, int rows, int columns, int tail_column) {
    const int lanes = tile_.lanes;
    const int width = static_cast<int>(divide_up(columns, lanes));
    const int side = ir::is_wide(type_) ? 2 : 4;

    Sums sums;
    sums.patches.reserve(accumulators.size());
    sums.values.reserve(accumulators.size());
    const int transposed_rows = !transposes_output() ? 0 : rows % side == 1 ? rows - 1 : rows;
    for (int v = 0; v < width && transposed_rows > 0; ++v) {
      // A short last group repeats its last row.
      std::vector<Vec> squares;
      for (int row = 0; row < round_up(transposed_rows, side); ++row) {
        squares.push_back(accumulators[std::min(row, rows - 1) * width + v]);
        if (row % side == side - 1) x86::transpose_chunks(code_, std::span(squares).last(side));
      }
      // All the rows of a few columns go together, since the columns' lines may evict each other.
      for (int i = 0; i < side && v * lanes + i < columns; ++i) {
        for (int row = 0; row < transposed_rows; row += side) {
          Patch patch;
          for (int column = v * lanes + i; column < std::min(columns, (v + 1) * lanes); column += side) {
            for (int j = 0; j < side; ++j)
              patch.push_back({0, static_cast<std::int16_t>(std::min(row + j, rows - 1)),
                               static_cast<std::int16_t>(column)});
          }
          sums.push_back(patch, squares[row + i]);
        }
      }
    }
    for (int row = transposed_rows; row < rows; ++row) {
      for (int v = 0; v < width; ++v) {
        const int first = v + 1 < width ? v * lanes : tail_column;
        sums.push_back(Patch::along_row(row, first, std::min(lanes, columns - first)),
                       accumulators[row * width + v]);
      }
    }
    return sums;
  }

  Sums dot_tile(int rows, int columns) {
    const int size = rows * columns;
    std::vector<Vec> accumulators = new_accumulators(size * tile_.ways, columns);
    walk_sum(accumulators, tile_.lanes, [&](int k, int length) {
      const int way = k / tile_.lanes % tile_.ways;
      // Each vector is loaded at its first use, so only those of the inner loop stay in registers.
      std::vector<Vec> loaded(rows + columns);
      const auto load = [&](int index) {
        if (loaded[index].valid()) return loaded[index];
        const bool is_a = index < rows;
        const Operand& factor = is_a ? kernel_.a : kernel_.b;
        const Size offset = (is_a ? index * factor.strides[kM] : (index - rows) * factor.strides[kN]) +
                            k * factor.strides[kK];
        if (!is_a && k * factor.strides[kK].constant() % kLineBytes == 0) prefetch_b(offset);
        return loaded[index] = is_a ? load_along_k(a_, offset, length)
                                    : take_b(index - rows, load_along_k(b_, offset, length));
      };
      for (int i = 0; i < size; ++i) {
        const int row = rows <= columns ? i % rows : i / columns;
        const int column = rows <= columns ? i / rows : i % columns;
        const Vec a = load(row);
        accumulate(accumulators[way * size + row * columns + column], a, load(rows + column), column);
      }
    });
    merge_ways(accumulators);
    Sums sums;
    std::size_t first = 0;
    for (const Patch& patch : flat_patches(1, rows, columns, tile_.lanes)) {
      const Mnemonic add = ir::is_float(type_) ? Mnemonic::vaddps : Mnemonic::vpaddd;
      sums.push_back(patch, x86::sum_lanes(code_, std::span(accumulators).subspan(first, patch.count),
                                           ir::bits_of(type_) / 8, add));
      first += patch.count;
    }
    return sums;
  }

  // Lanes past `count` are zero.
  Vec load_along_k(int index, const Size& offset, int count) {
    const Operand& factor = nest_.operand(index);
    if (factor.strides[kK] == size_of(factor.dtype))
      return loader_.contiguous(factor.dtype, nest_.at(index, offset), count);
    const x86::Offsets offsets =
        Patch::along_row(0, 0, count).offsets(code_, {.column = factor.strides[kK]}, offset);
    const Vec gathered = loader_.gather(factor.dtype, nest_.at(index), offsets).as(vectors_.bytes(type_));
    if (count == tile_.lanes) return gathered;
    std::array<std::uint8_t, 64> kept{};
    std::fill_n(kept.begin(), count * ir::bits_of(type_) / 8, 0xFF);
    return code_.op(Mnemonic::vandps, gathered, code_.constant(gathered.bytes, kept.data()));
  }

  int known_extent(MatmulDim dim) const { return static_cast<int>(kernel_.extent(dim).constant()); }

  std::vector<Patch> patches_of(int items) const {
    return flat_patches(items, known_extent(kM), known_extent(kN), tile_.columns);
  }

  // What step k multiplies for a patch of results, from A or from B.
  Vec gather_factor(int index, int items, const Patch& patch, int k) {
    const Operand& factor = nest_.operand(index);
    const auto& strides = factor.strides;
    const MatmulDim dim = index == a_ ? kM : kN;
    const x86::Readable span =
        block_span({items, known_extent(dim), known_extent(kK)}, {strides[kBatch], strides[dim], strides[kK]},
                   size_of(factor.dtype));
    return loader_.gather(factor.dtype, nest_.at(index),
                          patch.offsets(code_, {strides[kBatch], strides[kM], strides[kN]}, k * strides[kK]),
                          span);
  }

  // A factor that the whole batch shares is permuted once, and waits in registers or on the stack.
  void hold_shared_factor() {
    const Size& batch = kernel_.extent(kBatch);
    if ((batch.is_known() && batch.constant() < 2L * tile_.items) || kernel_.loops.size() > kFurtherSums)
      return;
    held_factor_ = kernel_.b.strides[kBatch] == 0 ? b_ : kernel_.a.strides[kBatch] == 0 ? a_ : -1;
    if (held_factor_ < 0) return;
    const std::vector<Patch> patches = patches_of(tile_.items);
    for (int k = 0; k < known_extent(kK); ++k) {
      for (const Patch& patch : patches) held_.push_back(gather_factor(held_factor_, tile_.items, patch, k));
    }
  }

  void emit_lanes(int items) {
    const std::vector<Patch> patches = patches_of(items);
    const auto factor_for = [&](int index, std::size_t patch, int k) {
      if (index == held_factor_ && items == tile_.items) return held_[k * patches.size() + patch];
      return gather_factor(index, items, patches[patch], k);
    };
    const std::size_t at_once = Tile::lane_sums_at_once(kernel_.target);
    for (std::size_t first = 0; first < patches.size(); first += at_once) {
      const auto group = std::span(patches).subspan(first, std::min(at_once, patches.size() - first));
      const auto count = static_cast<int>(group.size());
      Sums sums{{group.begin(), group.end()}, new_accumulators(count, count)};
      walk_sum(sums.values, 1, [&](int k, int) {
        for (int i = 0; i < count; ++i) {
          const Vec a = factor_for(a_, first + i, k);
          accumulate(sums.values[i], a, take_b(i, factor_for(b_, first + i, k)), i);
        }
      });
      merge_ways(sums.values);
      finish(sums);
    }
  }

  void finish(const Sums& sums) {
    // An epilogue with 64-bit values takes 32-bit sums half a vector at a time.
    const int lanes = epilogue_vectors_.lanes;
    std::vector<Patch> halves;
    std::vector<std::pair<int, bool>> origins;
    for (int i = 0; i < std::ssize(sums.patches) && lanes < tile_.lanes; ++i) {
      for (int first = 0; first < sums.patches[i].count; first += lanes) {
        halves.push_back(sums.patches[i].slice(first, lanes));
        origins.emplace_back(i, first > 0);
      }
    }
    // Copies of the epilogue hide each other's latency. If it only stores, they need no registers.
    int copies = code_.avx512() ? 4 : 2;
    if (kernel_.epilogue.instructions.size() == 1 && halves.empty())
      copies = static_cast<int>(sums.patches.size());
    epilogue_.emit(epilogue_vectors_, halves.empty() ? sums.patches : halves, copies,
                   [&](int input, int patch) -> Vec {
                     if (input != 0) return {};
                     if (halves.empty()) return sums.values[patch];
                     const Vec whole = sums.values[origins[patch].first];
                     return origins[patch].second ? x86::upper_half(code_, whole) : whole.as(whole.bytes / 2);
                   });
  }

  const Matmul& kernel_;
  Tile tile_;
  int pass_dim_ = kK + tile_.tap_dims;  // the innermost summed dimension that is a loop
  x86::Emitter emitter_;
  x86::Listing& code_;
  Nest nest_;
  int a_;
  Operand moving_b_;  // with the strides by which its pointer moves now
  int b_;
  int carry_;
  Pointwise epilogue_;
  int once_;
  ir::Type type_;
  x86::Vectors vectors_;
  x86::Vectors epilogue_vectors_;
  x86::Loader loader_;
  x86::Loader half_loader_;
  Prefetcher prefetcher_;
  BlockedSum sum_;
  std::optional<ByteProducts> bytes_;
  std::optional<QuantizedSums> quantized_;
  int held_factor_ = -1;
  std::vector<Vec> held_;  // its vector for each step and patch of a whole tile
};

}  // namespace

x86::MachineCode Matmul::generate() const { return MatmulGenerator(*this).generate(); }

}  // namespace shapejit::kernels
