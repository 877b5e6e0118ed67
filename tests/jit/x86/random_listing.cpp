#include "jit/x86/random_listing.hpp"

#include <array>
#include <bit>
#include <utility>
#include <vector>

#include "calls/random.hpp"
#include "jit/x86/model.hpp"

namespace shapejit::x86 {
namespace {

class ListingWriter {
 public:
  ListingWriter(const Target& target, std::uint64_t seed) : random_(seed), code_(target) {
    for (std::int64_t i = random_.pick({1, 2, 14}); i > 0; --i)
      pointers_.push_back(code_.argument(static_cast<int>(i)));
  }

  Listing write() && {
    scope_.floats.push_back(load_floats());
    scope_.values.push_back(load_words());
    write_block(random_.pick({5, 20, 60, 120}), 0);
    code_.append({Mnemonic::kReturn});
    return std::move(code_);
  }

 private:
  using enum Mnemonic;

  static constexpr int kMostDepth = 3;

  // What may be used at this point.
  struct Scope {
    std::vector<Vec> values;
    std::vector<Vec>
        floats;  // in [1, 2), so that their FMAs give no NaN, whose bits would depend on the form
    std::vector<Vec> masks;
    std::vector<Vec> sums;        // accumulators of integers
    std::vector<Vec> float_sums;  // and of floats
  };

  // Its values end with it. Some go into a result, so that they stay alive until then.
  void write_block(std::int64_t steps, int depth) {
    const Scope outer = scope_;
    for (; steps > 0; --steps) depth < kMostDepth&& random_.percent(7) ? write_loop(depth + 1) : write_step();
    for (const auto list : {&Scope::values, &Scope::floats, &Scope::sums, &Scope::float_sums}) {
      for (std::size_t i = (outer.*list).size(); i < (scope_.*list).size(); ++i) {
        if (list != &Scope::values || random_.percent(kept_percent_)) add_to_result((scope_.*list)[i]);
      }
    }
    scope_ = outer;
  }

  void write_loop(int depth) {
    const auto body = [&] { write_block(random_.pick({1, 4, 12}), depth); };
    if (random_.percent(50)) return code_.repeat(random_.between(2, 3), body);
    if (random_.percent(50))
      return random_.percent(50) ? code_.if_positive(count_, body) : code_.if_zero(count_, body);
    const Gpr counter = code_.local();
    code_.assign(counter, count_);
    code_.while_at_least(counter, random_.between(1, 2), body);
  }

  void write_step() {
    // clang-format off
    switch (random_.below(16)) {
      case 0: return scope_.values.push_back(load_words());
      case 1: return scope_.floats.push_back(random_.percent(50) ? load_floats() : as_float(value()));
      case 2: return scope_.values.push_back(constant());
      case 3: return store(value());
      case 4: return code_.advance(random_.pick(pointers_), 4);
      case 5: case 6: return scope_.values.push_back(code_.define(bytes_, fused(a_float())));
      case 7: return new_accumulator();
      case 8: case 9: case 10: return accumulate();
      case 11: case 12: if (code_.avx512()) return use_masks(); [[fallthrough]];
      default: return scope_.values.push_back(combine());
    }
    // clang-format on
  }

  Address some_words() { return code_.at(random_.pick(pointers_)) + 4 * random_.between(0, 40); }
  Vec load_from(Address address) {
    return code_.load(bytes_, random_.pick({vmovups, vbroadcastss}), address);
  }
  Vec load_words() { return load_from(some_words()); }
  Vec load_floats() { return load_from(code_.at(floats_) + 4 * random_.between(0, 200)); }
  void store(Vec vec) { code_.store(vmovups_store, some_words(), vec); }

  // Results lie beyond the words that stores overwrite, and each pass of a loop adds to them.
  void add_to_result(Vec vec) {
    const Address address = code_.at(results_) + (8192 + 64 * random_.between(0, 100));
    code_.store(vmovups_store, address, code_.op(vpaddd, vec, code_.load(bytes_, vmovups, address)));
  }

  Vec constant() {
    if (random_.percent(60)) return code_.splat(bytes_, 4, random_.pick({0U, 1U, 0x55555555U, 0xFFFFFFFFU}));
    std::array<std::uint64_t, 8> lanes{};
    for (std::uint64_t& pair : lanes) pair = random_.bits();
    return code_.constant(bytes_, lanes.data());
  }

  Vec value() {
    if (random_.percent(10)) return load_words();
    if (!scope_.sums.empty() && random_.percent(10)) return random_.pick(scope_.sums);
    return random_.percent(30) ? scope_.values.back() : random_.pick(scope_.values);
  }

  // A new one dies in the FMA, which lets the allocator choose another form.
  Vec a_float() {
    if (random_.percent(40)) return random_.pick(scope_.floats);
    if (random_.percent(20)) return code_.splat(bytes_, 4, std::bit_cast<std::uint32_t>(1.25F));
    return random_.percent(50) ? load_floats() : as_float(value());
  }

  Vec as_float(Vec bits) {
    const Vec fraction = code_.op(vandps, bits, code_.splat(bytes_, 4, 0x007FFFFF));
    return code_.op(vorps, fraction, code_.splat(bytes_, 4, std::bit_cast<std::uint32_t>(1.0F)));
  }

  Instruction fused(Vec addend) {
    return {.mnemonic = random_.pick({vfmadd231ps, vfnmadd231ps}),
            .tied = addend,
            .a = a_float(),
            .b = a_float()};
  }

  Vec combine() {
    if (random_.percent(15)) return code_.op(vpsrld, value(), 1);
    return code_.define(bytes_,
                        {.mnemonic = random_.pick({vpaddd, vpsubd, vxorps}), .a = value(), .b = value()});
  }

  void new_accumulator() {
    const bool of_floats = random_.percent(50);
    for (std::int64_t i = random_.pick({1, 1, 5}); i > 0; --i) {
      const Vec initial = random_.percent(50) ? code_.define(bytes_, {kClear}) : as_float(value());
      (of_floats ? scope_.float_sums : scope_.sums).push_back(code_.accumulator(initial));
    }
  }

  void accumulate() {
    for (const Vec sum : scope_.float_sums) {
      if (!random_.percent(40)) continue;
      Instruction update = fused(sum);
      update.dst = sum;
      code_.append(update);
    }
    for (const Vec sum : scope_.sums) {
      if (random_.percent(40))
        code_.append({.mnemonic = vpaddd, .dst = sum, .tied = sum, .a = sum, .b = value()});
    }
  }

  Vec new_mask() {
    if (random_.percent(20)) return code_.mask_constant(random_.below(1 << 16));
    if (scope_.masks.empty() || random_.percent(60))
      return code_.define(Vec::kMaskRegister,
                          {.mnemonic = vptestmd, .a = value(), .b = code_.splat(bytes_, 4, 1 << 9)});
    return code_.define(Vec::kMaskRegister, {.mnemonic = random_.pick({kxorw, kandnw}),
                                             .a = random_.pick(scope_.masks),
                                             .b = random_.pick(scope_.masks)});
  }

  void use_masks() {
    for (std::int64_t i = random_.pick({1, 1, 4}); i > 0; --i) scope_.masks.push_back(new_mask());
    for (std::int64_t i = random_.pick({1, 4}); i > 0; --i) {
      const Vec mask = random_.pick(scope_.masks);
      const Instruction zeroing{.mnemonic = vmovups, .b = value(), .mask = mask};
      const Instruction merging{
          .mnemonic = vpsubd, .tied = value(), .a = value(), .b = value(), .mask = mask};
      scope_.values.push_back(code_.define(bytes_, random_.percent(30) ? zeroing : merging));
    }
  }

  test::Random random_;
  Listing code_;
  int bytes_ = code_.target().vector_bytes();
  int kept_percent_ = random_.pick({10, 50, 100});
  Gpr floats_ = code_.argument(ListingState::kFloatsArgument);
  Gpr results_ = code_.argument(1);
  Gpr count_ = code_.counter(Size::symbol(0));
  std::vector<Gpr> pointers_;
  Scope scope_;
};

}  // namespace

Listing random_listing(const Target& target, std::uint64_t seed) {
  return ListingWriter(target, seed).write();
}

}  // namespace shapejit::x86
