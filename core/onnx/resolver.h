#pragma once

#include <deque>

#include "axcheck/onnx/read_op.h"

namespace axcheck {

/// Spells out, as plain nodes, the ops that are opaque only because of their form: sequences, loops and branches whose
/// course is constant, scatters, gathers and ranges whose indices are, and ops that ONNX defines by others. It serves
/// the verifier, and keeps no spelling.
class Resolver {
 public:
  struct Importer {
    std::function<Status(const onnx::NodeProto&)> read;
    std::function<KnownInput(const std::string&)> known;
    std::function<Status(const std::string&, Tensor)> define_constant;
    std::function<int()> opset;
  };

  explicit Resolver(Importer importer) : importer_(std::move(importer)) {}
  static bool handles(std::string_view op_type);

  /// Has the importer read the node, or what it stands for.
  Status read(const onnx::NodeProto& node);
  /// Makes sure that the importer has a value of this name, although it may be a sequence.
  Status materialise(const std::string& name);

 private:
  static constexpr int64_t kMostElements = int64_t{1} << 24;

  using Names = std::vector<std::string>;
  /// Gives the names of the node's results, or an error if the node must stay as it is.
  using Handler = Result<Names>(const onnx::NodeProto& node);
  Handler empty_sequence, construct, split, at, insert, length, concat, branch, loop, defined;
  Handler dropout, filled, range, scatter, gather_blocks, gather_elements;
  static const std::map<std::string_view, Handler Resolver::*>& handlers();

  Result<Names> call(const onnx::GraphProto& body, const Names& arguments);
  Status bind(const std::string& name, const std::string& value);
  Result<std::string> add(std::string_view type, const Names& inputs, std::optional<int64_t> axis = {});
  std::string constant(Tensor data);
  std::string integers(const Integers& values);
  std::string sequence(Names elements);
  Result<std::string> flat(const std::string& name) { return add("Reshape", {name, integers({-1})}); }
  /// A gather along the first axis, by offsets of this shape.
  Result<std::string> picked(const std::string& from, const Shape& shape, const Integers& offsets);
  std::string fresh_name() { return fmt::format("{}{}", '\0', made_up_++); }

  static std::string input_of(const onnx::NodeProto& node, int slot);
  /// A position that may count back from `size`, and must lie before `end`.
  static Result<size_t> position_in(int64_t position, size_t size, size_t end);
  /// For each row of coordinates on the first axes of `shape`, the number of the block that it names.
  static Result<Integers> block_offsets(const Tensor& indices, const Shape& shape);

  Result<Tensor> data(const std::string& name) const;
  Result<int64_t> integer(const std::string& name) const;
  Result<Shape> static_shape(const std::string& name) const;
  Result<Names> elements(const std::string& name) const;

  Importer importer_;
  std::deque<onnx::NodeProto> nodes_;
  std::unordered_map<std::string, Names> sequences_;
  std::set<std::string> materialised_;
  std::string origin_;  // the name of the model's node that is being read
  int depth_ = 0;
  size_t made_up_ = 0;
};

}  // namespace axcheck
