// The bytes are a table of atoms, each after those that it mentions, and then the fields in order. Numbers
// take seven bits a byte. An Index names its atoms by number: the symbols first, and then the table's.
#include "ir/serialize.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "ir/interval.h"
#include "ir/invariant.h"

namespace tenweld::ir {
namespace {

template <typename T, typename Struct>
concept MaybeConst = std::same_as<std::remove_const_t<T>, Struct>;

template <typename T>
concept Number = std::is_integral_v<T> || std::is_enum_v<T>;

// One list of fields serves both directions. A binding must name every member, so a new one can't be
// forgotten.
void fields(auto& io, MaybeConst<KernelCode> auto& kernel) {
  auto& [name, helpers, function, loops] = kernel;
  io(name, helpers, function);
}

void fields(auto& io, MaybeConst<PlanArray> auto& array) {
  auto& [role, dtype, shape, slot, bytes, offset] = array;
  io(role, dtype, shape, slot, bytes, offset);
}

void fields(auto& io, MaybeConst<IndexCheck> auto& check) {
  auto& [op, extent] = check;
  io(op, extent);
}

void fields(auto& io, MaybeConst<Step> auto& step) {
  auto& [kernel, arrays, writes, sizes, parameters, checks, tasks, work, scratch_bytes, elementwise,
         array_names, ops, bytes_moved, flops, notes] = step;
  io(kernel, arrays, writes, sizes, parameters, checks, tasks, work, scratch_bytes, elementwise, array_names,
     ops, bytes_moved, flops, notes);
}

void fields(auto& io, MaybeConst<Plan> auto& plan) {
  auto& [symbols, kernels, arrays, setup, steps, arena_bytes, in_place] = plan;
  io(kernels, arrays, setup, steps, arena_bytes, in_place);
}

void fields(auto& io, MaybeConst<Term> auto& term) {
  auto& [coefficient, factors] = term;
  io(coefficient, factors);
}

void fields(auto& io, const Node& node) {
  // NOLINTNEXTLINE(bugprone-sizeof-container)
  static_assert(sizeof(Node) == sizeof(Operation) + sizeof(node.operands));
  const auto& [op, dtype, combiner, bits, shape, attributes] = static_cast<const Operation&>(node);
  io(op, dtype, combiner, bits, shape, attributes, node.operands);
}

void fields(auto& io, const Input& input) {
  const auto& [name, constant, donated_to] = input;
  io(name, constant, donated_to);
}

void fields(auto& io, const Target& target) {
  const auto& [name, instructions, vector_bytes, vector_registers, has_fma, has_bf16_dot, has_int8_dot,
               l1_bytes, l2_bytes, has_fast_gather, has_slow_divider] = target;
  io(name, instructions, vector_bytes, vector_registers, has_fma, has_bf16_dot, has_int8_dot, l1_bytes,
     l2_bytes, has_fast_gather, has_slow_divider);
}

class Writer {
 public:
  explicit Writer(std::span<const Symbol> symbols) : next_number_(symbols.size()) {
    for (std::size_t at = 0; at < symbols.size(); ++at) numbers_.emplace(symbols[at].get(), at);
  }

  void operator()(const auto&... values) { (put(values), ...); }

  std::string finish() && {
    const std::string body = std::exchange(bytes_, {});
    put(records_.size());
    return bytes_ + table_ + body;
  }

 private:
  void put(const Number auto& number) {
    auto rest = static_cast<std::uint64_t>(number);
    for (; rest >= 128; rest >>= 7) bytes_ += static_cast<char>(rest | 128);
    bytes_ += static_cast<char>(rest);
  }

  void put(const std::string& text) {
    put(text.size());
    bytes_ += text;
  }

  template <typename T>
  void put(const std::vector<T>& list) {
    put(list.size());
    for (const T& element : list) put(element);
  }

  void put(const Index& index) { (*this)(index.constant(), index.terms()); }

  // Equal atoms share one record, however often they were built.
  void put(const Atom& atom) {
    if (!numbers_.contains(atom.get())) {
      invariant(atom->kind != AtomNode::Kind::symbol, "an index mentions a symbol that is not listed");
      std::string outer = std::exchange(bytes_, {});
      (*this)(atom->kind, atom->left, atom->right);
      const auto [record, is_new] =
          records_.try_emplace(std::exchange(bytes_, std::move(outer)), next_number_);
      if (is_new) table_ += record->first;
      next_number_ += is_new ? 1 : 0;
      numbers_.emplace(atom.get(), record->second);
    }
    put(numbers_.at(atom.get()));
  }

  void put(const auto& structure) { fields(*this, structure); }

  std::string bytes_;
  std::string table_;
  std::unordered_map<const AtomNode*, std::size_t> numbers_;
  std::unordered_map<std::string, std::size_t> records_;
  std::size_t next_number_;
};

class Reader {
 public:
  Reader(std::string_view bytes, std::span<const Symbol> symbols)
      : rest_(bytes), atoms_(symbols.begin(), symbols.end()) {
    for (auto count = next<std::size_t>(); count > 0; --count) {
      AtomNode atom;
      (*this)(atom.kind, atom.left, atom.right);
      atoms_.push_back(make_atom(atom.kind, atom.left, atom.right).as_atom());
      invariant(atoms_.back() != nullptr, "a stored atom is a constant");
    }
  }

  void operator()(auto&... values) { ((values = next<std::remove_reference_t<decltype(values)>>()), ...); }

 private:
  std::string_view take(std::size_t count) {
    invariant(count <= rest_.size(), "a stored plan is cut short");
    return std::exchange(rest_, rest_.substr(count)).substr(0, count);
  }

  template <typename T>
  T next() {
    T value{};
    get(value);
    return value;
  }

  template <Number T>
  void get(T& number) {
    std::uint64_t bits = 0;
    for (unsigned shift = 0, byte = 128; byte >= 128; shift += 7) {
      byte = static_cast<unsigned char>(take(1).front());
      bits |= std::uint64_t{byte % 128} << shift;
    }
    number = static_cast<T>(bits);
  }

  void get(std::string& text) { text = take(next<std::size_t>()); }

  template <typename T>
  void get(std::vector<T>& list) {
    list.resize(next<std::size_t>());
    for (auto&& element : list) element = next<T>();
  }

  void get(Index& index) {
    const auto constant = next<std::int64_t>();
    index = Index(constant, next<std::vector<Term>>());
  }

  void get(Atom& atom) { atom = atoms_.at(next<std::size_t>()); }

  void get(auto& structure) { fields(*this, structure); }

  std::string_view rest_;
  std::vector<Atom> atoms_;
};

}  // namespace

std::string serialize(const Graph& graph, const Target& target) {
  Writer writer(graph.symbols);
  writer(graph.symbols.size());
  for (const Symbol& symbol : graph.symbols) {
    const auto& [kind, left, right, interval, hash, id, name, extent, hint, frequent, value] = *symbol;
    // Terms are sorted by their symbols' ages.
    const auto older =
        std::ranges::count_if(graph.symbols, [&](const Symbol& other) { return other->id < symbol->id; });
    writer(interval.low, interval.high, older, name, extent.value_or(-1), hint);
  }
  writer(graph.nodes(), graph.inputs, graph.outputs, target);
  return std::move(writer).finish();
}

std::string serialize(const Plan& plan) {
  Writer writer(plan.symbols);
  writer(plan);
  return std::move(writer).finish();
}

Plan deserialize_plan(std::string_view bytes, std::span<const Symbol> symbols) {
  Plan plan;
  Reader(bytes, symbols)(plan);
  plan.symbols.assign(symbols.begin(), symbols.end());
  return plan;
}

}  // namespace tenweld::ir
