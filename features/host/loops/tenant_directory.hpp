#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/random_id.hpp"

namespace bulkhead {

/// Which loop each tenant is on, by the loop's number. Thread-safe.
class tenant_directory {
 public:
  explicit tenant_directory(std::size_t loops) : counts_(loops) {}

  /// A new name goes to the loop that has the fewest, and stays there until it is removed.
  std::size_t place(const std::string& name, const std::string& id);
  void remove(const std::string& name);

  bool has(std::string_view name) const;
  /// A name that is no tenant's has a loop too, so that its refusal takes the same way.
  std::size_t loop_of(std::string_view name) const;
  /// Empty if no tenant has its previews at that label.
  std::string name_behind(std::string_view label) const;

  /// Sorted.
  std::vector<std::string> names_after(std::string_view name, std::size_t count) const;
  std::size_t loop_count() const { return counts_.size(); }

 private:
  struct entry {
    std::size_t loop;
    std::string label;
  };

  const std::string salt_ = os::random_token(26);  // Or timing would tell which names are placed.
  mutable std::mutex mutex_;
  std::vector<std::size_t> counts_;
  std::map<std::string, entry, std::less<>> by_name_;
  std::map<std::string_view, std::string_view> names_by_label_;  // Both are in `by_name_`.
};

}  // namespace bulkhead
