#include "storage/shared_folders.hpp"

#include <filesystem>
#include <system_error>
#include <utility>

namespace bulkhead {

namespace fs = std::filesystem;

const std::any& pending_reads::answer(os::worker_pool& worker, const std::string& job_id,
                                      std::function<std::any()> question) const {
  const auto require_progress = [&] {
    if (worker.is_stuck(patience_))
      throw std::system_error{std::make_error_code(std::errc::timed_out),
                              "the runner's folder does not answer"};
  };
  if (!answers_->contains(job_id)) {
    require_progress();  // So that questions do not pile up behind one that hangs.
    answers_->emplace(job_id, worker.submit(std::move(question)));
  }
  const auto& awaited = answers_->at(job_id);
  const milliseconds step{mode_ == meanwhile::wait ? 10 : 0};
  while (awaited.wait_for(step) != std::future_status::ready) {
    require_progress();
    if (mode_ == meanwhile::throw_no_answer_yet) throw no_answer_yet{};
  }
  return awaited.get();
}

shared_folders::~shared_folders() {
  for (const auto& [path, each] : workers_)
    each->finish_unless_stuck(pending_reads::brief_patience);
}

shared_folders::worker_ptr shared_folders::worker_at(const std::string& shared_path) {
  auto& found = workers_[fs::path{shared_path}.parent_path().string()];
  if (!found) found = std::make_shared<os::worker_pool>(1);
  return found;
}

shared_folders::worker_ptr shared_folders::worker_of(const os::job_folder& folder) {
  std::error_code no_link;
  const auto shared_path = fs::read_symlink(folder.path(), no_link);
  return no_link ? nullptr : worker_at(shared_path.string());
}

void shared_folders::change_in(const os::job_folder& folder, std::function<void()> change) {
  const auto its_worker = worker_of(folder);
  if (!its_worker) return change();
  its_worker->submit(std::move(change));  // Nobody is there to hear of a failure.
}

bool shared_folders::answers(const os::job_folder& folder) try {
  if (const auto its_worker = worker_of(folder)) {
    pending_reads{pending_reads::brief_patience}.ask(*its_worker, folder.path(),
                                                     [folder] { return folder.inspect(); });
  }
  return true;
} catch (const std::runtime_error&) {
  return false;
}

}  // namespace bulkhead
