#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

#include "runtime/fork.h"

namespace tenweld::runtime {

// One Value for each key, for as long as somebody holds it. The table must outlive its values.
template <typename Value>
class WeakTable {
 public:
  // Default-makes the value if nobody holds one.
  std::shared_ptr<Value> get(const std::string& key) {
    const ForkSafeLock lock(mutex_);
    std::weak_ptr<Value>& entry = entries_[key];
    std::shared_ptr<Value> value = entry.lock();
    if (value) return value;
    value.reset(new Value, [this, key](const Value* dropped) {
      delete dropped;
      forget(key);
    });
    entry = value;
    return value;
  }

  std::size_t size() {
    const ForkSafeLock lock(mutex_);
    return entries_.size();
  }

 private:
  void forget(const std::string& key) {
    const ForkSafeLock lock(mutex_);
    const auto entry = entries_.find(key);
    if (entry != entries_.end() && entry->second.expired()) entries_.erase(entry);
  }

  std::mutex mutex_;
  std::unordered_map<std::string, std::weak_ptr<Value>> entries_;
};

}  // namespace tenweld::runtime
