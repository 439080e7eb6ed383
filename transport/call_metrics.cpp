#include "transport/call_metrics.hpp"

#include <algorithm>

namespace bulkhead {
namespace {

std::int64_t slice_at(steady_clock::time_point time) {
  return time.time_since_epoch() / call_metrics::slice_length;
}

}  // namespace

void latency_histogram::add(steady_clock::duration time) {
  const auto seconds = std::chrono::duration<double>{time}.count();
  ++counts.at(static_cast<std::size_t>(std::lower_bound(bounds.begin(), bounds.end(), seconds) -
                                       bounds.begin()));
  ++samples;
  total_seconds += seconds;
}

void latency_histogram::add(const latency_histogram& other) {
  std::ranges::transform(counts, other.counts, counts.begin(), std::plus{});
  samples += other.samples;
  total_seconds += other.total_seconds;
}

double latency_histogram::quantile(double fraction) const {
  auto rank = fraction * static_cast<double>(samples);
  double lower = 0;
  for (std::size_t index = 0; index < bounds.size(); lower = bounds.at(index++)) {
    const auto count = static_cast<double>(counts.at(index));
    if (count > 0 && rank <= count) return lower + (bounds.at(index) - lower) * rank / count;
    rank -= count;
  }
  return lower;
}

void call_metrics::record(const ended_call& call) {
  const auto now = steady_clock::now();
  const auto number = slice_at(now);
  if (slices_.empty() || slices_.back().number != number) slices_.push_back({number});
  while (slices_.front().number <= number - slices_kept) slices_.pop_front();
  auto& latest = slices_.back();
  auto& own = by_tenant[call.tenant];

  ++own.calls;
  by_tool[call.tool].add(now - call.received_at);
  latest.whole.add(now - call.received_at);
  if (call.error) {
    ++own.errors[*call.error];
    ++latest.errors.at(layer_of(*call.error));
  }
  if (!call.started_at) return;
  slot_waits.add(*call.started_at - call.received_at);
  latest.waiting.add(*call.started_at - call.received_at);
  latest.working.add(now - *call.started_at);
}

void call_metrics::add_tallies_of(const call_metrics& other) {
  for (const auto& [tenant, theirs] : other.by_tenant) {
    auto& own = by_tenant[tenant];
    own.calls += theirs.calls;
    for (const auto& [kind, count] : theirs.errors) own.errors[kind] += count;
  }
}

void call_metrics::add_times_of(const call_metrics& other) {
  for (const auto& [tool, times] : other.by_tool) by_tool[tool].add(times);
  slot_waits.add(other.slot_waits);
  for (const auto& theirs : other.slices_) {
    auto own = std::ranges::lower_bound(slices_, theirs.number, {}, &slice::number);
    if (own == slices_.end() || own->number != theirs.number)
      own = slices_.insert(own, {theirs.number});
    std::ranges::transform(own->errors, theirs.errors, own->errors.begin(), std::plus{});
    own->whole.add(theirs.whole);
    own->waiting.add(theirs.waiting);
    own->working.add(theirs.working);
  }
}

json call_metrics::recent() const {
  const auto now = slice_at(steady_clock::now());
  auto all = json::array();
  for (const auto& each : slices_) {
    if (now - each.number >= slices_kept) continue;
    json shown{{"age", now - each.number}, {"calls", each.whole.samples}};
    for (std::size_t layer = 0; layer < layer_names.size(); ++layer) {
      shown["errors"][std::string{layer_names.at(layer)}] = each.errors.at(layer);
    }
    for (const auto& [layer, times] :
         {std::pair{"request", &each.whole}, {"budget", &each.waiting}, {"work", &each.working}}) {
      if (times->samples == 0) continue;
      shown["latency_ms"][layer] = {{"p50", 1000 * times->quantile(0.5)},
                                    {"p99", 1000 * times->quantile(0.99)}};
    }
    all.push_back(std::move(shown));
  }
  return all;
}

}  // namespace bulkhead
