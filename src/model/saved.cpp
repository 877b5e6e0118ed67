#include "model/saved.hpp"

#include <shapejit/model.hpp>
#include <shapejit/quantized.hpp>

#include <algorithm>
#include <charconv>
#include <map>
#include <utility>

#include "api/view_operands.hpp"
#include "api/weights.hpp"
#include "graph/inference.hpp"
#include "model/binding.hpp"
#include "model/safetensors.hpp"
#include "runtime/float_mode.hpp"
#include "text/parser.hpp"
#include "text/printer.hpp"

namespace shapejit::model {
namespace {

// A change needs a new number and a new sample in the tests, and must still read the old ones.
constexpr std::uint64_t kFormatVersion = 1;

constexpr const char* kVersionKey = "shapejit.version";
constexpr const char* kFunctionKey = "shapejit.function";
constexpr const char* kDefaultDTypeKey = "shapejit.default_dtype";
constexpr const char* kWeightsKey = "shapejit.weights";
constexpr const char* kExampleKey = "shapejit.example";
constexpr const char* kMetadata = "its metadata";

// A layout for each input: the example's, or the one that a weight declares.
std::vector<ops::Layout> example_layouts(const graph::Graph& graph, std::span<const Dims> example,
                                         std::size_t weights) {
  if (graph.inputs().size() != example.size() + weights) {
    throw Error(fmt::format("its function has {} inputs, but there are {} in its example and {} weights",
                            graph.inputs().size(), example.size(), weights));
  }
  std::vector<ops::Layout> layouts;
  for (const graph::Input& input : graph.inputs()) {
    const std::string what = fmt::format("input '{}'", input.name);
    if (!input.declared) throw Error(what + " of its function declares no shape");
    const bool is_weight = layouts.size() >= example.size();
    Dims shape = is_weight ? Dims() : example[layouts.size()];
    for (const ops::Size& extent : is_weight ? input.declared->shape : ops::SizeList()) {
      if (!extent.places().empty()) throw Error(what + " is a weight, so its shape must be constant");
      shape.push_back(extent.evaluate({}));
    }
    layouts.push_back(row_major_layout(input.declared->dtype, shape, what));
  }
  return layouts;
}

void require_as_declared(const std::string& name, DType dtype, const Dims& shape,
                         const ops::Layout& declared) {
  if (dtype == declared.dtype && shape == declared.shape) return;
  throw Error(fmt::format("weight {} is {}{}, but its function declares {}", in_quotes(name), dtype, shape,
                          declared));
}

// ---- Writing

using NamedTensors = std::map<std::string, Input>;

// Gives the weight's entry in the metadata.
Json add_weight(NamedTensors& tensors, const NamedWeight& weight) {
  Json entry;
  const auto add = [&](const char* key, const std::string& name, const Input& value) {
    if (!tensors.emplace(name, value).second) throw Error("two tensors are named " + in_quotes(name));
    entry[key] = name;
  };
  const Packed* const packed = weight.value.packed();
  if (packed == nullptr || !PackedAccess::format(*packed).is_quantized()) {
    add("tensor", weight.name, weight.value);
    return entry;
  }
  if (!formats::sums_last(PackedAccess::view(*packed).strides()))
    throw Error(fmt::format("weight {} is quantized, so it cannot be transposed", in_quotes(weight.name)));
  const Quantized parts = unpack_quantized(*packed);
  add("tensor", weight.name, parts.codes);
  if (parts.scales.defined()) add("scales", weight.name + ".scales", parts.scales);
  if (parts.zero_points.defined()) add("zero_points", weight.name + ".zero_points", parts.zero_points);
  entry["format"] = parts.format;
  entry["activations"] = PackedAccess::format(*packed).quantizes_activations ? "i8" : "f32";
  return entry;
}

// ---- Reading

void check_version(const Json& metadata) {
  if (!metadata.contains(kVersionKey))
    throw Error("it is a safetensors file with no function of shapejit's; shapejit.torch.save writes one");
  const std::string& text = string_in(metadata, kVersionKey, kMetadata);
  std::uint64_t version = 0;
  const char* const end = std::from_chars(text.data(), text.data() + text.size(), version).ptr;
  if (version == 0 || end != text.data() + text.size())
    throw Error(
        fmt::format("its format has the version {}, which this shapejit does not know", in_quotes(text)));
  if (version > kFormatVersion) {
    throw Error(
        fmt::format("its format has version {}, which needs a newer shapejit; this one reads version {}",
                    version, kFormatVersion));
  }
}

graph::Graph graph_in(const Json& metadata) {
  const std::string& name = string_in(metadata, kDefaultDTypeKey, kMetadata);
  const std::optional<DType> default_float = ops::dtype_named(name);
  if (!default_float || !is_floating(*default_float))
    throw Error(fmt::format("its default dtype is {}, which is no float", in_quotes(name)));
  const std::string& function = string_in(metadata, kFunctionKey, kMetadata);
  try {
    return text::parse(function).in_dialect({ops::Dialect::Library::kPyTorch, *default_float});
  } catch (const Error& error) {
    throw Error(fmt::format("in its function, {}", error.what()));
  }
}

Json list_in(const Json& metadata, const char* key) {
  Json list = parse_json(string_in(metadata, key, kMetadata), key);
  if (!list.is_array()) throw Error(fmt::format("{} is no list", key));
  return list;
}

// Hands out each of a file's tensors once, so that weights take no more memory than the file has bytes.
class WeightReader {
 public:
  explicit WeightReader(const SafetensorsReader& file) : file_(file), unclaimed_(file.list_tensors()) {}

  WeightSource source_of(const Json& entry, const ops::Layout& declared) {
    const std::string& name = string_in(entry, "tensor", kEntry);
    const StoredTensor tensor = claim(name);
    if (!entry.contains("format")) {
      if (entry.size() != 1)
        throw Error(fmt::format("weight {} has further fields, but no format", in_quotes(name)));
      require_as_declared(name, tensor.layout.dtype, tensor.layout.shape, declared);
      return {false, [this, tensor] { return file_.read(tensor); }};
    }
    return {true,
            [this, name, tensor, declared, scales = claim_if_named(entry, "scales"),
             zero_points = claim_if_named(entry, "zero_points"), format = string_in(entry, "format", kEntry),
             activations = string_in(entry, "activations", kEntry)] {
              const Packed weight = pack_quantized(
                  {file_.read(tensor), format, read_if(scales), read_if(zero_points)}, activations);
              require_as_declared(name, weight.dtype(), weight.shape(), declared);
              return weight;
            }};
  }

  void require_all_claimed() const {
    if (!unclaimed_.empty())
      throw Error(
          fmt::format("tensor {} is no weight of its function", in_quotes(unclaimed_.begin()->first)));
  }

 private:
  static constexpr const char* kEntry = "an entry of shapejit.weights";

  StoredTensor claim(const std::string& name) {
    const auto found = unclaimed_.extract(name);
    if (found.empty())
      throw Error(fmt::format("tensor {} is missing, or is given for two weights", in_quotes(name)));
    return found.mapped();
  }

  std::optional<StoredTensor> claim_if_named(const Json& entry, const char* key) {
    return entry.contains(key) ? std::optional(claim(string_in(entry, key, kEntry))) : std::nullopt;
  }

  View read_if(const std::optional<StoredTensor>& tensor) const {
    return tensor ? file_.read(*tensor) : View();
  }

  const SafetensorsReader& file_;
  std::map<std::string, StoredTensor> unclaimed_;
};

// Gives what `work` does.
auto naming_the_file(const char* verb, const std::filesystem::path& path, const auto& work) try {
  return work();
} catch (const Error& error) {
  throw Error(fmt::format("cannot {} {:?}: {}", verb, path.native(), error.what()));
}

}  // namespace

void write_model(const Append& append, const Model& model) {
  const runtime::DefaultFloatMode float_mode;
  const std::vector<ops::Layout> layouts = example_layouts(model.graph, model.example, model.weights.size());
  Json example = Json::array();
  for (const Dims& shape : model.example) example.push_back(std::vector(shape.begin(), shape.end()));
  Json entries = Json::array();
  NamedTensors tensors;
  for (std::size_t input = model.example.size(); const NamedWeight& weight : model.weights) {
    const View& view = *described_view(weight.value);
    require_as_declared(weight.name, view.dtype(), view.shape(), layouts[input++]);
    entries.push_back(add_weight(tensors, weight));
  }
  const std::map<std::string, std::string> metadata{
      {kVersionKey, fmt::to_string(kFormatVersion)},
      {kFunctionKey, text::print(model.graph)},
      {kDefaultDTypeKey, std::string(name_of(model.graph.dialect().default_float))},
      {kWeightsKey, entries.dump()},
      {kExampleKey, example.dump()}};
  graph::infer(graph_in(metadata), layouts);  // which refuses now what loading would
  write_safetensors(append, metadata, tensors);
}

Function read_model(Bytes bytes) {
  const runtime::DefaultFloatMode float_mode;
  const SafetensorsReader file(std::move(bytes));
  check_version(file.metadata());
  WeightReader reader(file);
  const graph::Graph graph = graph_in(file.metadata());
  const Json entries = list_in(file.metadata(), kWeightsKey);
  std::vector<Dims> example;
  for (const Json& shape : list_in(file.metadata(), kExampleKey))
    example.push_back(naturals_of(shape, "a shape in its example"));

  const std::vector<ops::Layout> layouts = example_layouts(graph, example, entries.size());
  std::vector<WeightSource> weights;
  for (const Json& entry : entries)
    weights.push_back(reader.source_of(entry, layouts[example.size() + weights.size()]));
  reader.require_all_claimed();
  return bind_weights(graph, layouts, weights);
}

void save(const std::filesystem::path& path, const Model& model) {
  naming_the_file("save", path,
                  [&] { replace_file(path, [&](const Append& append) { write_model(append, model); }); });
}

Model model_of(const Function& loaded) {
  Model model{FunctionAccess::definition(loaded).graph()};
  const api::Weights& weights = FunctionAccess::weights_of_model(loaded);
  for (const ops::Layout& layout : weights.example()) model.example.push_back(layout.shape);
  for (std::size_t input = weights.free_inputs(); const Input& value : weights.values())
    model.weights.push_back({model.graph.inputs()[input++].name, value});
  return model;
}

}  // namespace shapejit::model

namespace shapejit {

Function load(const std::filesystem::path& path) {
  return model::naming_the_file("load", path, [&] { return model::read_model(model::bytes_of_file(path)); });
}

detail::ModelFacts detail::facts_of(const Function& model) {
  const api::Weights& weights = FunctionAccess::weights_of_model(model);
  ModelFacts facts{weights.free_inputs_text(FunctionAccess::definition(model)),
                   {},
                   {weights.values().begin(), weights.values().end()}};
  for (const ops::Layout& layout : weights.example())
    facts.example.emplace_back(nullptr, layout.dtype, layout.shape);
  return facts;
}

}  // namespace shapejit
