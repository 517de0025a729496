#pragma once

#include "axcheck/aten/aten.h"

namespace axcheck {

/// What the calls so far have made.
struct Scope {
  Graph graph;
  std::unordered_map<std::string, Values> tensors;
  std::unordered_map<std::string, Extent> sizes;
};

/// One call as it is read, with PyTorch's rules for numbers and for mixed types. Whatever fails throws an Error.
class CallReader {
 public:
  CallReader(Scope& scope, const nlohmann::json& args) : scope_(scope), args_(args) {}

  bool has(const char* name) const { return args_.contains(name) && !args_[name].is_null(); }
  const nlohmann::json& operator[](const char* name) const { return args_.at(name); }
  bool is_tensor(const char* name) const {
    return has(name) && args_[name].contains("v") && scope_.tensors.contains(args_[name]["v"]);
  }
  Value tensor(const char* name = "self") const { return tensor_from(args_.at(name)); }
  Values tensors(const char* name) const;
  Extent extent(const nlohmann::json& value) const;
  Shape extents(const char* name) const;
  int64_t integer(const char* name, int64_t otherwise = 0) const;
  /// A list, or one integer; empty for None.
  Spelled integers(const char* name) const;
  double real(const char* name, double otherwise = 0) const;
  DType dtype_named(const char* name, DType otherwise) const;
  /// An axis of `value`, counted from the front.
  int axis(const char* name, Value value, int more = 0) const;

  Shape shape(Value value) const { return scope_.graph.shape(value); }
  DType dtype(Value value) const { return scope_.graph.type(value).dtype; }
  int rank(Value value) const { return scope_.graph.type(value).rank(); }

  Value add(Op op, Values inputs);
  Values results_of(Value first) const;
  Value apply(std::string_view function, Values inputs) { return add(Pointwise::named(function), std::move(inputs)); }
  Value cast(Value value, DType to);
  Value constant(Tensor data) { return scope_.graph.add_constant(std::move(data)); }
  /// A tensor or a number, as a tensor of this type.
  Value operand(const nlohmann::json& value, DType to);
  /// Tensors and numbers, in the type that PyTorch promotes them to.
  Values promoted(const std::vector<nlohmann::json>& values, bool to_float = false);

  static void support(bool holds);
  static void require(bool holds, std::string_view otherwise);

 private:
  Value tensor_from(const nlohmann::json& value) const;

  Scope& scope_;
  const nlohmann::json& args_;
};

/// Adds what a call of `op`, such as "aten.permute_copy.default", does. Throws an `unmodelled` Error for other ops.
Values read_modelled_call(std::string_view op, CallReader& in);

}  // namespace axcheck
