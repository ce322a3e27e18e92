#pragma once

#include <atomic>
#include <memory>
#include <utility>

namespace tenweld::runtime {

// Lends each concurrent borrower a Value of its own, as the last borrower left it. It takes no lock, and a
// loan costs one atomic exchange.
template <typename Value>
class Lender {
  struct Item : Value {
    std::atomic<bool> lent = true;
    Item* next = nullptr;
  };

  struct GiveBack {
    void operator()(Item* item) const { item->lent.store(false, std::memory_order_release); }
  };

 public:
  Lender() = default;
  Lender(const Lender&) = delete;
  Lender& operator=(const Lender&) = delete;
  ~Lender() {
    for (const Item* item = first_; item != nullptr;) delete std::exchange(item, item->next);
  }

  // Copies `blank` if every value is on loan.
  std::unique_ptr<Item, GiveBack> borrow(const Value& blank) {
    Item* item = first_.load(std::memory_order_acquire);
    while (item != nullptr && item->lent.exchange(true, std::memory_order_acquire)) item = item->next;
    if (item == nullptr) {
      item = new Item{blank};
      while (!first_.compare_exchange_weak(item->next, item)) {
      }
    }
    return std::unique_ptr<Item, GiveBack>(item);
  }

 private:
  std::atomic<Item*> first_ = nullptr;
};

}  // namespace tenweld::runtime
