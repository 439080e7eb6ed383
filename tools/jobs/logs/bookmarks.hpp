#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <string>

#include "messages/job.hpp"

namespace bulkhead::logs {

/// How far this server's replies have shown, or pointed to, the output of each interactive job, so
/// that job_input skips nothing unsaid. A job that is forgotten is at 0: output is then repeated,
/// never lost. Any thread may use it.
class bookmarks {
 public:
  std::uint64_t of(const job& owner) const;
  /// A reply covers the log from `from` to `to`. One that leaves a gap moves nothing.
  void advance(const job& owner, std::uint64_t from, std::uint64_t to);

 private:
  struct mark {
    std::string job_id;
    std::uint64_t offset;
  };

  mutable std::mutex mutex_;
  std::deque<mark> marks_;  // The oldest first.
};

using shared_bookmarks = std::shared_ptr<bookmarks>;

}  // namespace bulkhead::logs
