#pragma once

/// A folder that is shared with other machines can hang for good, so the store's thread never
/// touches one.

#include <any>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <string>

#include "base/worker_pool.hpp"
#include "keeper/job_folder.hpp"

namespace bulkhead {

/// The request is to be made again in a moment, with the same `pending_reads`. No handler of errors
/// takes it.
struct no_answer_yet {};

/// What one request has asked of shared folders: one question for each job. Copies share it.
class pending_reads {
 public:
  static constexpr milliseconds usual_patience{1000};
  /// For what a process does unasked, as it starts and exits.
  static constexpr milliseconds brief_patience{250};

  enum class meanwhile { wait, throw_no_answer_yet };

  explicit pending_reads(milliseconds patience = usual_patience, meanwhile mode = meanwhile::wait)
      : patience_(patience), mode_(mode) {}

  /// What `question` returns or throws. Throws `std::system_error` if the worker is stuck.
  template <class Question>
  auto ask(os::worker_pool& worker, const std::string& job_id, Question question) const {
    return std::any_cast<std::invoke_result_t<Question>>(
        answer(worker, job_id, std::move(question)));
  }

 private:
  using answer_map = std::map<std::string, std::shared_future<std::any>>;

  const std::any& answer(os::worker_pool& worker, const std::string& job_id,
                         std::function<std::any()> question) const;

  milliseconds patience_;
  meanwhile mode_;
  std::shared_ptr<answer_map> answers_ = std::make_shared<answer_map>();
};

/// A thread for each runner's folder. Use it from one thread at a time.
class shared_folders {
 public:
  /// Works in one runner's folder, in order.
  using worker_ptr = std::shared_ptr<os::worker_pool>;

  shared_folders() = default;
  shared_folders(const shared_folders&) = delete;
  shared_folders& operator=(const shared_folders&) = delete;
  /// Lets the workers finish, but for those that are stuck.
  ~shared_folders();

  /// For a job's folder as the other machines see it.
  worker_ptr worker_at(const std::string& shared_path);
  /// Null for a folder that is not shared.
  worker_ptr worker_of(const os::job_folder& folder);

  /// Runs `change` on the folder's worker, or now if it has none.
  void change_in(const os::job_folder& folder, std::function<void()> change);

  /// False if it is shared and hangs.
  bool answers(const os::job_folder& folder);

 private:
  std::map<std::string, worker_ptr> workers_;
};

}  // namespace bulkhead
