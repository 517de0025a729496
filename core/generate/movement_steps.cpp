#include "axcheck/generate/steps.h"
#include "axcheck/ir/normalize.h"

namespace axcheck::steps {
namespace {

/// Bounds that take `count` elements from `first` on, each spelled from the front, from the back or past the end.
Slice::Range spell_range(Builder& builder, int64_t extent, int64_t first, int64_t count, int64_t step) {
  Choices& choices = builder.choices;
  const int64_t stop = first + count * step - (count > 0 ? choices.below(std::abs(step)) * (step > 0 ? 1 : -1) : 0);
  Slice::Range range{0, first, stop, step};
  if (first < extent && choices.percent(25)) range.start = first - extent;
  if (first == (step > 0 ? 0 : extent - 1) && choices.percent(15)) range.start = step > 0 ? -extent - 2 : extent + 2;
  if (stop >= extent) {
    range.end = choices.pick({extent, extent + 3, INT64_MAX});
  } else if (stop < 0) {
    range.end = choices.pick({-extent - 1, -extent - 3, INT64_MIN});
  } else if (choices.percent(25)) {
    range.end = stop - extent;
  }
  return range;
}

Slice::Range draw_range(Builder& builder, const Extent& extent) {
  Choices& choices = builder.choices;
  const int64_t length = builder.hinted(extent);
  int64_t step = choices.pick({1, 1, 1, 1, 1, 2, 3});
  if (builder.dialect() != Dialect::aten && choices.percent(15)) step = -step;
  if (length <= 0) return {0, 0, choices.pick<int64_t>({0, 1, INT64_MAX}), std::abs(step)};
  const int64_t skipped = choices.percent(50) ? choices.below(length) : 0;
  const int64_t most = (length - skipped - 1) / std::abs(step) + 1;
  const int64_t count = choices.percent(3) ? 0 : choices.between(1, most);
  return spell_range(builder, length, step > 0 ? skipped : length - 1 - skipped, count, step);
}

/// One or two distinct axes. The first is often the one that the op before worked along, where offsets add up.
PerAxis<int> draw_few_axes(Builder& builder, Value value) {
  const int rank = builder.rank(value);
  PerAxis<int> axes{builder.choices.below(rank)};
  if (Op last = builder.producer(value).op; is<Slice, Pad, Concat, Split>(last) && builder.choices.percent(50))
    for_each_axis(last, [&](int64_t axis) { axes[0] = valid_axis(axis, rank).index; });
  if (rank > 1 && builder.choices.percent(25)) axes.push_back((axes[0] + builder.choices.between(1, rank - 1)) % rank);
  return axes;
}

std::optional<int64_t> draw_factor(Builder& builder, const Extent& extent) {
  for (const int64_t factor : {builder.choices.pick<int64_t>({2, 3, 4}), int64_t{2}, int64_t{3}}) {
    if (extent != factor && extent != 0 && divide(extent, factor)) return factor;
  }
  return std::nullopt;
}

}  // namespace

Permutation sorting(const PerAxis<int>& keys) {
  Spelled sources = AxisSet::all(keys.size()).spelled();
  std::ranges::sort(sources, {}, [&](int64_t axis) { return std::pair(keys[axis], axis); });
  return Permutation(sources);
}

Value companion(Builder& builder, const Walk& walk, DType dtype, const Shape& shape) {
  Choices& choices = builder.choices;
  if (choices.percent(25)) {
    const auto fits = [&](const Node&, const Type& type) { return type.dtype == dtype && type.shape == shape; };
    if (const std::optional<Value> found = builder.existing(fits)) return *found;
  }
  const auto source = [&](const Shape& stored) {
    return stored.is_static() && choices.percent(45) ? builder.constant(dtype, stored) : builder.input(dtype, stored);
  };
  if (shape.rank() < 2 || shape.size() > walk.keys.size() || choices.percent(55)) return source(shape);
  const Permutation undo = choices.percent(15) ? builder.draw_permutation(shape.rank())
                                               : sorting({walk.keys.end() - shape.rank(), walk.keys.end()});
  const Value stored = source(undo.apply(shape));
  return undo.is_identity() ? stored : builder.add(builder.spell(undo.inverse()), {stored}).value_or(stored);
}

bool permute_by(Builder& builder, Walk& walk, const Permutation& order) {
  if (!builder.advance(walk, builder.spell(order))) return false;
  walk.keys = order.apply(walk.keys);
  return true;
}

bool permute(Builder& builder, Walk& walk) {
  return permute_by(builder, walk, builder.draw_permutation(builder.rank(walk.value)));
}

bool unpermute(Builder& builder, Walk& walk) {
  Choices& choices = builder.choices;
  const Permutation undo = sorting(walk.keys);
  if (undo.rank() < 2 || !choices.percent(20)) return permute_by(builder, walk, undo);
  if (choices.percent(40)) return permute_by(builder, walk, undo.inverse());
  Spelled near = undo.spelled();
  const int first = choices.below(undo.rank());
  std::swap(near[first], near[choices.below(undo.rank())]);
  return permute_by(builder, walk, Permutation(near));
}

bool unsqueeze(Builder& builder, Walk& walk) {
  Choices& choices = builder.choices;
  const int rank = builder.rank(walk.value) + (choices.percent(20) ? 2 : 1);
  if (rank > kMaxRank) return false;
  PerAxis<int> positions{choices.below(rank)};
  if (rank - builder.rank(walk.value) == 2) positions.push_back((positions[0] + choices.between(1, rank - 1)) % rank);
  Unsqueeze op;
  for (const int position : positions) op.axes.push_back(builder.spell(position, rank));

  // A unit axis could have been stored anywhere, so any key for it makes a closing permute that is right.
  PerAxis<int> keys = walk.keys;
  std::ranges::sort(positions);
  for (const int position : positions) {
    const int last = keys.empty() ? 0 : std::ranges::max(keys) + Builder::kKeySpacing;
    const int neighbour = choices.percent(50) ? choices.below(keys.size() + 1) : position;
    keys.insert(keys.begin() + position, neighbour < std::ssize(keys) ? keys[neighbour] - 1 : last);
  }
  Shape target = builder.shape(walk.value);
  for (const int position : positions) target.insert(target.begin() + position, 1);
  if (!(choices.percent(25) ? reshape_to(builder, walk, target) : builder.advance(walk, op))) return false;
  walk.keys = keys;
  return true;
}

bool squeeze(Builder& builder, Walk& walk) {
  Choices& choices = builder.choices;
  const Shape shape = builder.shape(walk.value);
  const bool all = choices.percent(20) && shape.is_static();
  Squeeze op;
  Shape target;
  PerAxis<int> keys;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] == 1 && (all || op.axes.empty() || choices.percent(50))) {
      op.axes.push_back(builder.spell(axis, shape.rank()));
    } else {
      target.push_back(shape[axis]);
      keys.push_back(walk.keys[axis]);
    }
  }
  if (op.axes.empty()) return false;
  choices.shuffle(op.axes);
  if (!(choices.percent(25) ? reshape_to(builder, walk, target) : builder.advance(walk, all ? Squeeze{} : op)))
    return false;
  walk.keys = keys;
  return true;
}

bool reshape_to(Builder& builder, Walk& walk, const Shape& target) {
  Choices& choices = builder.choices;
  const Shape shape = builder.shape(walk.value);
  Reshape op{target, target.has_no_elements()};
  if (builder.dialect() == Dialect::onnx && !op.allow_zero) {
    const int chance = choices.pick({0, 60});
    for (int axis = 0; axis < std::min(shape.rank(), target.rank()); ++axis) {
      if (shape[axis] == target[axis] && (!target[axis].is_static() || choices.percent(chance))) op.target[axis] = 0;
    }
  }
  if (!target.empty() && !op.allow_zero) {
    const auto symbolic = std::ranges::find_if_not(op.target, &Extent::is_static);
    if (symbolic != op.target.end() && choices.percent(80)) {
      *symbolic = -1;
    } else if (choices.percent(30)) {
      op.target[choices.below(target.size())] = -1;
    }
  }
  return builder.advance(walk, op);
}

bool reshape(Builder& builder, Walk& walk) {
  Choices& choices = builder.choices;
  Shape target = builder.shape(walk.value);
  PerAxis<int> keys = walk.keys;
  if (target.empty()) return unsqueeze(builder, walk);
  if (choices.percent(15)) {
    // The shape of a permute, with the data in the old order.
    const Permutation order = builder.draw_permutation(target.rank());
    target = order.apply(target);
    keys = order.apply(keys);
  } else {
    for (int edits = choices.pick({1, 1, 1, 2, 3}); edits > 0; --edits) {
      int axis = choices.below(target.size());
      const std::optional<int64_t> factor = draw_factor(builder, target[axis]);
      if (factor && target.rank() < kMaxRank && choices.percent(70)) {
        target[axis] = *divide(target[axis], *factor);
        target.insert(target.begin() + axis + choices.below(2), *factor);
        keys.insert(keys.begin() + axis + 1, keys[axis] + 1);
      } else if (target.rank() > 1) {
        // Prefer neighbours that were neighbours before the permutes too.
        const Permutation places = sorting(keys).inverse();
        const auto together = [&](int first) {
          return places.source_of({first}).index + 1 == places.source_of({first + 1}).index;
        };
        axis %= target.rank() - 1;
        for (int tries = choices.percent(75) ? target.rank() : 0; tries > 0 && !together(axis); --tries)
          axis = (axis + 1) % (target.rank() - 1);
        target[axis] = target[axis] * target[axis + 1];
        target.erase(target.begin() + axis + 1);
        keys.erase(keys.begin() + axis + 1);
      }
    }
  }
  if (!reshape_to(builder, walk, target)) return false;
  walk.keys = keys;
  return true;
}

bool expand(Builder& builder, Walk& walk) {
  Choices& choices = builder.choices;
  Shape target = builder.shape(walk.value);
  bool grows = false;
  for (Extent& extent : target) {
    if (extent == 1 && choices.percent(70)) {
      extent = choices.between(2, 3);
      grows = true;
    } else if (builder.dialect() != Dialect::tflite && (!extent.is_static() || choices.percent(30))) {
      extent = builder.dialect() == Dialect::onnx ? 1 : -1;
    }
  }
  if ((!grows || choices.percent(20)) && target.rank() < kMaxRank) target.insert(target.begin(), choices.between(1, 3));
  return builder.advance(walk, Expand{target});
}

bool slice(Builder& builder, Walk& walk) {
  const Shape shape = builder.shape(walk.value);
  if (shape.empty()) return false;
  Slice op;
  for (const int axis : draw_few_axes(builder, walk.value)) {
    op.ranges.push_back(draw_range(builder, shape[axis]));
    op.ranges.back().axis = builder.spell(axis, shape.rank());
  }
  return builder.advance(walk, std::move(op));
}

bool concat(Builder& builder, Walk& walk) {
  Choices& choices = builder.choices;
  Shape shape = builder.shape(walk.value);
  if (shape.empty()) return false;
  const int axis = choices.below(shape.size());
  Values parts{walk.value};
  for (int more = choices.pick({1, 1, 1, 2}); more > 0; --more) {
    if (choices.percent(40)) shape[axis] = builder.draw_extent();
    parts.push_back(choices.percent(15) ? walk.value : companion(builder, walk, builder.dtype(walk.value), shape));
  }
  choices.shuffle(parts);
  return builder.advance(walk, Concat{builder.spell(axis, shape.rank())}, parts);
}

bool split_only(Builder& builder, Walk& walk) {
  Choices& choices = builder.choices;
  const Shape shape = builder.shape(walk.value);
  if (shape.empty()) return false;
  const int axis = choices.below(shape.size());
  if (!shape[axis].is_static() || shape[axis] < 2) return false;
  int64_t rest = shape[axis].value();
  const int parts = rest >= 3 && choices.percent(30) ? 3 : 2;
  const bool even = rest % parts == 0 && choices.percent(70);
  Split op{builder.spell(axis, shape.rank())};
  for (int left = parts; left > 0; --left) {
    op.sizes.push_back(even || left == 1 ? rest / left : choices.between(1, rest - left + 1));
    rest -= op.sizes.back();
  }
  if (!builder.advance(walk, std::move(op))) return false;
  walk.value.result = choices.below(parts);
  return true;
}

bool split(Builder& builder, Walk& walk) {
  Choices& choices = builder.choices;
  const Shape shape = builder.shape(walk.value);
  if (!split_only(builder, walk)) return false;
  const Split op = *builder.producer(walk.value).as<Split>();
  const int axis = valid_axis(op.axis, shape.rank()).index;
  const bool even = std::ranges::count(op.sizes, op.sizes[0]) == std::ssize(op.sizes);
  Values pieces;
  for (uint32_t result = 0; result < op.sizes.size(); ++result) pieces.push_back({walk.value.node, result});
  if (choices.percent(50)) choices.shuffle(pieces);
  walk.value = pieces.back();
  if (choices.percent(35)) {
    const int along = even ? choices.below(shape.size()) : axis;
    if (builder.advance(walk, Concat{builder.spell(along, shape.rank())}, pieces) && choices.percent(50))
      reshape_to(builder, walk, shape);
  } else if (even && choices.percent(50)) {
    builder.advance(walk, Pointwise::named(builder.dtype(walk.value) == DType::boolean ? "xor" : "sub"),
                    {pieces[0], pieces[1]});
  }
  return true;
}

bool pad(Builder& builder, Walk& walk) {
  using enum Pad::Mode;
  Choices& choices = builder.choices;
  const Shape shape = builder.shape(walk.value);
  if (shape.empty()) return false;
  Pad op{{},
         shape.has_no_elements() || !shape.is_static()
             ? constant
             : choices.pick({constant, constant, constant, reflect, edge, wrap})};
  for (const int axis : draw_few_axes(builder, walk.value)) {
    const int64_t extent = builder.hinted(shape[axis]);
    const int64_t widest = op.mode == reflect ? std::min<int64_t>(extent - 1, 2)
                           : op.mode == wrap  ? std::min<int64_t>(extent, 2)
                                              : 2;
    Pad::Margin margin{builder.spell(axis, shape.rank()), choices.between(0, widest), choices.between(0, widest)};
    if (op.mode == constant && shape[axis].is_static() && extent > 1 && choices.percent(20))
      (choices.percent(50) ? margin.before : margin.after) = -1;
    op.margins.push_back(margin);
  }
  Values operands{walk.value};
  if (op.mode == constant && choices.percent(50)) operands.push_back(builder.constant(builder.dtype(walk.value), {}));
  return builder.advance(walk, std::move(op), operands);
}

bool gather(Builder& builder, Walk& walk) {
  Choices& choices = builder.choices;
  const Shape shape = builder.shape(walk.value);
  if (shape.empty()) return false;
  const int axis = choices.below(shape.size());
  if (shape[axis] == 0 || (!shape[axis].is_static() && !shape[axis].name())) return false;
  const double extent = shape[axis].is_static() ? static_cast<double>(shape[axis].value()) : 1;
  Shape picks(choices.pick({0, 1, 1, 1, 2}), 0);
  for (Extent& count : picks) count = choices.percent(40) ? static_cast<int64_t>(extent) : choices.between(1, 3);
  if (shape.size() - 1 + picks.size() > kMaxRank) return false;
  const DType dtype = choices.percent(25) ? DType::i32 : DType::i64;
  const Value indices = builder.constant(dtype, picks, choices.percent(40) ? -extent : 0, extent - 1);
  PerAxis<int> keys = walk.keys;
  keys.insert(keys.erase(keys.begin() + axis), picks.size(), walk.keys[axis]);
  if (!builder.advance(walk, Gather{builder.spell(axis, shape.rank())}, {walk.value, indices})) return false;
  walk.keys = keys;
  return true;
}

bool identity(Builder& builder, Walk& walk) {
  Choices& choices = builder.choices;
  const Shape shape = builder.shape(walk.value);
  const int index = shape.empty() ? 0 : choices.below(shape.size());
  const int64_t axis = builder.spell(index, shape.rank());
  const int64_t extent = shape.empty() ? 0 : builder.hinted(shape[index]);
  const bool reverses = builder.dialect() != Dialect::aten && choices.percent(40);
  if (choices.percent(12)) {
    // A reduction of single elements, which most kinds leave as they are
    using enum Reduce::Kind;
    const Reduce::Kind kind = choices.pick({sum, mean, max, product, sum_squares, argmax});
    if (shape.empty() || shape[index] != 1) return builder.advance(walk, Reduce{kind, {}, choices.percent(50), true});
    return builder.advance(walk, Reduce{kind, {axis}, true});
  }
  switch (choices.below(shape.empty() ? 4 : 10)) {
    case 0: return builder.advance(walk, Pointwise::named("identity"));
    case 1: return builder.advance(walk, Cast{builder.dtype(walk.value)});
    case 2: return reshape_to(builder, walk, shape);
    case 3: return permute_by(builder, walk, Permutation::identity(shape.size()));
    case 4: return builder.advance(walk, Concat{axis});
    case 5: return builder.advance(walk, Expand{shape});
    case 6:
      return builder.advance(walk, reverses && shape[index].is_static() ? Pad{{{axis, 1, -1}}} : Pad{{{axis, 0, 0}}});
    case 7: return builder.advance(walk, Slice{{{axis, 0, extent}}});  // all of it only at the hinted size
    default: return builder.advance(walk, reverses ? Slice{{{axis, -1, INT64_MIN, -1}}} : Slice{{{axis}}});
  }
}

}  // namespace axcheck::steps
