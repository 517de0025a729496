#pragma once

#include <gmock/gmock.h>

#include <filesystem>

#include "axcheck/testing/rapidcheck.h"
#include "axcheck/verify/verify.h"

namespace axcheck {

using testing::HasSubstr;

inline const std::filesystem::path kSourceDirectory = AXCHECK_SOURCE_DIR;

/// Throws the error, which fails an example or a property alike.
template <class T>
T must(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().message);
  return *std::move(result);
}

template <class T>
std::string error_of(const Result<T>& result) {
  return result ? "no error" : result.error().message;
}

/// Reads a graph without its header. A semicolon ends a line too.
inline Result<Graph> try_graph(std::string text) {
  std::ranges::replace(text, ';', '\n');
  return parse_graph("axg 1\n" + text);
}
inline Graph graph_of(const std::string& text) { return must(try_graph(text)); }

inline std::vector<double> values_of(const Tensor& tensor) {
  std::vector<double> values(tensor.size());
  for (size_t i = 0; i < values.size(); ++i) values[i] = tensor.at(i).real;
  return values;
}

inline Tensor filled(DType dtype, const Shape& shape, double value) {
  return Tensor::of(dtype, shape, std::vector(shape.elements().value(), Number{value, static_cast<int64_t>(value)}));
}

inline void PrintTo(const Graph& graph, std::ostream* out) { *out << to_text(graph); }
inline void PrintTo(Verdict verdict, std::ostream* out) { *out << format_as(verdict); }

}  // namespace axcheck
