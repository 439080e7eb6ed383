#pragma once

/// The folder that an outside server runs from. Errors throw `std::runtime_error`.

#include <filesystem>
#include <optional>
#include <stop_token>
#include <string>

namespace bulkhead {

/// Covers each entry's path, each file's mode and bytes, and each link's target.
std::string hash_package(const std::filesystem::path& folder, const std::stop_token& stop = {});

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
