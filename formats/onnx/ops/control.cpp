// Branches, loops and sequences. All are resolved as the model is traced: one branch is taken, a loop is
// unrolled, and a sequence is a list of values.
#include "formats/onnx/ops/common.h"

namespace tenweld::onnx {
namespace {

Results branch(Op op) { return op.run(op.decide(op.value(0)) != 0 ? "then_branch" : "else_branch", {}); }

// What each round of a loop's body gives after the values that it carries on.
class Collected {
 public:
  Collected(Op op, int carried) : carried_(carried), rounds_(std::max(op.output_count() - carried, 0)) {}

  // Leaves only the carried values.
  void take_from(Results& results) {
    if (results.size() < carried_ + rounds_.size()) fail("its body gives too few outputs");
    for (std::size_t at = 0; at < rounds_.size(); ++at) rounds_[at].push_back(results[carried_ + at].tensor);
    results.resize(carried_);
  }

  void append_to(Results& results, const Integers& axes = {}, const Integers& reversed = {}) {
    for (std::size_t at = 0; at < rounds_.size(); ++at) {
      if (rounds_[at].empty()) fail<UnsupportedError>("it never runs, so what it collects has no shape");
      if (at < reversed.size() && reversed[at] != 0) std::ranges::reverse(rounds_[at]);
      results.emplace_back(stack(rounds_[at], at < axes.size() ? static_cast<int>(axes[at]) : 0));
    }
  }

 private:
  std::size_t carried_;
  std::vector<std::vector<Tensor>> rounds_;
};

Results loop(Op op) {
  if (!op.has(0) && !op.has(1)) fail("it has neither a count nor a condition, and would never end");
  const std::int64_t most_rounds = op.has(0) ? op.decide(op.value(0)) : INT64_MAX;
  if (!op.has(1)) op.spend(most_rounds);
  Value goes_on = op.has(1) ? op.value(1) : Value::of_sizes({1}, {}, boolean);
  Results state;
  for (int input = 2; input < op.count(); ++input) state.push_back(op.value(input));
  Collected collected(op, static_cast<int>(state.size()));
  for (std::int64_t round = 0; round < most_rounds && (!op.has(1) || op.decide(goes_on) != 0); ++round) {
    state.insert(state.begin(), {Value::of_sizes({round}, {}), goes_on});
    state = op.run("body", std::move(state));
    if (state.empty()) fail("its body gives no condition");
    goes_on = state.front();
    state.erase(state.begin());
    collected.take_from(state);
  }
  collected.append_to(state);
  return state;
}

Results scan(Op op) {
  const int scanned = op.get("num_scan_inputs");
  if (scanned < 1 || scanned > op.count()) fail("it can't scan {} of {} inputs", scanned, op.count());
  const int carried = op.count() - scanned;
  const Integers axes = op.list("scan_input_axes", Integers(scanned));
  const Integers reversed = op.list("scan_input_directions", Integers(scanned));
  if (std::ssize(axes) != scanned || std::ssize(reversed) != scanned)
    fail("it needs an axis and a direction for each scanned input");
  std::vector<Tensor> sources;
  for (int at = 0; at < scanned; ++at) {
    const Tensor source = moveaxis(op[carried + at], static_cast<int>(axes[at]), 0);
    sources.push_back(reversed[at] != 0 ? flip(source, 0) : source);
    if (source.shape(0) != sources.front().shape(0)) fail<ShapeError>("its scanned inputs differ in length");
  }
  Results state;
  for (int input = 0; input < carried; ++input) state.push_back(op.value(input));
  Collected collected(op, carried);
  for (std::int64_t round = 0; round < sources.front().shape(0).value(); ++round) {
    for (const Tensor& source : sources) state.emplace_back(source[round]);
    state = op.run("body", std::move(state));
    collected.take_from(state);
  }
  collected.append_to(state, op.list("scan_output_axes"), op.list("scan_output_directions"));
  return state;
}

// Items are copied, which counts toward the model's size.
std::vector<Value> items_of(Op op) {
  op.spend(std::ssize(op.sequence(0)) / 16);
  return op.sequence(0);
}

// Where the input says, counted from the end if negative; by default, at `last`.
std::int64_t place(Op op, int input, std::int64_t last) {
  const std::int64_t count = std::ssize(op.sequence(0));
  const std::int64_t given = op.has(input) ? op.integer(input) : last;
  if (given < -count || given > last || last < 0)
    fail<IndexError>("position {} is out of range for {} items", given, count);
  return given < 0 ? given + count : given;
}

Results item_at(Op op) { return op.sequence(0)[place(op, 1, std::ssize(op.sequence(0)) - 1)]; }

Results insert(Op op) {
  std::vector<Value> items = items_of(op);
  items.insert(items.begin() + place(op, 2, std::ssize(items)), op[1]);
  return Value::of_sequence(std::move(items));
}

Results erase(Op op) {
  std::vector<Value> items = items_of(op);
  items.erase(items.begin() + place(op, 1, std::ssize(items) - 1));
  return Value::of_sequence(std::move(items));
}

Results split_to_sequence(Op op) {
  const int axis = Call::axis(op.get("axis", 0), op[0].ndim());
  Shape sizes;
  if (op.has(1) && op[1].ndim() > 0) {
    sizes = op.sizes(1);
  } else {
    const Dim size = op.has(1) ? op.size(1) : 1;
    const std::int64_t count = ceil_div(op[0].shape(axis), size).value();
    op.spend(count);
    sizes.assign(count, size);
    if (count > 0) sizes.back() = op[0].shape(axis) - size * (count - 1);
  }
  std::vector<Value> items;
  for (const Tensor& part : split_sizes(op[0], sizes, axis))
    items.emplace_back(op.has(1) || op.flag("keepdims", true) ? part : squeeze(part, axis));
  return Value::of_sequence(std::move(items));
}

Results concat_from_sequence(Op op) {
  std::vector<Tensor> parts;
  for (const Value& item : items_of(op)) parts.push_back(item.tensor);
  return op.flag("new_axis") ? stack(parts, op.get("axis")) : concat(parts, op.get("axis"));
}

}  // namespace

Operators control_operators() {
  return {
      {"ConcatFromSequence", concat_from_sequence, "axis new_axis"},
      {"If", branch, "else_branch then_branch"},
      {"Loop", loop, "body"},
      {"Scan", scan,
       "body num_scan_inputs scan_input_axes scan_input_directions scan_output_axes scan_output_directions",
       9},
      {"SequenceAt", item_at},
      {"SequenceConstruct", [](Op op) -> Results { return Value::of_sequence(Results(op.tensors())); }},
      {"SequenceEmpty", [](Op /*op*/) -> Results { return Value::of_sequence({}); }, "dtype"},
      {"SequenceErase", erase},
      {"SequenceInsert", insert},
      {"SequenceLength", [](Op op) -> Results { return Value::of_sizes({op.sequence(0).size()}, {}); }},
      {"SplitToSequence", split_to_sequence, "axis keepdims"},
  };
}

}  // namespace tenweld::onnx
