#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace bulkhead::files {

/// The paths that a repository tracks, read from the files of gitformat-index(5), versions 2 to 4.
/// Of a damaged index, it knows what comes before the damage.
class git_index {
 public:
  /// For a file, and for all of its paths.
  static constexpr std::size_t max_bytes = std::size_t{128} << 20;

  /// What every index begins with.
  static constexpr std::string_view signature = "DIRC";

  /// Gives a file of the repository's own folder, or nothing.
  using reader = std::function<std::string(const std::string& name)>;

  git_index(const reader& read, std::size_t hash_bytes);

  /// Whether `path`, or anything below it, is tracked.
  bool holds(std::string_view path) const;
  std::size_t memory_bytes() const {
    return paths_.size() + starts_.size() * sizeof(std::uint32_t);
  }

 private:
  /// Returns the name of the file that has the rest, if the index is split.
  std::string add(std::string_view file, std::size_t hash_bytes);
  std::string_view path_at(std::uint32_t start) const { return &paths_[start]; }
  std::string_view first_from(std::string_view path) const;

  std::string paths_;                  // Each ends in a NUL.
  std::vector<std::uint32_t> starts_;  // In the order of the paths' bytes.
};

}  // namespace bulkhead::files
