#pragma once

#include <cstdint>
#include <vector>

#include "ir/program.hpp"

namespace shapejit::ir {

// How to read a packed factor. Each of its panels is a run of blocks along K, and a block is a header and
// then some parts. Each field of those holds one element for every column of the panel, side by side.
struct Unpacking {
  // What the program makes of one part of one column.
  enum class Form : std::uint8_t {
    kValues,
    // For each group: its unsigned codes, four to a word, and then its scale. The other factor is in Records.
    kCodes,
    kCodesAndOffsets,  // the same, with an offset after each scale, which is added to the group's values
  };

  // The other factor's share of a group: its codes as i8, then these two words.
  struct Record {
    int group;

    int scale_offset() const { return group; }
    // For kCodes, the i32 from which a sum starts, which cancels the code that stands for zero. For
    // kCodesAndOffsets, the f32 sum of its values.
    int sum_offset() const { return group + 4; }
    int bytes() const { return group + 8; }
  };

  // An input of the program.
  struct Field {
    bool in_header = false;
    int offset = 0;  // in its header or part

    bool operator==(const Field&) const = default;
  };

  static constexpr int kLargestActivation = 127;  // in magnitude, among a Record's codes

  Form form = Form::kValues;
  Program program;
  std::vector<Field> fields;
  int panel_columns = 0;
  int header_bytes = 0;  // these and the fields' offsets count all columns of a panel
  int part_bytes = 0;
  int parts = 1;
  int part_values = 1;
  int group = 0;
  int largest_code = 0;
  int zero_code = 0;  // in kCodes

  int block_bytes() const { return header_bytes + parts * part_bytes; }
  int block_values() const { return parts * part_values; }
  // From the start of a block, in its first part.
  int offset_of(const Field& field) const { return field.offset + (field.in_header ? 0 : header_bytes); }
  Record record() const { return {group}; }
  int outputs_of_group() const { return group / 4 + (form == Form::kCodesAndOffsets ? 2 : 1); }
  bool operator==(const Unpacking&) const = default;
};

}  // namespace shapejit::ir
