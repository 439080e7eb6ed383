#pragma once

#include <optional>
#include <stop_token>
#include <string_view>

#include "base/time.hpp"
#include "tools/files/disk/file_update.hpp"
#include "tools/files/walk/cursor.hpp"

namespace bulkhead::files {

enum class budget_kind { results, scan, time, bytes };
std::string_view name_of(budget_kind kind);

struct budget {
  std::size_t results = 0;
  std::size_t scanned = 0;
  std::size_t bytes = 0;
  milliseconds time{};
};

/// Why a page is partial, and where the next begins.
struct cut {
  budget_kind hit;
  cursor next;
};

/// What one call has left. The first entry and the first result are always allowed, so that every
/// page makes progress. The const methods may be called from any thread.
class allowance {
 public:
  allowance(const budget& limits, std::stop_token stop)
      : limits_(limits), stop_(std::move(stop)), deadline_(steady_clock::now() + limits.time) {}

  /// These two spend, or else return the budget that forbids it.
  std::optional<budget_kind> visit_entry();
  std::optional<budget_kind> add_result(std::size_t bytes);

  /// Also true once the call has been cancelled.
  bool is_out_of_time() const { return stop_.stop_requested() || steady_clock::now() >= deadline_; }
  const budget& limits() const { return limits_; }
  const std::stop_token& stop() const { return stop_; }
  os::patience patience() const { return {stop_, deadline_}; }

 private:
  const budget limits_;
  const std::stop_token stop_;
  const steady_clock::time_point deadline_;
  std::size_t scanned_ = 0;
  std::size_t results_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace bulkhead::files
