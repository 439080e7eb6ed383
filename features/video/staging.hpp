#pragma once

#include "tools/files/disk/file_update.hpp"
#include "tools/tool.hpp"

namespace bulkhead::video {

inline constexpr const char* staging_parent = ".bulkhead/video";

/// The folder in the root in which one piece of work is done and its artifacts stay. Others can
/// write there, so nothing in it is trusted and no link is followed. Methods block.
class staging {
 public:
  staging(const workspace& place, const std::string& name);

  std::string absolute() const { return root_.absolute(path_); }
  std::string shown(const std::string& file = {}) const {
    return file.empty() ? path_ : os::joined(path_, file);
  }

  /// What the worker left, if all its artifacts are there and have not been changed since.
  std::optional<json> result() const;

  /// Empty if it is larger than that.
  std::optional<std::string> read(const std::string& file, std::size_t max_bytes) const;

  /// The job that is to fill the folder, which may not have been committed.
  std::optional<std::string> job_id() const;

  /// The same, but makes the folder and chooses one if need be. Concurrent callers agree.
  std::string claim(const os::patience& caller) const;

  /// Whether a worker has written here.
  bool has_leftovers() const;

  /// Deletes the folder, unless another job has it by now.
  void discard(const std::string& job) const;

 private:
  os::rooted_path entry(const std::string& path) const;
  std::optional<struct stat> status_of_file(const std::string& name) const;

  const workspace& place_;
  os::root root_;
  std::string path_;
};

}  // namespace bulkhead::video
