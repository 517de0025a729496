// What each ATen op means.

#include "axcheck/aten/call.h"
#include "axcheck/aten/spelling.h"

namespace axcheck {
namespace {

using nlohmann::json;
using In = CallReader;
using enum Reduce::Kind;

// Views and movement

Value swapped(In& in, Value x, int first, int second) {
  Spelled order = AxisSet::all(in.rank(x)).spelled();
  std::swap(order[first], order[second]);
  return in.add(Permute{order}, {x});
}

Values permute(In& in) {
  in.require(std::ssize(in.integers("dims")) == in.rank(in.tensor()),
             "invalid permutation: it must name each axis once");
  return {in.add(Permute{in.integers("dims")}, {in.tensor()})};
}

Values flatten(In& in) {
  const Value x = in.tensor();
  Shape shape = in.shape(x);
  const int first = in.axis("start_dim", x);
  const int last = in.axis("end_dim", x);
  in.require(first <= last, "start_dim comes after end_dim");
  shape[first] = Shape(shape.begin() + first, shape.begin() + last + 1).elements();
  shape.erase(shape.begin() + first + 1, shape.begin() + last + 1);
  return {in.add(Reshape{shape}, {x})};
}

Values unflatten(In& in) {
  const Value x = in.tensor();
  Shape shape = in.shape(x);
  const Shape sizes = in.extents("sizes");
  in.support(shape.size() + sizes.size() <= kMaxRank + 1);
  shape.insert(shape.erase(shape.begin() + in.axis("dim", x)), sizes.begin(), sizes.end());
  return {in.add(Reshape{shape}, {x})};
}

Values squeeze(In& in) {
  if (in.has("dim") && in.integers("dim").empty()) return {in.tensor()};
  return {in.add(Squeeze{in.integers("dim")}, {in.tensor()})};
}

Value select(In& in, int64_t index) {
  const Value x = in.tensor();
  const Extent extent = in.shape(x)[in.axis("dim", x)];
  in.require(!extent.is_static() || (index < extent && index >= -extent.value()), "the index is out of range");
  if (!extent.is_static()) return in.add(Gather{in.integer("dim")}, {x, in.operand(index, DType::i64)});
  const int64_t first = index < 0 ? index + extent.value() : index;
  return in.add(Squeeze{{in.integer("dim")}}, {in.add(Slice{{{in.integer("dim"), first, first + 1}}}, {x})});
}

Values concat(In& in) {
  Values parts = in.promoted(in["tensors"]);
  // A vector with no elements may stand among tensors of any rank.
  const auto is_blank = [&](Value part) { return in.shape(part) == Shape{0}; };
  if (!std::ranges::all_of(parts, is_blank)) parts.erase(std::ranges::remove_if(parts, is_blank).begin(), parts.end());
  return {in.add(Concat{in.integer("dim")}, parts)};
}

Values stack(In& in) {
  Values parts = in.promoted(in["tensors"]);
  for (Value& part : parts) part = in.add(Unsqueeze{{in.integer("dim")}}, {part});
  return {in.add(Concat{in.integer("dim")}, parts)};
}

int64_t extent_along_dim(In& in) {
  const Extent extent = in.shape(in.tensor())[in.axis("dim", in.tensor())];
  in.support(extent.is_static() && extent > 0 && extent <= INT32_MAX);
  return extent.value();
}

Values split_by(In& in, int64_t size) {
  in.require(size > 0, "the size is not positive");
  Split op{in.integer("dim")};
  for (int64_t rest = extent_along_dim(in); rest > 0; rest -= size) op.sizes.push_back(std::min(rest, size));
  return in.results_of(in.add(op, {in.tensor()}));
}

Values split_with_sizes(In& in) {
  Split op{in.integer("dim")};
  for (const json& size : in["split_sizes"]) {
    in.support(in.extent(size).is_static());
    op.sizes.push_back(in.extent(size).value());
  }
  return in.results_of(in.add(op, {in.tensor()}));
}

Values pad(In& in) {
  const Value x = in.tensor();
  const json& pads = in["pad"];
  in.support(!in.has("mode") || in["mode"] == "constant");
  in.require(pads.size() % 2 == 0 && std::ssize(pads) <= ptrdiff_t{2} * in.rank(x), "the pads do not suit the rank");
  Pad op;
  for (size_t i = 0; i < pads.size(); i += 2) {
    in.support(pads[i].is_number_integer() && pads[i + 1].is_number_integer());
    if (pads[i] != 0 || pads[i + 1] != 0)
      op.margins.push_back({in.rank(x) - 1 - static_cast<int64_t>(i / 2), pads[i], pads[i + 1]});
  }
  return {in.add(op, in.real("value") == 0 ? Values{x} : Values{x, in.operand(in["value"], in.dtype(x))})};
}

Values repeat(In& in) {
  const Spelled repeats = in.integers("repeats");
  Shape shape = in.shape(in.tensor());
  in.require(repeats.size() >= shape.size(), "there are fewer repeats than axes");
  shape.insert(shape.begin(), repeats.size() - shape.size(), 1);
  Composite op = Composite::named("tile");
  op.set("repeats", Integers(repeats.begin(), repeats.end()));
  return {in.add(op, {shape == in.shape(in.tensor()) ? in.tensor() : in.add(Reshape{shape}, {in.tensor()})})};
}

Values filled(In& in, const json& value, const Shape& shape, DType otherwise) {
  const Value scalar = in.operand(value, in.dtype_named("dtype", otherwise));
  return {shape.empty() ? scalar : in.add(Expand{shape}, {scalar})};
}

Values filled_like(In& in, const json& value) {
  return filled(in, value, in.shape(in.tensor()), in.dtype(in.tensor()));
}

// Arithmetic

Values plain(In& in, const PlainCall& call) {
  const PointwiseFunction& function = *find_pointwise(call.function);
  std::vector<json> arguments{in["self"]};
  if (function.arity == 2)
    arguments.push_back(in[call.second.data()]);  // NOLINT(bugprone-suspicious-stringview-data-usage): a literal
  in.support(!in.has("rounding_mode") && !in.has("decimals"));
  Values operands = in.promoted(arguments, function.name == "div" || (function.roundings > 0 && function.arity == 1));
  if (const DType dtype = in.dtype(operands[0]);
      is_float(dtype) && size_of(dtype) == 2 && (function.name == "mul" || function.name == "div")) {
    // PyTorch does not round a factor without axes to 16 bits.
    const json& factor = arguments[1];
    const bool is_wide = in.is_tensor("other")
                             ? in.rank(in.tensor("other")) == 0 && in.dtype(in.tensor("other")) != dtype
                             : factor.is_number() && round_to(dtype, factor) != factor.get<double>();
    if (is_wide)
      return {
          in.cast(in.apply(function.name, {in.cast(operands[0], DType::f32), in.operand(factor, DType::f32)}), dtype)};
  }
  if (function.has(PointwiseFunction::logical)) {
    for (Value& operand : operands) operand = in.cast(operand, DType::boolean);
  }
  if (in.real("alpha", 1) != 1)
    operands[1] = in.apply("mul", {operands[1], in.operand(in["alpha"], in.dtype(operands[1]))});
  return {in.apply(function.name, operands)};
}

Values clamp(In& in, const char* low, const char* high) {
  std::vector<json> arguments{in["self"]};
  for (const char* bound : {low, high}) {
    if (in.has(bound)) arguments.push_back(in[bound]);
  }
  const Values operands = in.promoted(arguments);
  in.require(operands.size() > 1, "there is no bound");
  return {in.apply(operands.size() == 3 ? "clip" : in.has(low) ? "maximum" : "minimum", operands)};
}

Values where(In& in) {
  const Values choices = in.promoted({in["self"], in["other"]});
  return {in.apply("where", {in.tensor("condition"), choices[0], choices[1]})};
}

Value converted(In& in, bool widens) {
  const DType own = in.dtype(in.tensor());
  return in.cast(in.tensor(), in.dtype_named("dtype", widens && !is_float(own) ? DType::i64 : own));
}

Values reduce(In& in, Reduce::Kind kind) {
  const Value x = converted(in, kind == sum || kind == product);
  in.support(kind != argmax || (in.has("dim") && in.rank(x) > 0));
  in.require(kind != mean || is_float(in.dtype(x)), "it takes floats");
  return {in.add(Reduce{kind, in.integers("dim"), in.integer("keepdim") != 0}, {x})};
}

Values softmax(In& in, bool log) {
  in.support(in.integer("half_to_float") == 0 && in.rank(in.tensor()) > 0);
  return {in.add(Softmax{in.integer("dim"), log}, {converted(in, false)})};
}

Values quantization(In& in, bool quantizes, bool per_channel) {
  const Value x = in.tensor("input");
  const DType quantized = in.dtype_named("dtype", DType::unknown);
  in.support(in.dtype_named("out_dtype", DType::f32) == DType::f32 &&
             in.dtype(x) == (quantizes ? DType::f32 : quantized));
  Values operands{x, in.operand(in[per_channel ? "scales" : "scale"], DType::f32)};
  if (const char* zero = per_channel ? "zero_points" : "zero_point"; in.has(zero))
    operands.push_back(in.operand(in[zero], quantized));
  const int64_t axis = in.integer("axis", 1);
  if (!quantizes) return {in.add(Dequantize{axis}, operands)};
  const Value y = in.add(Quantize{axis, quantized}, operands);
  if (in.integer("quant_min") == lowest_of(quantized) && in.integer("quant_max") == highest_of(quantized)) return {y};
  return {in.apply("clip", {y, in.operand(in["quant_min"], quantized), in.operand(in["quant_max"], quantized)})};
}

// Layers

Values matrices(In& in, int rank) {
  const Values operands{in.tensor(), in.tensor("mat2")};
  const auto batch = [&](size_t side) { return Shape(rank - 2, in.shape(operands[side])[0]); };
  in.require(in.rank(operands[0]) == rank && in.rank(operands[1]) == rank && batch(0) == batch(1),
             "the operands do not suit it");
  return {in.add(MatMul{}, operands)};
}

Values addmm(In& in) {
  Composite op = Composite::named("gemm");
  for (const char* factor : {"alpha", "beta"}) op.set(factor, static_cast<float>(in.real(factor, 1)));
  Values operands{in.tensor("mat1"), in.tensor("mat2")};
  if (in.real("beta", 1) != 0) operands.push_back(in.tensor());  // else even a NaN in it is ignored
  return {in.add(op, operands)};
}

Values linear(In& in) {
  const Value weight = in.tensor("weight");
  in.support(in.rank(weight) == 2);
  Values operands{in.tensor("input"), weight};
  if (in.rank(operands[0]) == 2) {
    Composite op = Composite::named("gemm");
    op.set("transB", 1);
    if (in.has("bias")) operands.push_back(in.tensor("bias"));
    return {in.add(op, operands)};
  }
  // As a Gemm with its flag, so that the transposition is not counted as movement.
  Composite op = Composite::named("fused_matmul");
  op.set("transB", 1);
  const Value product = in.add(op, operands);
  return {in.has("bias") ? in.apply("add", {product, in.tensor("bias")}) : product};
}

/// An argument with one entry for each spatial axis, or one for all.
Integers spatial(In& in, const char* name, size_t count, int64_t standard) {
  const Spelled list = in.integers(name);
  return list.size() > 1 ? Integers(list.begin(), list.end()) : Integers(count, list.empty() ? standard : list[0]);
}

void set_window(In& in, Composite& op, size_t count) {
  Integers pads = spatial(in, "padding", count, 0);
  pads.append_range(Integers(pads));
  op.set("pads", pads);
  op.set("strides", spatial(in, "stride", count, 1));
  op.set("dilations", spatial(in, "dilation", count, 1));
}

Values convolution(In& in) {
  Values operands{in.tensor("input"), in.tensor("weight")};
  in.support(in.rank(operands[0]) == in.rank(operands[1]) && in.rank(operands[0]) > 2);
  if (in.has("bias")) operands.push_back(in.tensor("bias"));
  const size_t count = in.rank(operands[0]) - 2;
  Composite op = Composite::named(in.integer("transposed") != 0 ? "conv_transpose" : "conv");
  set_window(in, op, count);
  op.set("group", in.integer("groups", 1));
  if (in.integer("transposed") != 0) op.set("output_padding", spatial(in, "output_padding", count, 0));
  return {in.add(op, operands)};
}

Values pool(In& in, std::string_view name) {
  in.support(in.rank(in.tensor()) == 4 && !in.has("divisor_override"));
  Composite op = Composite::named(name);
  set_window(in, op, 2);
  op.set("kernel_shape", spatial(in, "kernel_size", 2, 1));
  if (in.integers("stride").empty()) op.set("strides", op.get<Integers>("kernel_shape"));
  op.set("ceil_mode", in.integer("ceil_mode"));
  if (name == "average_pool") op.set("count_include_pad", in.integer("count_include_pad"));
  return {in.add(op, {in.tensor()})};
}

Value parameter(In& in, const char* name, double otherwise, const Shape& shape) {
  return in.has(name) ? in.tensor(name) : in.add(Expand{shape}, {in.operand(otherwise, in.dtype(in.tensor("input")))});
}

Values batch_norm(In& in) {
  const Value mean = in.tensor("running_mean");
  in.support(in.integer("training") == 0);
  Composite op = Composite::named("batch_norm");
  op.set("epsilon", static_cast<float>(in.real("eps")));
  return {in.add(op, {in.tensor("input"), parameter(in, "weight", 1, in.shape(mean)),
                      parameter(in, "bias", 0, in.shape(mean)), mean, in.tensor("running_var")})};
}

Values layer_norm(In& in) {
  const Shape shape = in.extents("normalized_shape");
  Composite op = Composite::named("layer_norm");
  op.set("epsilon", static_cast<float>(in.real("eps")));
  op.set("axis", -shape.rank());
  return {in.add(op, {in.tensor("input"), parameter(in, "weight", 1, shape), parameter(in, "bias", 0, shape)})};
}

Values same(In& in) { return {in.apply("identity", {in.tensor()})}; }
Values reshape(In& in) { return {in.add(Reshape{in.extents(in.has("size") ? "size" : "shape")}, {in.tensor()})}; }
Values to_type(In& in) { return {in.add(Cast{in.dtype_named("dtype", in.dtype(in.tensor()))}, {in.tensor()})}; }

#define READ(...) [](In& in) -> Values { return __VA_ARGS__; }
#define ONE(...) READ(Values{__VA_ARGS__})

// By the op's name, without its overload or "_copy". An op with several results may give only the first ones.
const std::map<std::string_view, Values (*)(In&)> kReaders{
    {"permute", permute},
    {"transpose", ONE(swapped(in, in.tensor(), in.axis("dim0", in.tensor()), in.axis("dim1", in.tensor())))},
    {"t", ONE(in.add(Permute{}, {in.tensor()}))},
    {"view", reshape},
    {"reshape", reshape},
    {"_unsafe_view", reshape},
    {"flatten", flatten},
    {"unflatten", unflatten},
    {"squeeze", squeeze},
    {"unsqueeze", ONE(in.add(Unsqueeze{{in.integer("dim")}}, {in.tensor()}))},
    {"expand", ONE(in.add(Expand{in.extents("size")}, {in.tensor()}))},
    {"slice",
     ONE(in.add(Slice{{{in.integer("dim"), in.integer("start"), in.integer("end", INT64_MAX), in.integer("step", 1)}}},
                {in.tensor()}))},
    {"select", ONE(select(in, in.integer("index")))},
    {"cat", concat},
    {"concat", concat},
    {"stack", stack},
    {"split_with_sizes", split_with_sizes},
    {"split", READ(split_by(in, in.integer("split_size")))},
    {"chunk", READ(split_by(in, (extent_along_dim(in) - 1) / std::max<int64_t>(in.integer("chunks"), 1) + 1))},
    {"unbind", READ(std::views::iota(int64_t{0}, extent_along_dim(in)) |
                    std::views::transform([&](int64_t i) { return select(in, i); }) | std::ranges::to<Values>())},
    {"constant_pad_nd", pad},
    {"pad", pad},
    {"repeat", repeat},
    {"index_select", ONE((in.support(in.rank(in.tensor("index")) == 1),
                          in.add(Gather{in.integer("dim")}, {in.tensor(), in.tensor("index")})))},
    {"embedding", ONE(in.add(Gather{0}, {in.tensor("weight"), in.tensor("indices")}))},
    {"clone", same},
    {"contiguous", same},
    {"alias", same},
    {"detach", same},
    {"lift_fresh", same},
    {"_clone_dim_order", same},
    {"dropout", ONE((in.support(in.integer("train") == 0), in.tensor("input")))},
    {"_to", to_type},
    {"_to_dim_order", to_type},
    {"to", READ((in.support(!in.has("other")), to_type(in)))},
    {"full", READ(filled(in, in["fill_value"], in.extents("size"), in.dtype(in.promoted({in["fill_value"]})[0])))},
    {"zeros", READ(filled(in, 0, in.extents("size"), DType::f32))},
    {"ones", READ(filled(in, 1, in.extents("size"), DType::f32))},
    {"scalar_tensor", READ(filled(in, in["s"], {}, DType::f32))},
    {"full_like", READ(filled_like(in, in["fill_value"]))},
    {"zeros_like", READ(filled_like(in, 0))},
    {"ones_like", READ(filled_like(in, 1))},
    {"clamp", READ(clamp(in, "min", "max"))},
    {"hardtanh", READ(clamp(in, "min_val", "max_val"))},
    {"where", where},
    {"gelu", ONE(in.apply(in["approximate"] == "tanh" ? "gelu_tanh" : "gelu", {in.tensor()}))},
    {"leaky_relu", ONE(in.add(Pointwise{find_pointwise("leaky_relu"), {static_cast<float>(in.real("negative_slope"))}},
                              {in.tensor()}))},
    {"silu", ONE(in.add(Composite::named("swish"), {in.tensor()}))},
    {"rsqrt", ONE(in.apply("reciprocal", {in.apply("sqrt", in.promoted({in["self"]}, true))}))},
    {"sum", READ(reduce(in, sum))},
    {"mean", READ(reduce(in, mean))},
    {"prod", READ(reduce(in, product))},
    {"amax", READ(reduce(in, max))},
    {"amin", READ(reduce(in, min))},
    {"argmax", READ(reduce(in, argmax))},
    {"softmax", READ(softmax(in, false))},
    {"_softmax", READ(softmax(in, false))},
    {"log_softmax", READ(softmax(in, true))},
    {"_log_softmax", READ(softmax(in, true))},
    {"quantize_per_tensor", READ(quantization(in, true, false))},
    {"quantize_per_channel", READ(quantization(in, true, true))},
    {"dequantize_per_tensor", READ(quantization(in, false, false))},
    {"dequantize_per_channel", READ(quantization(in, false, true))},
    {"mm", READ(matrices(in, 2))},
    {"bmm", READ(matrices(in, 3))},
    {"matmul", ONE(in.add(MatMul{}, {in.tensor(), in.tensor("other")}))},
    {"addmm", addmm},
    {"linear", linear},
    {"convolution", convolution},
    {"conv1d", convolution},
    {"conv2d", convolution},
    {"conv3d", convolution},
    {"max_pool2d", READ(pool(in, "max_pool"))},
    {"max_pool2d_with_indices", READ(pool(in, "max_pool"))},
    {"avg_pool2d", READ(pool(in, "average_pool"))},
    {"adaptive_avg_pool2d",
     ONE((in.support(in.extents("output_size").is_all_ones()), in.add(Reduce{mean, {-2, -1}, true}, {in.tensor()})))},
    {"batch_norm", batch_norm},
    {"_native_batch_norm_legit_no_training", batch_norm},
    {"layer_norm", layer_norm},
    {"native_layer_norm", layer_norm},
};

}  // namespace

Values read_modelled_call(std::string_view op, CallReader& in) {
  const std::string_view library = op.substr(0, op.find('.'));
  in.support(library == "aten" || library == "quantized_decomposed" || library == "dim_order_ops");
  std::string_view name = op.substr(library.size() + 1, op.rfind('.') - library.size() - 1);
  if (name.ends_with("_copy")) name.remove_suffix(std::string_view("_copy").size());
  if (const auto reader = kReaders.find(name); reader != kReaders.end()) return reader->second(in);
  const auto* call =
      std::ranges::find(kPlainCalls, name, [](const PlainCall& each) { return each.op.substr(0, each.op.find('.')); });
  in.support(call != kPlainCalls.end());
  return plain(in, *call);
}

}  // namespace axcheck
