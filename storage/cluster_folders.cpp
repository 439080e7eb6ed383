#include "storage/cluster_folders.hpp"

#include <filesystem>
#include <system_error>
#include <thread>
#include <utility>

namespace bulkhead {

namespace fs = std::filesystem;

void errand_lane::post(std::function<void()> errand) {
  const std::lock_guard lock{mutex_};
  if (!busy_since_) {
    // Detached, since one that hangs must not keep the process from exiting.
    std::thread{[self = shared_from_this()] { self->work(); }}.detach();
    busy_since_ = steady_clock::now();
  }
  errands_.push_back(std::move(errand));
}

bool errand_lane::is_stuck(milliseconds patience) const {
  const std::lock_guard lock{mutex_};
  return busy_since_ && elapsed_since(*busy_since_) >= patience;
}

void errand_lane::drain(milliseconds patience) {
  std::unique_lock lock{mutex_};
  while (busy_since_ && elapsed_since(*busy_since_) < patience)
    progressed_.wait_until(lock, *busy_since_ + patience);
}

void errand_lane::work() {
  std::unique_lock lock{mutex_};
  while (!errands_.empty()) {
    auto next = std::move(errands_.front());
    errands_.pop_front();
    busy_since_ = steady_clock::now();
    lock.unlock();
    std::exchange(next, {})();  // Destroyed outside the lock too, since that may post another.
    lock.lock();
  }
  busy_since_.reset();
  progressed_.notify_all();
}

const std::any& cluster_inquiry::answer(errand_lane& lane, const std::string& job_id,
                                        std::function<std::any()> question) const {
  const auto require_progress = [&] {
    if (lane.is_stuck(patience_))
      throw std::system_error{std::make_error_code(std::errc::timed_out),
                              "the cluster's folder does not answer"};
  };
  if (!answers_->contains(job_id)) {
    require_progress();  // So that questions do not pile up behind one that hangs.
    const auto task = std::make_shared<std::packaged_task<std::any()>>(std::move(question));
    auto awaited = task->get_future().share();
    lane.post([task] { (*task)(); });
    answers_->emplace(job_id, std::move(awaited));
  }
  const auto& awaited = answers_->at(job_id);
  const milliseconds step{mode_ == meanwhile::wait ? 10 : 0};
  while (awaited.wait_for(step) != std::future_status::ready) {
    require_progress();
    if (mode_ == meanwhile::throw_no_answer_yet) throw no_answer_yet{};
  }
  return awaited.get();
}

cluster_folders::~cluster_folders() {
  for (const auto& [path, lane] : lanes_) lane->drain(cluster_inquiry::brief_patience);
}

errand_lane& cluster_folders::lane_at(const std::string& shared_path) {
  auto& lane = lanes_[fs::path{shared_path}.parent_path().string()];
  if (!lane) lane = std::make_shared<errand_lane>();
  return *lane;
}

errand_lane* cluster_folders::lane_of(const os::job_folder& folder) {
  std::error_code no_link;
  const auto shared_path = fs::read_symlink(folder.path(), no_link);
  return no_link ? nullptr : &lane_at(shared_path.string());
}

void cluster_folders::tend(const os::job_folder& folder, std::function<void()> errand) {
  auto* lane = lane_of(folder);
  if (lane == nullptr) return errand();
  // The task keeps what the errand throws, since nobody is there to tell.
  const auto task = std::make_shared<std::packaged_task<void()>>(std::move(errand));
  lane->post([task] { (*task)(); });
}

bool cluster_folders::answers(const os::job_folder& folder) try {
  if (auto* lane = lane_of(folder)) {
    cluster_inquiry{cluster_inquiry::brief_patience}.ask(*lane, folder.path(),
                                                         [folder] { return folder.inspect(); });
  }
  return true;
} catch (const std::runtime_error&) {
  return false;
}

}  // namespace bulkhead
