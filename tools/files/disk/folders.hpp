#pragma once

/// Making folders inside a root, and taking turns at changing what is in them.

#include <stop_token>

#include "base/time.hpp"
#include "tools/files/disk/roots.hpp"

namespace bulkhead::os {

/// For how long a change is wanted.
struct patience {
  std::stop_token stop;               // Once it is set, nothing more takes effect.
  steady_clock::time_point deadline;  // For the wait while others change the same folder.

  /// Throws a `failure` once `stop` is set.
  void require_wanted() const;
  /// Throws likewise.
  bool has_run_out() const;
};

enum class parents { must_exist, create };

/// The folder that a change is to be made in. Those that had to be made for it are removed again
/// if they are still empty at the end, so a change that fails leaves none.
class working_folder {
 public:
  working_folder(const root& within, std::string path, parents missing);
  working_folder(const working_folder&) = delete;
  working_folder& operator=(const working_folder&) = delete;

  int get() const { return handle_.get(); }
  /// Locks it against changes from other threads and servers, until the end.
  void take_turn(const patience& caller);
  void keep() { made_.paths.clear(); }

 private:
  struct made_folders {
    const root& within;
    std::vector<std::string> paths;  // From the top down.

    ~made_folders();
  };

  descriptor open(const std::string& path);

  std::string path_;
  parents missing_;
  made_folders made_;
  descriptor handle_;  // After `made_`, so that the lock is gone when that looks for other users.
};

}  // namespace bulkhead::os
