#include <tenweld/elementwise.h>
#include <tenweld/linalg.h>
#include <tenweld/manipulation.h>

#include <algorithm>
#include <map>

#include "api/ops/primitives.h"
#include "ir/printable.h"

namespace tenweld {

using namespace detail;

namespace {

constexpr OpName op = "einsum";
// Choosing pairs takes cubic time.
constexpr std::size_t most_operands = 64;

// A letter for each axis. Those under an ellipsis are the characters below, counting down to its end.
using Labels = std::string;
constexpr char last_ellipsis_label = max_rank;

struct Operand {
  Tensor tensor;
  Labels labels;
};

bool has(std::string_view labels, char label) { return labels.contains(label); }
bool is_letter(char label) { return (label >= 'a' && label <= 'z') || (label >= 'A' && label <= 'Z'); }

Labels ellipsis_labels(std::ptrdiff_t count) {
  Labels labels;
  for (; count > 0; --count) labels += static_cast<char>(last_ellipsis_label + 1 - count);
  return labels;
}

class Einsum {
 public:
  Einsum(std::string_view equation, const std::vector<Tensor>& tensors, DType accumulator)
      : equation_(equation) {
    std::string text(equation);
    std::erase(text, ' ');
    const std::size_t arrow = text.find("->");
    const std::string inputs = text.substr(0, arrow);
    if (std::ranges::count(inputs, ',') + 1 != std::ssize(tensors))
      refuse(fmt::format("it doesn't name {} operands", tensors.size()));
    std::size_t start = 0;
    for (const Tensor& tensor : tensors) {
      const std::size_t stop = std::min(inputs.find(',', start), inputs.size());
      add(tensor.astype(accumulator), inputs.substr(start, stop - start));
      start = stop + 1;
    }
    output_ = arrow == std::string::npos ? implicit_output(inputs) : stated_output(text.substr(arrow + 2));
  }

  Tensor contract() {
    while (operands_.size() > 1) contract_cheapest_pair();
    return aligned(summed(operands_.front(), output_), output_);
  }

 private:
  [[noreturn]] void refuse(std::string_view why) const {
    fail<ShapeError>(op, "in \"{}\", {}", ir::printable(equation_), why);
  }

  [[nodiscard]] Labels parse(std::string term, std::ptrdiff_t ellipsis_rank) const {
    const std::size_t dots = term.find("...");
    if (dots != std::string::npos) term.erase(dots, 3);
    if (!std::ranges::all_of(term, is_letter)) refuse("a term may hold only letters and one ellipsis");
    return dots == std::string::npos ? term : term.insert(dots, ellipsis_labels(ellipsis_rank));
  }

  void add(Tensor tensor, const std::string& term) {
    const std::ptrdiff_t unnamed = tensor.ndim() - std::ranges::count_if(term, is_letter);
    Labels labels = parse(term, unnamed);
    if (std::ssize(labels) != tensor.ndim())
      refuse(fmt::format("\"{}\" doesn't fit the shape {}", term, tensor.shape()));
    ellipsis_rank_ = std::max(ellipsis_rank_, unnamed);
    for (const char label : Labels(labels)) {
      while (labels.find(label) != labels.rfind(label)) {
        const auto first = static_cast<int>(labels.find(label));
        const auto last = static_cast<int>(labels.rfind(label));
        require_equal(tensor.shape(first), tensor.shape(last), op, "the axes \"{}\" of {} must be equal",
                      label, tensor.shape());
        tensor = diagonal(tensor, 0, first, last);
        labels.erase(last, 1).erase(first, 1) += label;
      }
    }
    for (int axis = 0; axis < tensor.ndim(); ++axis) {
      Dim& extent = extents_.try_emplace(labels[axis], 1).first->second;
      const Dim& size = tensor.shape(axis);
      if (extent != 1 && size != 1) {
        require_equal(extent, size, op,
                      "in \"{}\", \"{}\" is {} in one operand and {} in the next, of the shape {}",
                      ir::printable(equation_), is_letter(labels[axis]) ? std::string{labels[axis]} : "...",
                      extent, size, tensor.shape());
      }
      extent = detail::broadcast_shapes(op, {extent}, {tensor.shape(axis)}).front();
    }
    operands_.push_back({tensor, labels});
  }

  [[nodiscard]] Labels implicit_output(const std::string& inputs) const {
    Labels output;
    for (const auto& [label, extent] : extents_) {
      if (!is_letter(label) || std::ranges::count(inputs, label) == 1) output += label;
    }
    return output;
  }

  [[nodiscard]] Labels stated_output(const std::string& term) const {
    const Labels output = parse(term, ellipsis_rank_);
    for (const char label : output) {
      if (!extents_.contains(label) || std::ranges::count(output, label) > 1) {
        refuse(fmt::format("the output's \"{}\" must come from an operand, and stand once", label));
      }
    }
    if (ellipsis_rank_ > 0 && !has(output, last_ellipsis_label)) refuse("the output needs an ellipsis too");
    return output;
  }

  // Without the labels that are not needed.
  static Operand summed(const Operand& operand, const Labels& needed) {
    std::vector<int> axes;
    Labels kept;
    for (int axis = 0; axis < std::ssize(operand.labels); ++axis) {
      if (has(needed, operand.labels[axis])) {
        kept += operand.labels[axis];
      } else {
        axes.push_back(axis);
      }
    }
    return {reduced(operand.tensor, Combiner::sum, axes), kept};
  }

  // With an axis for each label, of size 1 if it has none.
  static Tensor aligned(const Operand& operand, const Labels& labels) {
    std::vector<int> order;
    Shape shape;
    for (const char label : labels) {
      if (has(operand.labels, label)) order.push_back(static_cast<int>(operand.labels.find(label)));
      shape.push_back(has(operand.labels, label) ? operand.tensor.shape(order.back()) : 1);
    }
    return reshaped(permuted(operand.tensor, order), shape);
  }

  // The labels of a pair that the output or another operand needs, the output's first.
  [[nodiscard]] Labels kept_by(std::size_t first, std::size_t second) const {
    Labels needed = output_;
    for (std::size_t at = 0; at < operands_.size(); ++at) {
      if (at != first && at != second) needed += operands_[at].labels;
    }
    Labels kept;
    for (const char label : needed) {
      if (!has(kept, label) && (has(operands_[first].labels, label) || has(operands_[second].labels, label)))
        kept += label;
    }
    return kept;
  }

  [[nodiscard]] std::pair<std::size_t, std::size_t> cheapest_pair() const {
    std::pair<double, std::pair<std::size_t, std::size_t>> best{std::numeric_limits<double>::infinity(),
                                                                {0, 1}};
    for (std::size_t second = 1; second < operands_.size(); ++second) {
      for (std::size_t first = 0; first < second; ++first) {
        double size = 1;
        for (const char label : kept_by(first, second)) size *= ir::estimate(to_ir(extents_.at(label)));
        best = std::min(best, {size, {first, second}});
      }
    }
    return best.second;
  }

  void contract_cheapest_pair() {
    const auto [first, second] = cheapest_pair();
    const Labels kept = kept_by(first, second);
    const Operand a = summed(operands_[first], kept + operands_[second].labels);
    const Operand b = summed(operands_[second], kept + a.labels);
    Labels joint = kept;
    for (const char label : a.labels) {
      if (!has(kept, label)) joint += label;
    }
    const std::vector<int> axes = axis_range(static_cast<int>(kept.size()), static_cast<int>(joint.size()));
    operands_[first] = {sum_of_products(op, aligned(a, joint), aligned(b, joint), axes), kept};
    operands_.erase(operands_.begin() + static_cast<std::ptrdiff_t>(second));
  }

  std::string_view equation_;
  std::vector<Operand> operands_;
  std::map<char, Dim> extents_;
  std::ptrdiff_t ellipsis_rank_ = 0;
  Labels output_;
};

}  // namespace

Tensor einsum(std::string_view equation, const std::vector<Tensor>& operands) {
  if (operands.empty() || operands.size() > most_operands) {
    fail<ShapeError>(op, "got {} operands; it takes from 1 to {}", operands.size(), most_operands);
  }
  const DType dtype = result_type(operands);
  return Einsum(equation, operands, accumulator_dtype(dtype)).contract().astype(dtype);
}

}  // namespace tenweld
