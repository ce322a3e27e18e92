#include "runtime/environment.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <limits>
#include <optional>
#include <sstream>

#include "runtime/cpu.h"
#include "runtime/error.h"
#include "runtime/pool.h"

namespace tenweld::runtime {
namespace {

class Variables {
 public:
  explicit Variables(const std::function<const char*(const char*)>& lookup) : lookup_(lookup) {}

  [[nodiscard]] std::string text(const char* name) const {
    const char* value = lookup_(name);
    return value == nullptr ? "" : value;
  }

  [[nodiscard]] std::optional<std::int64_t> integer(const char* name, std::int64_t low,
                                                    std::int64_t high) const {
    const std::string value = text(name);
    if (value.empty()) return std::nullopt;
    std::int64_t number = 0;
    const auto [end, error] = std::from_chars(value.data(), value.data() + value.size(), number);
    if (error != std::errc{} || end != value.data() + value.size() || number < low || number > high) {
      throw Error(
          fmt::format("{} is \"{}\"; it must be a whole number from {} to {}", name, value, low, high));
    }
    return number;
  }

  [[nodiscard]] std::vector<std::string> list(const char* name) const {
    std::vector<std::string> items;
    std::istringstream stream(text(name));
    for (std::string item; std::getline(stream >> std::ws, item, ',');) {
      item.erase(item.find_last_not_of(' ') + 1);
      if (!item.empty()) items.push_back(item);
    }
    return items;
  }

  [[nodiscard]] ir::Target target(const char* name) const {
    const std::string value = text(name);
    try {
      return value.empty() ? native_target() : find_target(value);
    } catch (const Error& error) {
      throw Error(fmt::format("{}: {}", name, error.what()));
    }
  }

  [[nodiscard]] std::string cache_dir(const char* name) const {
    if (const char* folder = lookup_(name)) return folder;
    // The XDG specification says to ignore a relative path.
    if (const std::string caches = text("XDG_CACHE_HOME"); caches.starts_with('/'))
      return caches + "/tenweld";
    const std::string home = text("HOME");
    return home.empty() ? "" : home + "/.cache/tenweld";
  }

 private:
  const std::function<const char*(const char*)>& lookup_;
};

}  // namespace

Environment parse_environment(const std::function<const char*(const char*)>& lookup) {
  constexpr std::int64_t no_limit = std::numeric_limits<std::int64_t>::max();
  const Variables variables(lookup);
  Environment result;
  Settings& settings = result.settings;
  settings.target = variables.target("TENWELD_TARGET");
  settings.debug = static_cast<int>(variables.integer("TENWELD_DEBUG", 0, 3).value_or(0));
  settings.parallel_min =
      variables.integer("TENWELD_PARALLEL_MIN", 0, no_limit).value_or(settings.parallel_min);
  settings.parallel_elementwise = variables.integer("TENWELD_PARALLEL_ELEMENTWISE", 0, 1).value_or(1) == 1;
  settings.cache_dir = variables.cache_dir("TENWELD_CACHE_DIR");
  result.threads = static_cast<int>(variables.integer("TENWELD_THREADS", 1, max_threads).value_or(0));
  // Dask, joblib and Ray set this in each worker. It is not Tenweld's to refuse, and may be a list.
  const std::string openmp = variables.text("OMP_NUM_THREADS");
  result.openmp_threads =
      static_cast<int>(std::clamp<long>(std::strtol(openmp.c_str(), nullptr, 10), 0, max_threads));
  result.disabled_passes = variables.list("TENWELD_DISABLE");
  return result;
}

int default_thread_count(const Environment& environment, int cores) {
  if (environment.threads != 0) return environment.threads;
  return std::min(cores, environment.openmp_threads != 0 ? environment.openmp_threads : max_threads);
}

const Environment& environment() {
  // The cache holds code, so a set-user-ID program must not let its caller choose the folder.
  static const Environment& parsed = *new Environment(parse_environment(secure_getenv));
  return parsed;
}

}  // namespace tenweld::runtime
