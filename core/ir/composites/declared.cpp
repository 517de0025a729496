// Stand-ins for declared ops. A pass that knows only an op's family must be right for any function of that family, so
// each op gets one at random: irregular, and different for every name and every value of its other arguments.

#include "axcheck/ir/composites/definition.h"
#include "axcheck/ir/random.h"

namespace axcheck::composites {
namespace {

Random random_for(const Definition& in) {
  return Random(std::ranges::fold_left(in.get<std::string>("op") + in.get<std::string>("arguments"), uint64_t{0}, mix));
}

Value wave(Definition& in, Value x, Random& random) {
  const Value scaled = in.scaled(in.cast(x, DType::f32), random.uniform(0.5, 1.5));
  return in.apply("sin", {in.apply("add", {scaled, in.number(scaled, random.uniform(0.5, 3))})});
}

/// `x` lies between -1 and 1.
Value as_result(Definition& in, Value x) {
  const auto& name = in.get<std::string>("to");
  const DType dtype = name.empty() ? in.dtype(in[0]) : dtype_named(name).value_or(DType::unknown);
  in.require(is_modelled(dtype), "the result's type is unknown");
  if (dtype == DType::boolean) return in.apply("less", {x, in.number(x, 0)});
  return in.cast(is_float(dtype) ? x : in.scaled(in.apply("add", {x, in.number(x, 1.25)}), 50), dtype);
}

}  // namespace

Value declared(Definition& in) {
  Random random = random_for(in);
  Value x = wave(in, in[0], random);
  for (const Value operand : in.operands() | std::views::drop(1))
    x = wave(in, in.apply("sub", {x, wave(in, operand, random)}), random);
  return as_result(in, x);
}

Value declared_along(Definition& in) {
  Random random = random_for(in);
  const int axis = in.axis(in.get<int64_t>("axis"), in.rank(in[0]));
  Shape line(in.rank(in[0]) - axis, 1);
  line[0] = in.fixed(in.shape(in[0])[axis]);
  const Value x = wave(in, in[0], random);
  const Value by_place = in.table(DType::f32, line, [&](int64_t) { return random.uniform(-1, 1); });
  return as_result(in, wave(in, in.add(Softmax{axis, true}, {in.apply("add", {x, by_place})}), random));
}

}  // namespace axcheck::composites
