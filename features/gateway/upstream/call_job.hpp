#pragma once

#include <atomic>

#include "keeper/job_folder.hpp"
#include "messages/tool_result.hpp"

namespace bulkhead {

/// The folder of a job that is a relayed call. This process is its keeper, so the job tools need
/// know nothing of it, and the job ends when the process does. The methods block.
class call_job {
 public:
  /// Throws `std::system_error`.
  explicit call_job(os::job_folder folder);
  call_job(const call_job&) = delete;
  call_job& operator=(const call_job&) = delete;
  ~call_job();

  /// Readable once somebody has asked to cancel it.
  int cancel_fd() const { return claim_.control.fd(); }

  /// Only the first of these three counts. The result becomes its output.
  void finish(const tool_result& result);
  void cancel();
  /// It was never committed.
  void discard();

 private:
  void end(os::command_exit exit, std::string_view output = {});

  const os::job_folder folder_;
  os::job_folder::claim claim_;
  std::atomic<bool> has_ended_ = false;
};

}  // namespace bulkhead
