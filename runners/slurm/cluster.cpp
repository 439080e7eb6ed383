#include "runners/slurm/cluster.hpp"

#include <algorithm>

namespace bulkhead::slurm {
namespace {

constexpr milliseconds time_to_finish{1500};
constexpr milliseconds urgent_interval{1000};

/// Somebody is likely to be waiting for what the next query says.
bool is_urgent(const job_files& files) {
  const auto [evidence, now, awaits_cause] = files.read();
  if (!evidence.keeper_alive || now->remark) return false;
  return awaits_cause || (now->is_submitted && !now->slurm_job_id) || now->missing_since ||
         files.folder().is_cancel_requested();
}

}  // namespace

cluster::cluster(const os::keeper_program& keeper, installation slurm, os::event_log& log)
    : keeper_(keeper), slurm_(std::move(slurm)), log_(log) {}

cluster::~cluster() {
  std::unique_lock lock{mutex_};
  is_ending_ = true;
  changed_.wait_for(lock, time_to_finish, [this] { return !is_in_round_ && newcomers_.empty(); });
  lock.unlock();
  stop_.request_stop();
}

os::subscription cluster::follow(job record, os::job_folder folder, bool may_submit,
                                 std::function<void()> wake) {
  const auto poll_interval = record.placement->details.get<job_details>().poll_interval;
  const auto of = std::make_shared<const subject>(
      subject{std::move(record), job_files{std::move(folder)}, poll_interval, may_submit});
  const std::lock_guard lock{mutex_};
  if (!is_running_) worker_.run([this] { run_rounds(); });
  is_running_ = true;
  const auto number = next_follower_++;
  followers_[number] = {of, std::move(wake)};
  newcomers_[number] = of;
  changed_.notify_all();
  return {this, [number](cluster* self) {
            const std::lock_guard again{self->mutex_};
            self->followers_.erase(number);
          }};
}

void cluster::run_rounds() {
  const auto stop = stop_.get_token();
  const client slurm{keeper_, slurm_, stop};
  const auto has_newcomers = [this] { return !newcomers_.empty(); };
  std::unique_lock lock{mutex_};
  while (!followers_.empty() || has_newcomers()) {
    changed_.wait_until(lock, stop, next_query_, has_newcomers);
    if (stop.stop_requested()) return;
    auto jobs = std::exchange(newcomers_, {});
    const bool is_query_due = next_query_ <= steady_clock::now() || is_ending_;
    if (is_query_due) {
      for (const auto& [number, each] : followers_) jobs[number] = each.of;
    }
    is_in_round_ = true;
    lock.unlock();
    if (is_query_due && !jobs.empty()) query(jobs, slurm);
    auto trouble = trouble_ && trouble_->may_pass ? trouble_ : std::nullopt;
    for_each(jobs, [&](const subject& each) {
      next_query_ = std::min(next_query_, queried_at_ + each.poll_interval);
      if (each.may_submit && !slurm.is_stopped()) submit(each.files, each.record, slurm, trouble);
      if (is_urgent(each.files)) next_query_ = std::min(next_query_, queried_at_ + urgent_interval);
    });
    lock.lock();
    for (const auto& [number, of] : jobs) {
      if (const auto still = followers_.find(number); still != followers_.end())
        still->second.wake();
    }
    is_in_round_ = false;
    changed_.notify_all();
  }
  is_running_ = false;
}

void cluster::query(const round& jobs, const client& slurm) {
  const auto asked_at = wall_clock_now();
  try {
    const auto listing = slurm.list();
    if (std::exchange(trouble_, {})) log_.write("runner_recovered");
    for_each(jobs, [&](const subject& each) {
      const auto found = listing.find(each.record.id);
      const auto* entry = found != listing.end() ? &found->second : nullptr;
      reconcile(each.files, entry, asked_at);
      if (entry != nullptr && !entry->is_over() && each.files.folder().is_cancel_requested())
        cancel_job(each.files, each.record.id, slurm);
    });
  } catch (const client_error& error) {
    if (slurm.is_stopped()) return;  // That is not Slurm's trouble.
    if (!std::exchange(trouble_, error)) log_.write("runner_trouble", {{"cause", error.what()}});
    for_each(jobs, [&](const subject& each) { note_trouble(each.files, error); });
  }
  queried_at_ = steady_clock::now();
  next_query_ = queried_at_ + longest_poll_interval;
}

void cluster::for_each(const round& jobs, const std::function<void(const subject&)>& step) {
  for (const auto& [number, each] : jobs) {
    try {
      step(*each);
    } catch (const std::runtime_error& error) {
      // One folder that cannot be used must not stop the others. The next round tries it again.
      if (each->faults.insert(error.what()).second)
        log_.write("runner_trouble", {{"job_id", each->record.id}, {"cause", error.what()}});
    }
  }
}

cluster& cluster_list::at(const installation& programs, const std::string& folder,
                          const os::keeper_program& keeper, os::event_log& log) {
  const std::lock_guard lock{mutex_};
  return clusters_.try_emplace({programs, folder}, keeper, programs, log).first->second;
}

void cluster_list::clear() {
  const std::lock_guard lock{mutex_};
  clusters_.clear();
}

}  // namespace bulkhead::slurm
