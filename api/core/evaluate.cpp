// Lazy evaluation.
#include "api/core/evaluate.h"

#include <algorithm>

#include "api/core/memory_order.h"
#include "api/core/program_cache.h"
#include "api/core/settings.h"

namespace tenweld {
namespace detail {
namespace {

constexpr std::int64_t most_pending_bytes = 64 << 20;
// Copying less than this is cheaper than compiling a second program that doesn't.
constexpr std::int64_t smallest_donation = 16 << 10;

// Computes some pending Tensors. Members that hold Tensors outlive the lock.
class Evaluation {
 public:
  Evaluation(std::span<const Tensor> tensors, Layout layout) {
    lock_.emplace();
    for (const Tensor& tensor : tensors) {
      Node& node = node_of(tensor);
      if (node.is_evaluated()) continue;
      if (auto storage = storage_without_kernel(node)) {
        settle(node, std::move(*storage));
      } else {
        outputs_.push_back(tensor);
      }
    }
    if (outputs_.empty()) return;

    const std::vector<Tensor> roots = std::exchange(outputs_, {});
    const Walk walk(*lock_, roots);
    choose_outputs(walk, roots);
    const std::vector<const Node*> donors = choose_donors(walk);
    if (layout == Layout::as_operands) orders_ = memory_orders(walk, outputs_);
    capture_.emplace(walk, outputs_);
    for (int at = 0; at < std::ssize(orders_); ++at) capture_->set_order(at, orders_[at]);
    for (int slot = 0; slot < std::ssize(capture_->inputs) && !donors.empty(); ++slot) {
      const auto donor = std::ranges::find(donors, &node_of(capture_->inputs[slot].tensor));
      if (donor != donors.end()) capture_->donate(slot, static_cast<int>(donor - donors.begin()));
    }
    // No other thread may evaluate the same nodes while their input is being overwritten.
    if (donors.empty()) lock_.reset();
    std::vector<Storage> results = run();
    if (!lock_) lock_.emplace();
    for (std::size_t at = 0; at < results.size(); ++at) settle(node_of(outputs_[at]), std::move(results[at]));
  }

 private:
  void settle(Node& node, Storage storage) {
    if (node.is_evaluated()) return;
    node.storage = std::move(storage);
    node.evaluated.store(true, std::memory_order_release);
    released_.push_back(std::move(node.operands));
  }

  // What an earlier evaluation computed on the way, and this one needs again, is stored this time. So a loop
  // that reads something at each step never starts from its beginning.
  void choose_outputs(const Walk& walk, std::span<const Tensor> roots) {
    outputs_ = walk.frontier([](const Node& node) { return node.computed_before; });
    for (const Tensor* tensor : walk.order()) node_of(*tensor).computed_before = true;
    std::vector<bool> chosen(walk.order().size());
    for (const Tensor& output : outputs_) chosen[node_of(output).position] = true;
    for (const Tensor& root : roots) {
      if (!chosen[node_of(root).position]) outputs_.push_back(root);
      chosen[node_of(root).position] = true;
    }
  }

  // The stored tensor that `node` is a chain of slice updates to.
  static const Node* updated_input(const Node* node) {
    bool updates = false;
    for (; !node->is_evaluated(); node = &node_of(node->operands.front())) {
      if (node->op != Op::update && !node->is_alias()) return nullptr;
      updates = updates || node->op == Op::update;
    }
    return updates && node->storage.buffer.size() >= smallest_donation ? node : nullptr;
  }

  // By output, the input whose memory it may take because nothing can read that afterwards. Empty if none.
  [[nodiscard]] std::vector<const Node*> choose_donors(const Walk& walk) const {
    const auto updates = [](const Tensor& output) { return updated_input(&node_of(output)) != nullptr; };
    const auto may_fail = [](const Tensor& output) { return node_of(output).may_fail; };
    if (std::ranges::none_of(outputs_, updates) || std::ranges::any_of(outputs_, may_fail)) return {};

    std::vector<bool> stored(walk.order().size());
    for (const Tensor& output : outputs_) stored[node_of(output).position] = true;
    std::vector<bool> needed_later = walk.held_outside();
    for (std::size_t at = needed_later.size(); at-- > 0;) {
      if (!needed_later[at] || stored[at]) continue;
      for (const Tensor& operand : node_of(*walk.order()[at]).operands)
        needed_later[node_of(operand).position] = true;
    }
    std::vector<const Node*> donors(outputs_.size());
    for (std::size_t at = 0; at < donors.size(); ++at) {
      const Node* input = updated_input(&node_of(outputs_[at]));
      if (input == nullptr || needed_later[input->position] || !input->storage.claim()) continue;
      donors[at] = input;
      needed_later[input->position] = true;
    }
    if (std::ranges::count(donors, nullptr) == std::ssize(donors)) donors.clear();
    return donors;
  }

  [[nodiscard]] std::vector<Storage> run() const try {
    const auto code = ProgramCache::global().find_or_compile(*capture_, shared_default_options());
    std::vector<const void*> inputs;
    inputs.reserve(capture_->inputs.size());
    for (const Capture::Input& input : capture_->inputs) inputs.push_back(node_of(input.tensor).storage.data);
    std::vector<Storage> results;
    std::vector<void*> addresses;
    for (const Tensor& output : outputs_) {
      const int donor = code->executable->plan().in_place[results.size()];
      results.push_back(donor < 0 ? Storage::allocate(output.shape(), output.dtype())
                                  : node_of(capture_->inputs[donor].tensor).storage);
      if (!orders_.empty())
        results.back().strides = strides_in_order(output.shape(), orders_[addresses.size()]);
      addresses.push_back(results.back().data);
    }
    code->executable->run({code->sizes.symbol_values(capture_->sizes), capture_->scalars, inputs, addresses});
    return results;
  } catch (...) {
    rethrow_as_error();
  }

  std::vector<Tensor> outputs_;
  std::vector<Sizes> orders_;
  std::vector<std::vector<Tensor>> released_;
  std::optional<Capture> capture_;
  std::optional<GraphLock> lock_;
};

// Replaces a fresh node's upper bounds with what its graph really holds.
void measure_pending(const Tensor& fresh) {
  const GraphLock lock;
  const Walk walk(lock, {&fresh, 1});
  Node& node = node_of(fresh);
  node.pending_ops = 0;
  const bool weigh = node.pending_bytes > most_pending_bytes;
  const std::vector<bool> held = weigh ? walk.held_outside() : std::vector<bool>();
  if (weigh) node.pending_bytes = 0;
  for (const Tensor* tensor : walk.order()) {
    const Node& each = node_of(*tensor);
    if (!each.is_evaluated()) {
      node.pending_ops += each.weight;
    } else if (weigh && !held[each.position] && each.storage.buffer.kind() != runtime::Buffer::Kind::frozen) {
      node.pending_bytes += each.storage.buffer.size();
    }
  }
}

}  // namespace

void limit_pending(const Tensor& fresh) {
  const Node& node = node_of(fresh);
  if (node.pending_ops <= max_pending_ops / 2 && node.pending_bytes <= most_pending_bytes) return;
  // A loop is cut at the same op of its body each time, so that its pieces share one program.
  thread_local std::uint32_t last_cut = 0;
  const auto is_due = [&] {
    return node.pending_bytes > most_pending_bytes ||
           node.pending_ops > (node.recent_ops == last_cut ? max_pending_ops / 2 : max_pending_ops);
  };
  if (!node.worth_storing() || !is_due()) return;
  measure_pending(fresh);
  if (!is_due()) return;
  last_cut = node.recent_ops;
  eval(fresh);
}

void evaluate(std::span<const Tensor> tensors, Layout layout) {
  for (const Tensor& tensor : tensors) {
    if (!tensor.is_traced()) continue;
    throw TypeError(
        fmt::format("a traced {}{} has no values to read or branch on until the compiled function is called; "
                    "return it, or "
                    "use where",
                    tensor.dtype(), tensor.shape()));
  }
  if (!std::ranges::all_of(tensors, &Tensor::is_evaluated)) const Evaluation evaluation(tensors, layout);
}

}  // namespace detail

void eval(std::span<const Tensor> tensors) { detail::evaluate(tensors, detail::Layout::as_operands); }

}  // namespace tenweld
