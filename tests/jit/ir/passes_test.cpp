// What the builder and the passes take out of a program, and what they must leave in it.
#include "ir/passes.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <limits>
#include <stdexcept>
#include <vector>

#include "ir/builder.hpp"
#include "ir/interpreter.hpp"
#include "math/math.hpp"

namespace shapejit::ir {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

// The operations of a program, without its inputs and constants.
std::vector<Op> operations_of(const Program& program) {
  std::vector<Op> operations;
  for (const Instruction& instruction : program.instructions) {
    if (instruction.args[0] != kNoValue) operations.push_back(instruction.op);
  }
  return operations;
}

// Interprets one element of a program whose inputs and outputs are all f32.
std::vector<float> interpret(const Program& program, std::vector<float> inputs) {
  const auto streams = [](std::vector<float>& values) {
    std::vector<Interpreter::Stream> all;
    all.reserve(values.size());
    for (float& value : values) all.push_back({&value, 0});
    return all;
  };
  std::vector<float> outputs(program.outputs.size());
  Interpreter(program).run(streams(inputs), streams(outputs), 1);
  return outputs;
}

class Passes : public ::testing::Test {
 protected:
  Program finish(Value result) {
    b.output(result, storage_type(result.type()));
    return b.finish();
  }
  Value number(double value) { return b.constant(Type::kF32, value); }

  Builder b;
  Value x = b.input(DType::kF32);
  Value y = b.input(DType::kF32);
};

TEST_F(Passes, ASumOfBytesIsConvertedOnceAndCannotOverflow) {
  const auto byte = [&] { return b.convert(b.input(DType::kU8), Type::kF32); };
  const Value sum = byte() + number(0) + byte() + byte();
  EXPECT_THAT(operations_of(finish(b.select(~(b.abs(sum) < HUGE_VAL), x, sum))),
              ElementsAre(Op::kAdd, Op::kAdd, Op::kConvert));
}

TEST_F(Passes, SumsOfSignedIntegersAndOfFloatsStayAsTheyAre) {
  // Rounding down, 1 + -1 is -0.
  const auto integer = [&] { return b.convert(b.input(DType::kI8), Type::kF32); };
  const Value sum = integer() + integer() + x;
  EXPECT_THAT(operations_of(finish(~(b.abs(sum) < HUGE_VAL))),
              ElementsAre(Op::kConvert, Op::kConvert, Op::kAdd, Op::kAdd, Op::kAnd, Op::kNotLess));
}

TEST_F(Passes, ACommonSubexpressionIsComputedOnce) {
  EXPECT_THAT(operations_of(finish(b.sqrt(x + y) / b.sqrt(y + x))),
              ElementsAre(Op::kAdd, Op::kSqrt, Op::kDiv));
}

TEST_F(Passes, OperandsWhoseOrderMattersKeepIt) {
  EXPECT_NE((x - y).id(), (y - x).id());
  EXPECT_NE(b.min(x, y).id(), b.min(y, x).id());  // they differ for NaN
  EXPECT_NE(number(0.0).id(), number(-0.0).id());
}

TEST_F(Passes, SubexpressionsAreFoundInALongProgram) {
  const auto chain = [&] {
    Value sum = x;
    for (int i = 0; i < 5000; ++i) sum = sum + i;
    return sum.id();
  };
  const ValueId first = chain();
  EXPECT_EQ(chain(), first);
}

TEST_F(Passes, ConstantsFoldInTheirOwnType) {
  EXPECT_EQ(b.constant_value(number(0x1p24) + 1), 0x1p24);
  EXPECT_EQ(b.constant_value(b.constant(Type::kF64, 0x1p24) + 1), 0x1p24 + 1);
  EXPECT_EQ(b.constant_value(b.integer(Type::kI32, 0x7FFFFFFF) + 1), -0x1p31);
  EXPECT_EQ(b.constant_value(b.integer(Type::kI32, 7) / 0), 0);
  EXPECT_EQ(b.select(number(1) < 2, x, y).id(), x.id());
}

TEST_F(Passes, AMathFunctionOfAConstantFoldsAway) {
  const Program program = finish(x * math::log(b, math::exp(b, number(2))));
  EXPECT_THAT(operations_of(program), ElementsAre(Op::kMul));
  EXPECT_FLOAT_EQ(interpret(program, {3, 0})[0], 6);
}

TEST_F(Passes, DeadCodeGoesAndInputsKeepTheirNumbers) {
  math::sin(b, x * y);
  const Program program = finish(y - 1);
  EXPECT_THAT(operations_of(program), ElementsAre(Op::kSub));
  EXPECT_EQ(program.instructions.size(), 3);
  EXPECT_THAT(interpret(program, {10, 20}), ElementsAre(19));
}

TEST_F(Passes, ExactIdentitiesCostNothing) {
  const Value i = b.input(DType::kI32);
  EXPECT_EQ((1 * x / 1).id(), x.id());
  EXPECT_EQ(((i + 0) << 0).id(), i.id());
  EXPECT_EQ(b.bitcast(b.bitcast(x, Type::kI32), Type::kF32).id(), x.id());
  EXPECT_EQ(b.fma(x, 1, y).id(), (x + y).id());
  EXPECT_THAT(operations_of(finish(~(x < y))), ElementsAre(Op::kNotLess));
}

TEST_F(Passes, WhatWouldChangeABitStays) {
  const Value zero_added = x + 0;
  const Value times_zero = zero_added * 0;
  EXPECT_THAT(operations_of(finish(times_zero + 1 + 2)), ElementsAre(Op::kAdd, Op::kMul, Op::kAdd, Op::kAdd));
}

TEST_F(Passes, OnlyAnExactReciprocalReplacesADivision) {
  EXPECT_EQ((x / 8).id(), (x * 0.125).id());
  EXPECT_THAT(operations_of(finish(x / 3 / 0x1p127)), ElementsAre(Op::kDiv, Op::kDiv));
}

TEST_F(Passes, SmallPowersBecomeArithmetic) {
  EXPECT_EQ(math::pow(b, x, number(1)).id(), x.id());
  EXPECT_EQ(math::pow(b, x, number(2)).id(), (x * x).id());
  EXPECT_EQ(math::pow(b, x, number(-1)).id(), (1 / x).id());
}

TEST(StrengthReduction, ARootIsComparedWithoutBeingTaken) {
  constexpr float kInf = std::numeric_limits<float>::infinity();
  for (const float bound : {1.0F, 0.1F, 3.0F, 1e10F}) {
    Builder b;
    const Value root = b.sqrt(b.input(DType::kF32));
    for (const Value mask : {root < bound, root == bound, root > bound})
      b.output(b.select(mask, b.constant(Type::kF32, 1), 0), DType::kF32);
    const Program program = b.finish();
    EXPECT_THAT(operations_of(program), ::testing::Not(::testing::Contains(Op::kSqrt)));

    std::vector<float> squares{0, -0.0F, -1e-45F, 1e-45F, -kInf, kInf, NAN, 3e38F};
    for (int step = -64; step <= 64; ++step) squares.push_back(bound * bound * (1 + step * 0x1p-24));
    for (const float square : squares) {
      const float exact = std::sqrt(square);
      EXPECT_THAT(interpret(program, {square}), ElementsAre(exact < bound, exact == bound, exact > bound))
          << square << " against " << bound;
    }
  }
}

TEST_F(Passes, WhatALoopDoesNotChangeIsHoisted) {
  const Hoisted parts = hoist(finish(x * b.sqrt(y + 5) - y), {false, true});
  EXPECT_THAT(operations_of(parts.outer), ElementsAre(Op::kAdd, Op::kSqrt));
  EXPECT_THAT(operations_of(parts.inner), ElementsAre(Op::kMul, Op::kSub));
  EXPECT_THAT(interpret(parts.outer, {NAN, 4}), ElementsAre(3));
  EXPECT_THAT(interpret(parts.inner, {10, 4, 3}), ElementsAre(26));
}

TEST_F(Passes, AnOutputThatNeverChangesIsHoistedWhole) {
  const Hoisted parts = hoist(finish(y * y), {false, true});
  EXPECT_THAT(operations_of(parts.inner), IsEmpty());
  EXPECT_THAT(interpret(parts.inner, {0, 3, 9}), ElementsAre(9));
}

TEST_F(Passes, HoistingDoesNotReassociate) {
  const Program program = finish(x * y * y);
  const Hoisted parts = hoist(program, {false, true});
  EXPECT_THAT(parts.outer.outputs, IsEmpty());
  EXPECT_EQ(parts.inner, program);
}

TEST_F(Passes, LiveValuesAreCountedWithoutConstants) {
  const Value sum = x + y;
  const Value product = x * y;
  const Value difference = x - y;
  EXPECT_EQ(peak_live_values(finish(b.fma(sum, product, difference) + 1)), 4);
}

TEST_F(Passes, MixedTypesAreRefused) { EXPECT_THROW(x + b.input(DType::kF64), std::logic_error); }

}  // namespace
}  // namespace shapejit::ir
