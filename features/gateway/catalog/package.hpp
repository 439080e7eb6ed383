#pragma once

/// The folder that an outside server runs from. Errors throw `std::runtime_error`.

#include <filesystem>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

namespace bulkhead {

/// Covers each entry's path, each file's mode and bytes, and each link's target.
std::string hash_package(const std::filesystem::path& folder, const std::stop_token& stop = {});

struct package_entry {
  std::string path;
  std::string kind;   // "folder", "link", or a file's mode in octal.
  std::string value;  // A link's target, or the hash of a file.
  std::uint64_t bytes = 0;

  bool operator==(const package_entry&) const = default;
};

/// Each folder before what it holds. Empty if it does not hash to `expected`.
std::optional<std::vector<package_entry>> checked_entries(const std::filesystem::path& folder,
                                                          const std::string& expected,
                                                          const std::stop_token& stop);

/// Returns a copy among `copies` that has just been hashed, and that no sandbox can change. Empty
/// if the folder does not hash to `expected`.
std::optional<std::filesystem::path> checked_copy(const std::filesystem::path& folder,
                                                  const std::string& expected,
                                                  const std::filesystem::path& copies,
                                                  const std::stop_token& stop);

/// Why it may not be run from that folder.
std::optional<std::string> fault_of_executable(const std::filesystem::path& folder,
                                               const std::string& executable);

}  // namespace bulkhead
