#include <gmock/gmock.h>

#include <sstream>
#include <string>
#include <utility>

#include "text/parser.hpp"

namespace shapejit::ops {
namespace {

// The name that the refusal of `body` suggests, or nothing.
std::string suggested_for(const std::string& body) {
  try {
    text::parse("(a, x1, bias, weight) -> " + body);
  } catch (const Error& error) {
    const std::string message = error.what();
    const std::string start = "did you mean '";
    const std::size_t at = message.find(start);
    if (at == std::string::npos) return "";
    return message.substr(at + start.size(), message.find("'?", at) - at - start.size());
  }
  return "(not refused)";
}

TEST(Suggestion, NamesWhatMeansTheSameOrWasMistyped) {
  const std::pair<const char*, const char*> cases[] = {
      {"mod(a, 2)", "remainder"},
      {"ln(a)", "log"},
      {"sine(a)", "sin"},
      {"arctan2(a, a)", "atan2"},
      {"a.astype(f32)", "to"},
      {"LeakyReLU(a)", "leaky_relu"},
      {"layernorm(a)", "layer_norm"},
      {"layer_nrom(a)", "layer_norm"},
      {"tahn(a)", "tanh"},
      {"gelo(a)", "gelu"},
      {"rellu(a)", "relu"},
      {"sofmax(a)", "softmax"},
      {"maximun(a)", "maximum"},
      {"clmp(a)", "clamp"},
      {"sum(a, axis=0)", "dim"},
      {"roll(a, 1, axis=0)", "dims"},
      {"sum(a, 0, keepdims=True)", "keepdim"},
      {"var(a, ddof=0)", "correction"},
      {"a.to(float32)", "f32"},
      {"a.to(BFloat16)", "bf16"},
      {"a.to(uint32)", "u32"},
      {"a * wieght", "weight"},
      {"a * Bias", "bias"},
      {"a * NaN", "nan"},
  };
  for (const auto& [body, name] : cases) EXPECT_EQ(suggested_for(body), name) << body;
}

TEST(Suggestion, IsSilentAboutWhatOnlyLooksAlike) {
  std::istringstream operators(
      "argsort cummax nanmean nanmax sort median det cov cot coth acoth "
      "cbrt "
      "exp10 log3 expm sqrtm erfcx erfinv isin isnat vdot addr glu rrelu softmin softsign bilinear "
      "instance_norm "
      "relu_ add_ relu_backward elu_backward logical_nand bitwise_nor modf frexp hstack fliplr nanprod");
  for (std::string name; operators >> name;) EXPECT_EQ(suggested_for(name + "(a)"), "") << name;
  for (const char* body : {"pi", "e", "b", "x2", "height", "a.to(u128)", "a.to(f8)", "a.to(uint4)",
                           "a.to(int)", "add(a, a, beta=1)", "sum(a, where=a)", "sum(a, out=a)"})
    EXPECT_EQ(suggested_for(body), "") << body;
}

}  // namespace
}  // namespace shapejit::ops
