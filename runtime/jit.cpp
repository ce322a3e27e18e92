#include "runtime/jit.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <numeric>

#include "runtime/clang.h"
#include "runtime/cpu.h"
#include "runtime/disk_cache.h"
#include "runtime/error.h"
#include "runtime/float_mode.h"
#include "runtime/linker.h"
#include "runtime/pool.h"
#include "runtime/weak_table.h"

namespace tenweld::runtime {
namespace {

struct LoadedFile {
  std::mutex loading;  // a second thread waits here for the first one's compile
  std::unique_ptr<const Code> code;
};

WeakTable<LoadedFile>& loaded_files() {
  static auto& table = *new WeakTable<LoadedFile>;
  return table;
}

std::atomic<std::int64_t> files_compiled = 0;
std::atomic<std::int64_t> files_read_from_disk = 0;

std::shared_ptr<const Code> load_file(const std::string& source, const std::string& fingerprint,
                                      const ir::Target& target, const DiskCache& cache) {
  const std::string key = fingerprint + source;
  const std::shared_ptr<LoadedFile> file = loaded_files().get(key);
  const std::lock_guard lock(file->loading);
  if (!file->code) {
    std::optional<std::string> object = cache.read(key);
    if (object) {
      ++files_read_from_disk;
    } else {
      const DefaultFloatMode float_mode;  // LLVM folds some calls with the host's math library
      object = run_clang(source, target, CodeForm::object);
      ++files_compiled;
      cache.write(key, *object);
    }
    file->code = link_object(*object);
  }
  return {file, file->code.get()};
}

}  // namespace

std::vector<std::shared_ptr<const Code>> load_c(std::span<const std::string> sources,
                                                const ir::Target& target, const std::string& cache_dir) {
  const ForkBarrier barrier;
  if (!can_run(target)) throw Error(fmt::format("this CPU can't run the target \"{}\"", target.name));
  const std::string fingerprint = clang_fingerprint(target);
  const DiskCache cache(cache_dir);

  // Compile times vary widely, so each thread takes the longest file left, whichever range it was dealt.
  std::vector<std::size_t> order(sources.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater{}, [&](std::size_t index) { return sources[index].size(); });
  std::atomic<std::size_t> next = 0;
  std::vector<std::shared_ptr<const Code>> codes(sources.size());
  parallel_for(std::ssize(sources), [&](std::int64_t /*begin*/, std::int64_t /*end*/) {
    for (std::size_t turn = next++; turn < order.size(); turn = next++) {
      codes[order[turn]] = load_file(sources[order[turn]], fingerprint, target, cache);
    }
  });
  return codes;
}

std::shared_ptr<const Code> load_c(const std::string& source, const ir::Target& target,
                                   const std::string& cache_dir) {
  return load_c(std::span(&source, 1), target, cache_dir).front();
}

std::string assembly(const std::string& source, const ir::Target& target) {
  const ForkBarrier barrier;
  return run_clang(source, target, CodeForm::assembly);
}

JitStatistics jit_statistics() {
  return {files_compiled, files_read_from_disk, static_cast<std::int64_t>(loaded_files().size())};
}

}  // namespace tenweld::runtime
