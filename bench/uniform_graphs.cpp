#include "uniform_graphs.h"

#include "axcheck/eval/run.h"

namespace axcheck::bench {
namespace {

Tensor random_tensor(Choices& choices, const Shape& shape, double low = -2) {
  Random random(choices.below(INT32_MAX));
  Tensor tensor(DType::f32, shape);
  for (int64_t i = 0; i < tensor.size(); ++i) tensor.set(i, Number::of_real(random.uniform(low, 2)));
  return tensor;
}

Result<Value> random_op(Choices& choices, Graph& graph, Value value) {
  const Shape shape = graph.shape(value);
  const int64_t axis = choices.below(shape.size());
  const int64_t extent = shape.empty() ? 1 : shape[axis].value();
  Spelled order = AxisSet::all(shape.size()).spelled();
  choices.shuffle(order);
  const auto operand = [&] {
    if (choices.percent(50)) return Value{static_cast<NodeId>(choices.below(graph.nodes.size()))};
    return graph.add_constant(
        random_tensor(choices, Shape(shape.begin() + choices.between(0, shape.rank()), shape.end())));
  };
  switch (choices.below(13)) {
    case 0: return graph.add(Permute{order}, {value});
    case 1: return graph.add(Pointwise::named(choices.pick({"relu", "neg", "tanh"})), {value});
    case 2: return graph.add(Pointwise::named(choices.pick({"add", "sub", "mul", "maximum"})), {value, operand()});
    case 3:
      return graph.add(Reduce{choices.pick({Reduce::Kind::sum, Reduce::Kind::mean}), {axis}, choices.percent(50)},
                       {value});
    case 4: return graph.add(Slice{{{axis, 0, choices.between(1, extent)}}}, {value});
    case 5: return graph.add(Unsqueeze{{choices.between(0, shape.rank())}}, {value});
    case 6: return graph.add(Squeeze{{axis}}, {value});
    case 7:
      return graph.add(Reshape{choices.percent(50) ? Permutation(order).apply(shape) : Shape{extent, -1}}, {value});
    case 8: return graph.add(Concat{axis}, {value, operand()});
    case 9: return extent < 2 ? invalid("too short") : graph.add(Split{axis, {1, extent - 1}}, {value});
    case 10: return graph.add(Softmax{axis}, {value});
    case 11: {
      const Value scale =
          graph.add_constant(random_tensor(choices, choices.percent(50) ? Shape{extent} : Shape{}, 0.1));
      return graph.add(Dequantize{axis}, {AX_TRY(graph.add(Quantize{axis, DType::i8}, {value, scale})), scale});
    }
    default:
      if (shape.rank() != 4) return invalid("not an image");
      return graph.add(Composite::named("conv"),
                       {value, graph.add_constant(random_tensor(choices, {2, shape[1], 1, 1}))});
  }
}

}  // namespace

Graph uniform_graph(Choices& choices) {
  Shape shape(choices.between(2, 4), 1);
  for (Extent& extent : shape) extent = choices.between(1, 4);
  Graph graph;
  Value value = graph.add_input("x", {DType::f32, shape});
  while (graph.op_count() < 10) value = random_op(choices, graph, value).value_or(value);
  graph.outputs.push_back({value});
  return without_dead_nodes(std::move(graph));
}

bool are_all_close(const Graph& before, const Graph& after, Choices& choices) {
  constexpr Tolerance kDefaults{1.3e-6, 1e-5};
  if (!validate(after)) return false;
  const Feeds feeds{{"x", random_tensor(choices, before.shape({0}))}};
  const auto run = [&](const Graph& graph) {
    const NodeRunner node = [&](NodeId id, const TensorOperands& operands) {
      return run_op(graph.nodes[id].op, operands, graph.dialect);
    };
    return run_graph(graph, feeds, node).value().front();
  };
  const Tensor wanted = run(before);
  const Tensor got = run(after);
  return wanted.type() == got.type() && std::ranges::none_of(std::views::iota(int64_t{0}, got.size()), [&](int64_t i) {
           return std::abs(got.at(i).real - wanted.at(i).real) >
                  kDefaults.absolute + kDefaults.relative * std::abs(wanted.at(i).real);
         });
}

}  // namespace axcheck::bench
