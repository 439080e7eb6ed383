#include "governance/audit_queue.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t max_waiting = 20'000;
constexpr milliseconds between_retries{1000};

}  // namespace

audit_queue::mark audit_queue::add(audit_event event) {
  return push([event = std::move(event)](auto& change) { append_audit(change, event); });
}

void audit_queue::add_if_room(write change) try {
  push(std::move(change));
} catch (const failure&) {
  // The next event that matters is refused with the cause.
}

bool audit_queue::has_committed(mark place) {
  const std::lock_guard lock{mutex_};
  if (place > committed_) require_no_trouble();
  return place <= committed_;
}

std::shared_ptr<void> audit_queue::on_commit(std::function<void()> wake) {
  std::unique_lock lock{mutex_};
  const auto entry = listeners_.insert(listeners_.end(), std::move(wake));
  lock.unlock();
  return {this, [entry](audit_queue* self) {
            const std::lock_guard erasing{self->mutex_};
            self->listeners_.erase(entry);
          }};
}

audit_queue::mark audit_queue::push(write change) {
  const std::lock_guard lock{mutex_};
  require_no_trouble();
  if (waiting_.size() >= max_waiting) throw overloaded("Not started: the audit trail is behind.");
  if (!is_writing_) writer_.run([this] { commit_waiting(); });
  is_writing_ = true;
  waiting_.push_back(std::move(change));
  return ++added_;
}

void audit_queue::require_no_trouble() const {
  if (!trouble_) return;
  throw failure{error_class::storage_failed,
                "Not started, since it could not be audited. " + *trouble_};
}

void audit_queue::commit_waiting() {
  const auto stop = ending_.get_token();
  std::vector<write> batch;
  std::unique_lock lock{mutex_};
  while (!waiting_.empty() || !batch.empty()) {
    const bool is_last = stop.stop_requested();
    const auto newest = added_;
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
    if (!trouble) committed_ = newest;
    for (const auto& tell : listeners_) tell();
    if (is_last) return;
    if (trouble) retry_.wait_for(lock, stop, between_retries, [] { return false; });
  }
  is_writing_ = false;
}

}  // namespace bulkhead
