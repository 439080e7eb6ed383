#include "tools/files/walk/budget.hpp"

#include <array>

namespace bulkhead::files {

std::string_view name_of(budget_kind kind) {
  constexpr std::array names{"results", "scan", "time", "bytes"};
  return names.at(static_cast<std::size_t>(kind));
}

std::optional<budget_kind> allowance::visit_entry() {
  if (scanned_ == limits_.scanned) return budget_kind::scan;
  if (scanned_ > 0 && is_out_of_time()) return budget_kind::time;
  ++scanned_;
  return std::nullopt;
}

std::optional<budget_kind> allowance::add_result(std::size_t bytes) {
  if (results_ == limits_.results) return budget_kind::results;
  if (results_ > 0 && bytes_ + bytes > limits_.bytes) return budget_kind::bytes;
  ++results_;
  bytes_ += bytes;
  return std::nullopt;
}

}  // namespace bulkhead::files
