#pragma once

/// A folder that is shared with a cluster can hang for good, so the store's thread never touches
/// one.

#include <any>
#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "base/time.hpp"
#include "keeper/job_folder.hpp"

namespace bulkhead {

/// Runs the errands in one runner's folder in order, on a thread that lasts while there are any.
/// Thread-safe.
class errand_lane : public std::enable_shared_from_this<errand_lane> {
 public:
  /// The errand must own what it uses, and not throw. This throws if no thread can be had.
  void post(std::function<void()> errand);

  /// Whether the present errand has taken longer than that.
  bool is_stuck(milliseconds patience) const;

  /// Until it is idle or stuck.
  void drain(milliseconds patience);

 private:
  void work();

  mutable std::mutex mutex_;
  std::condition_variable progressed_;
  std::deque<std::function<void()>> errands_;
  std::optional<steady_clock::time_point> busy_since_;
};

/// The request is to be made again in a moment, with the same inquiry. No handler of errors takes
/// it.
struct no_answer_yet {};

/// What one request has asked of clusters' folders: one question for each job. Copies share it.
class cluster_inquiry {
 public:
  static constexpr milliseconds usual_patience{1000};
  /// For what a process does unasked, as it starts and exits.
  static constexpr milliseconds brief_patience{250};

  enum class meanwhile { wait, throw_no_answer_yet };

  explicit cluster_inquiry(milliseconds patience = usual_patience, meanwhile mode = meanwhile::wait)
      : patience_(patience), mode_(mode) {}

  /// What `question` returns or throws. Throws `std::system_error` if the lane is stuck.
  template <class Question>
  auto ask(errand_lane& lane, const std::string& job_id, Question question) const {
    return std::any_cast<std::invoke_result_t<Question>>(answer(lane, job_id, std::move(question)));
  }

 private:
  using answer_map = std::map<std::string, std::shared_future<std::any>>;

  const std::any& answer(errand_lane& lane, const std::string& job_id,
                         std::function<std::any()> question) const;

  milliseconds patience_;
  meanwhile mode_;
  std::shared_ptr<answer_map> answers_ = std::make_shared<answer_map>();
};

/// A lane for each runner's folder. For one thread at a time.
class cluster_folders {
 public:
  cluster_folders() = default;
  cluster_folders(const cluster_folders&) = delete;
  cluster_folders& operator=(const cluster_folders&) = delete;
  /// Lets the lanes finish, but for those that are stuck.
  ~cluster_folders();

  /// For a job's folder as the nodes see it.
  errand_lane& lane_at(const std::string& shared_path);
  /// Null for a folder on this machine.
  errand_lane* lane_of(const os::job_folder& folder);

  /// Runs `errand` now if the folder is on this machine, and otherwise in its turn.
  void tend(const os::job_folder& folder, std::function<void()> errand);

  /// False if it is on a cluster and hangs.
  bool answers(const os::job_folder& folder);

 private:
  std::map<std::string, std::shared_ptr<errand_lane>> lanes_;
};

}  // namespace bulkhead
