#pragma once

#include <filesystem>

namespace bulkhead::cli {

/// $TMPDIR, or else /tmp.
std::filesystem::path system_temporary_folder();

/// Deleted with all that it holds.
class temporary_folder {
 public:
  explicit temporary_folder(const std::filesystem::path& parent);
  temporary_folder(const temporary_folder&) = delete;
  temporary_folder& operator=(const temporary_folder&) = delete;
  ~temporary_folder();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace bulkhead::cli
