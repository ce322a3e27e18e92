#include "api/export/weights.h"

#include <tenweld/creation.h>

#include "runtime/digest.h"

namespace tenweld::detail {
namespace {

struct Header {
  std::array<char, 8> magic{'T', 'E', 'N', 'W', 'E', 'L', 'D', 'W'};
  std::uint64_t version = WeightsFile::version;
  std::int64_t size = 0;
  std::uint64_t reserved = 0;
  std::array<char, runtime::digest_digits> identity{};
};
static_assert(sizeof(Header) == WeightsFile::header_bytes);

std::string_view as_text(const void* data, std::size_t bytes) {
  return {static_cast<const char*>(data), bytes};
}

Tensor current_value(VariableState& state) {
  const runtime::ForkSafeLock lock(state.mutex);
  return state.value;
}

}  // namespace

template <typename Bytes>
std::string_view WeightsFile::keep(Bytes bytes) {
  owners_.push_back(std::make_shared<const Bytes>(bytes));
  return as_text(owners_.back().get(), sizeof bytes);
}

WeightsFile::WeightsFile(const PlannedFunction& planned, const Interface& interface)
    : owners_(planned.owners) {
  owners_.push_back(planned.traced);
  for (const auto& [variable, offset, bytes] : interface.variables) {
    const auto value = std::make_shared<const Tensor>(contiguous(current_value(*variable->state)));
    eval(*value);
    owners_.push_back(value);
    append(as_text(node_of(*value).storage.data, bytes));
  }
  for (const auto& [generator, offset] : interface.generators)
    append(keep(std::array{generator.seed(), generator.draws()}));
  for (const auto& [array, fixed] : planned.fixed)
    offsets_[array] = append(as_text(fixed.bytes.data(), fixed.bytes.size())) + fixed.start;
}

std::int64_t WeightsFile::append(std::string_view bytes) {
  static constexpr std::array<char, ir::buffer_alignment> zeros{};
  const std::int64_t padded = aligned(std::ssize(bytes));
  pieces_.insert(pieces_.end(), {bytes, as_text(zeros.data(), padded - bytes.size())});
  return std::exchange(size_, size_ + padded);
}

std::string WeightsFile::identity(std::string_view code) const {
  std::string digests = runtime::digest(code);
  for (const std::string_view piece : pieces_) digests += runtime::digest(piece);
  return runtime::digest(digests);
}

void WeightsFile::move_to(ExportedFiles& files, const std::string& identity) && {
  Header header{.size = size_};
  identity.copy(header.identity.data(), header.identity.size());
  pieces_.insert(pieces_.begin(), keep(header));
  files.weights = std::move(pieces_);
  files.owners = std::move(owners_);
}

}  // namespace tenweld::detail
