#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>

#include "base/failure.hpp"
#include "base/json.hpp"

namespace bulkhead {

struct latency_histogram {
  /// In seconds. The last count is of what lies above them all.
  static constexpr std::array bounds{0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005,
                                     0.01,   0.025,   0.05,   0.1,   0.25,   0.5,
                                     1.0,    2.5,     5.0,    10.0,  30.0,   60.0};

  void add(steady_clock::duration time);
  void add(const latency_histogram& other);
  /// In seconds, interpolated within its bucket. Requires a sample.
  double quantile(double fraction) const;

  std::array<std::uint64_t, bounds.size() + 1> counts{};
  std::uint64_t samples = 0;
  double total_seconds = 0;
};

/// What the calls since the start add up to, and those of the last few minutes. Has no timer.
/// For one thread, so each loop that has connections needs its own.
class call_metrics {
 public:
  static constexpr milliseconds slice_length{5000};
  static constexpr std::int64_t slices_kept = 120;

  struct ended_call {
    const std::string& tenant;
    const std::string& tool;
    std::optional<error_class> error;
    steady_clock::time_point received_at;
    std::optional<steady_clock::time_point> started_at;
  };
  void record(const ended_call& call);

  struct tally {
    std::uint64_t calls = 0;
    std::map<error_class, std::uint64_t> errors;
  };

  /// What another loop has counted: `by_tenant`, which may be large, and all the rest.
  void add_tallies_of(const call_metrics& other);
  void add_times_of(const call_metrics& other);

  /// The slices that had calls, oldest first, each with its `age` in slices.
  json recent() const;

  std::map<std::string, tally> by_tenant;
  std::map<std::string, latency_histogram> by_tool;
  latency_histogram slot_waits;

 private:
  struct slice {
    std::int64_t number;
    std::array<std::uint64_t, layer_names.size()> errors{};
    latency_histogram whole;
    latency_histogram waiting;
    latency_histogram working;
  };

  std::deque<slice> slices_;
};

}  // namespace bulkhead
