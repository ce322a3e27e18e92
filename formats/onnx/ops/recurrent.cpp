// RNN, GRU and LSTM, unrolled over the length of the sequence.
#include <functional>

#include "formats/contents.h"
#include "formats/onnx/ops/common.h"

namespace tenweld::onnx {
namespace {

using State = std::vector<Tensor>;  // the hidden state, and then an LSTM's cell

// One direction's weights, and what the node says of its gates.
struct Cell {
  [[nodiscard]] Tensor activate(int which, const Tensor& x) const {
    const std::string& name = activations[which];
    const double bound = op.get("clip", 0.0);
    const Tensor clipped = bound > 0 ? clip(x, -bound, bound) : x;
    if (name == "Sigmoid") return sigmoid(clipped);
    if (name == "Tanh") return tanh(clipped);
    if (name == "Relu") return relu(clipped);
    fail<UnsupportedError>("its activation is {}; it must be Sigmoid, Tanh or Relu", formats::shown(name));
  }

  const Call& op;
  int direction;
  Tensor weight, bias;  // for the hidden state
  std::vector<std::string> activations;
};

// `x` is one step's input, already multiplied by its weight.
using Step = State (*)(const Cell& cell, const Tensor& x, const State& state);

State plain_step(const Cell& cell, const Tensor& x, const State& state) {
  return {cell.activate(0, x + linear(state[0], cell.weight, cell.bias))};
}

State gru_step(const Cell& cell, const Tensor& x, const State& state) {
  const std::vector<Tensor> given = split(x, 3, 1);
  const std::vector<Tensor> weights = split(cell.weight, 3);
  const std::vector<Tensor> biases = split(cell.bias, 3);
  const auto recurrent = [&](int gate, const Tensor& hidden) {
    return linear(hidden, weights[gate], biases[gate]);
  };
  const Tensor keep = cell.activate(0, given[0] + recurrent(0, state[0]));
  const Tensor reset = cell.activate(0, given[1] + recurrent(1, state[0]));
  const Tensor recalled =
      cell.op.flag("linear_before_reset") ? reset * recurrent(2, state[0]) : recurrent(2, reset * state[0]);
  return {(1 - keep) * cell.activate(1, given[2] + recalled) + keep * state[0]};
}

State lstm_step(const Cell& cell, const Tensor& x, const State& state) {
  const std::vector<Tensor> gates = split(x + linear(state[0], cell.weight, cell.bias), 4, 1);
  const auto gate = [&](int which, const Tensor& memory) {
    if (!cell.op.has(7)) return cell.activate(0, gates[which]);
    return cell.activate(0, gates[which] + split(cell.op[7][cell.direction], 3)[which] * memory);
  };
  const Tensor admit = gate(0, state[1]);
  const Tensor keep = cell.op.flag("input_forget") ? 1 - admit : gate(2, state[1]);
  const Tensor memory = keep * state[1] + admit * cell.activate(1, gates[3]);
  return {gate(1, memory) * cell.activate(2, memory), memory};
}

// Gives the hidden state of every step, and then the last state.
State run_direction(const Cell& cell, Step step, const Tensor& steps, State state, bool backward) {
  const std::int64_t length = steps.shape(0).value();
  constexpr int nodes_a_step = 16;
  cell.op.spend(length * nodes_a_step);
  std::vector<Tensor> history(length);
  for (std::int64_t count = 0; count < length; ++count) {
    const std::int64_t time = backward ? length - 1 - count : count;
    State next = step(cell, steps[time], state);
    history[time] = next[0];
    if (cell.op.has(4)) {
      const Tensor is_live = expand_dims(cell.op.of_rank(4, 1), 1) > time;
      history[time] = where(is_live, next[0], 0);
      for (std::size_t at = 0; at < next.size(); ++at) next[at] = where(is_live, next[at], state[at]);
    }
    state = std::move(next);
  }
  state.insert(state.begin(),
               length > 0 ? stack(history) : zeros(joined({0}, state[0].shape()), steps.dtype()));
  return state;
}

Results recur(Op op, Step step, int states, const std::vector<std::string>& usual_activations) {
  const bool batch_first = op.flag("layout");
  const auto in_layout = [&](const Tensor& x) { return batch_first ? swapaxes(x, 0, 1) : x; };
  const Tensor x = in_layout(op.of_rank(0, 3));
  const Tensor weights = op.of_rank(2, 3);
  const std::string_view way = op.choice("direction", {"forward", "reverse", "bidirectional"});
  std::vector<std::vector<Tensor>> outputs(1 + states);
  for (int direction = 0; direction < (way == "bidirectional" ? 2 : 1); ++direction) {
    const std::vector<Tensor> biases =
        split(op.has(3) ? op.of_rank(3, 2)[direction] : zeros({2 * weights.shape(1)}, x.dtype()), 2);
    Cell cell{op, direction, weights[direction], biases[1], usual_activations};
    if (const Attribute* const named = op.find("activations")) {
      const std::size_t count = usual_activations.size();
      if (named->texts.size() < (direction + 1) * count) fail("it names too few activations");
      std::copy_n(named->texts.begin() + direction * count, count, cell.activations.begin());
    }
    State state;
    for (int at = 0; at < states; ++at) {
      state.push_back(op.has(5 + at) ? in_layout(op.of_rank(5 + at, 3))[direction]
                                     : zeros({x.shape(1), weights.shape(2)}, x.dtype()));
    }
    state = run_direction(cell, step, linear(x, op[1][direction], biases[0]), state,
                          way == "reverse" || direction == 1);
    for (int at = 0; at <= states; ++at) outputs[at].push_back(state[at]);
  }
  Results results = batch_first ? moveaxis(stack(outputs[0], 1), 2, 0) : stack(outputs[0], 1);
  for (int at = 1; at <= states; ++at) results.emplace_back(in_layout(stack(outputs[at])));
  return results;
}

}  // namespace

Operators recurrent_operators() {
  return {
      {"GRU", [](Op op) { return recur(op, gru_step, 1, {"Sigmoid", "Tanh"}); },
       "activations clip direction hidden_size layout linear_before_reset", 7},
      {"LSTM", [](Op op) { return recur(op, lstm_step, 2, {"Sigmoid", "Tanh", "Tanh"}); },
       "activations clip direction hidden_size input_forget layout", 7},
      {"RNN", [](Op op) { return recur(op, plain_step, 1, {"Tanh"}); },
       "activations clip direction hidden_size layout", 7},
  };
}

}  // namespace tenweld::onnx
