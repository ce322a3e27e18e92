// The gradient rules on the random programs, widened to f64: along a random direction, the compiled gradient
// must match the reference interpreter's finite differences.
#include <gtest/gtest.h>
#include <tenweld/tenweld.h>

#include <cstring>
#include <numeric>

#include "api/core/node.h"
#include "tests/random_programs/generator.h"
#include "tests/random_programs/memory.h"
#include "tests/reference/interpreter.h"

namespace tenweld::proof {
namespace {

using Values = std::vector<double>;

// With f64 for every float, dense inputs and the first call's sizes. Nothing if it is large, or uses a
// float's bits.
std::optional<Program> widened(const Program& narrow) {
  constexpr std::int64_t most_elements = 4000;
  const auto fixed = [&](const ir::Shape& shape) {
    const reference::Sizes sizes = reference::evaluate(narrow.graph, narrow.calls.front(), shape);
    return ir::Shape(sizes.begin(), sizes.end());
  };
  Program wide{.fillings = narrow.fillings, .parameters = narrow.parameters, .seed = narrow.seed};
  wide.graph.inputs.resize(narrow.graph.inputs.size());
  for (Filling& filling : wide.fillings)
    filling = {filling.kind, fixed({filling.low})[0], fixed({filling.end})[0]};
  std::vector<NodeId> ids;
  for (ir::Node node : narrow.graph.nodes()) {
    node.shape = fixed(node.shape);
    node.attributes = node.op == Op::input ? ir::Shape() : fixed(node.attributes);
    if (node.op == Op::bitcast || product(node.shape).constant() > most_elements) return std::nullopt;
    for (NodeId& operand : node.operands) operand = ids[operand];
    if (node.op == Op::parameter) node = {{.dtype = node.dtype, .bits = narrow.parameters[node.bits]}};
    if (ir::is_float(node.dtype)) {
      if (node.op == Op::literal) node.bits = ir::Literal{node.dtype, node.bits}.cast(ir::DType::f64).bits;
      if (node.op == Op::input) wide.fillings[node.bits] = {Filling::Kind::ordinary};
      node.dtype = ir::DType::f64;
    }
    ids.push_back(wide.graph.add(std::move(node)));
  }
  for (const NodeId output : narrow.graph.outputs) {
    if (ir::is_float(narrow.graph[output].dtype)) wide.graph.outputs.push_back(ids[output]);
  }
  return wide;
}

double wave(std::size_t array, std::size_t at) {
  return std::cos(1.3 * static_cast<double>(array) + 0.9 * static_cast<double>(at * at % 1009) + 0.5);
}

Tensor waves(std::size_t array, const tenweld::Shape& shape) {
  Values all(element_count(shape).value());
  for (std::size_t at = 0; at < all.size(); ++at) all[at] = wave(array, at);
  return tensor(all, shape);
}

// The outputs weighted by waves, when each float input has moved along its own. NaN if that is not one
// number.
double reference_loss(const Program& program, double shift) {
  const CallMemory memory(program, {}, {}, 0);
  for (const ir::Node& node : program.graph.nodes()) {
    if (node.op != Op::input || node.dtype != ir::DType::f64) continue;
    std::byte* const bytes = memory.inputs[node.bits].bytes().data();
    for (std::int64_t at = 0; at < product(node.shape).constant(); ++at) {
      const double moved = reference::load(node.dtype, bytes, at).as_double() + shift * wave(node.bits, at);
      std::memcpy(bytes + at * sizeof moved, &moved, sizeof moved);
    }
  }
  const reference::Result result = reference::interpret(program.graph, {}, {}, memory.first_elements);
  double loss = result.index_error == reference::IndexError::forbidden ? 0 : NAN;
  for (std::size_t output = 0; output < result.outputs.size(); ++output) {
    for (std::size_t at = 0; const reference::Element& element : result.outputs[output].elements) {
      const bool is_sharp = element.known && element.high - element.low < 1e-10;
      loss += is_sharp ? std::midpoint(element.low, element.high) * wave(output, at++) : NAN;
    }
  }
  return loss;
}

double compiled_slope(const Program& program) {
  const CallMemory memory(program, {}, {}, 0);
  std::vector<Tensor> given(program.graph.inputs.size());
  std::vector<Tensor> floats;
  std::vector<std::size_t> slots;
  for (const ir::Node& node : program.graph.nodes()) {
    if (node.op != Op::input) continue;
    given[node.bits] = tensor(memory.first_elements[node.bits], product(node.shape).constant(),
                              detail::from_ir(node.dtype), detail::from_ir(node.shape));
    if (node.dtype != ir::DType::f64) continue;
    floats.push_back(given[node.bits]);
    slots.push_back(node.bits);
  }
  const auto replay = [&](const std::vector<Tensor>& own) {
    for (std::size_t at = 0; at < own.size(); ++at) given[slots[at]] = own[at];
    std::vector<Tensor> nodes;
    for (const ir::Node& node : program.graph.nodes()) {
      std::vector<Tensor> operands;
      for (const NodeId operand : node.operands) operands.push_back(nodes[operand]);
      detail::Primitive primitive{node.op,
                                  detail::from_ir(node.dtype),
                                  detail::from_ir(node.shape),
                                  detail::from_ir(node.attributes),
                                  node.combiner,
                                  node.bits};
      nodes.push_back(node.op == Op::input ? given[node.bits]
                                           : detail::make_node("replay", std::move(primitive), operands));
    }
    std::vector<Tensor> outputs;
    for (const NodeId output : program.graph.outputs) outputs.push_back(nodes[output]);
    return outputs;
  };
  const Vjp recorded = vjp(replay, floats);
  std::vector<Tensor> cotangents;
  for (const Tensor& output : recorded.outputs)
    cotangents.push_back(waves(cotangents.size(), output.shape()));
  const std::vector<Tensor> gradients = recorded.pullback(cotangents);
  eval(gradients);
  double slope = 0;
  for (std::size_t input = 0; input < gradients.size(); ++input) {
    for (std::size_t at = 0; const double each : gradients[input].to_vector<double>())
      slope += each * wave(slots[input], at++);
  }
  return slope;
}

// Nothing at a kink, a jump or a pole, or where the outputs don't move.
std::optional<double> finite_difference(const Program& program) {
  constexpr double step = 1e-6;
  const double here = reference_loss(program, 0);
  if (!std::isfinite(here)) return std::nullopt;
  const double ahead = (reference_loss(program, step) - here) / step;
  const double behind = (here - reference_loss(program, -step)) / step;
  if (ahead == 0 || !(std::abs(ahead - behind) < 1e-4 * (1 + std::abs(ahead)))) return std::nullopt;
  return std::midpoint(ahead, behind);
}

TEST(RandomPrograms, GradientsMatchFiniteDifferences) {
  const char* wanted = std::getenv("TENWELD_TEST_GRADIENTS");
  const int count = wanted != nullptr ? std::stoi(wanted) : 60;
  int judged = 0;
  int not_finite = 0;
  for (std::uint64_t seed = 0; judged + not_finite < count; ++seed) {
    const std::optional<Program> program = widened(random_program(seed));
    const std::optional<double> expected = program ? finite_difference(*program) : std::nullopt;
    if (!expected) continue;
    const double slope = compiled_slope(*program);
    // A value that nothing selects may have an infinite slope, and zero times that is NaN, as in JAX.
    ++(std::isfinite(slope) ? judged : not_finite);
    if (!std::isfinite(slope)) continue;
    EXPECT_NEAR(slope, *expected, 1e-4 * (1 + std::abs(*expected))) << "seed " << seed << '\n'
                                                                    << to_string(program->graph);
  }
  EXPECT_LT(not_finite, judged / 10);
}

}  // namespace
}  // namespace tenweld::proof
