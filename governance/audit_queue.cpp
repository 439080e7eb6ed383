#include "governance/audit_queue.hpp"

#include <fmt/core.h>

namespace bulkhead {
namespace {

constexpr std::size_t max_uncommitted = 20'000;
/// Syncing without a pause would take a core from the calls.
constexpr milliseconds between_commits{100};
constexpr milliseconds between_retries{1000};

failure not_audited(std::string_view cause) {
  return {error_class::storage_failed,
          fmt::format("Not started, since it could not be audited. {}", cause)};
}

}  // namespace

audit_queue::~audit_queue() {
  const std::lock_guard lock{mutex_};
  ending_.request_stop();
  if (!journal_.is_open()) return;
  journal_.close();
  ++uncommitted_;  // Its deletion.
  start_writer();
}

void audit_queue::add(const audit_event& event) try {
  const std::lock_guard lock{mutex_};
  take_place();
  journal_.append(event);
} catch (const std::system_error& error) {
  throw not_audited(fmt::format("{}.", error.what()));
}

void audit_queue::add_if_room(write change) try {
  const std::lock_guard lock{mutex_};
  take_place();
  waiting_.push_back(std::move(change));
} catch (const failure&) {
  // The next event that matters is refused with the cause.
}

bool audit_queue::is_behind() {
  const std::lock_guard lock{mutex_};
  return !trouble_ && uncommitted_ >= max_uncommitted / 2;
}

void audit_queue::take_place() {
  if (trouble_) throw not_audited(*trouble_);
  if (uncommitted_ >= max_uncommitted) throw overloaded("Not started: the audit trail is behind.");
  start_writer();
  ++uncommitted_;
}

void audit_queue::start_writer() {
  if (!is_writing_) writer_.run([this] { commit_waiting(); });
  is_writing_ = true;
}

void audit_queue::commit_waiting() {
  const auto stop = ending_.get_token();
  std::vector<write> batch;
  std::unique_lock lock{mutex_};
  while (const auto taken = uncommitted_) {
    const bool is_last = stop.stop_requested();
    std::move(waiting_.begin(), waiting_.end(), std::back_inserter(batch));
    waiting_.clear();
    lock.unlock();
    std::optional<std::string> trouble;
    try {
      commit(batch);
    } catch (const std::exception& error) {
      trouble = error.what();
    }
    lock.lock();
    trouble_ = trouble;
    if (!trouble) uncommitted_ -= taken;
    if (is_last) return;
    pause_.wait_for(lock, stop, trouble ? between_retries : between_commits, [] { return false; });
  }
  is_writing_ = false;
}

void audit_queue::commit(std::vector<write>& batch) const {
  commit_journals(store_);
  if (batch.empty()) return;
  auto change = store_.write();
  for (const auto& each : batch) each(change);
  change.commit();
  batch.clear();
}

}  // namespace bulkhead
