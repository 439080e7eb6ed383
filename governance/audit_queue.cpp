#include "governance/audit_queue.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t max_waiting = 20'000;
constexpr milliseconds between_commits{100};
constexpr milliseconds between_retries{1000};

}  // namespace

void audit_queue::add(audit_event event) {
  if (auto refusal =
          push([event = std::move(event)](auto& change) { append_audit(change, event); }))
    throw failure{std::move(*refusal)};
}

void audit_queue::add_if_room(write change) {
  push(std::move(change));
}

bool audit_queue::is_behind() {
  const std::lock_guard lock{mutex_};
  return waiting_.size() >= max_waiting / 2;
}

std::optional<failure> audit_queue::push(write change) {
  const std::lock_guard lock{mutex_};
  if (trouble_) {
    return failure{error_class::storage_failed,
                   "Not started, since it could not be audited. " + *trouble_};
  }
  if (waiting_.size() >= max_waiting) return overloaded("Not started: the audit trail is behind.");
  waiting_.push_back(std::move(change));
  if (!writer_.joinable())
    writer_ = std::jthread{[this](const std::stop_token& stop) { work(stop); }};
  if (waiting_.size() == 1) wake_.notify_one();
  return std::nullopt;
}

void audit_queue::work(const std::stop_token& stop) {
  std::vector<write> batch;
  std::unique_lock lock{mutex_};
  while (wake_.wait(lock, stop, [&] { return !waiting_.empty() || !batch.empty(); })) {
    const bool is_last = stop.stop_requested();
    std::move(waiting_.begin(), waiting_.end(), std::back_inserter(batch));
    waiting_.clear();
    lock.unlock();
    std::optional<std::string> trouble;
    try {
      auto change = store_.write();
      for (const auto& each : batch) each(change);
      change.commit();
      batch.clear();
    } catch (const std::exception& error) {
      trouble = error.what();
    }
    lock.lock();
    trouble_ = trouble;
    if (is_last) return;
    wake_.wait_for(lock, stop, trouble ? between_retries : between_commits, [] { return false; });
  }
}

}  // namespace bulkhead
