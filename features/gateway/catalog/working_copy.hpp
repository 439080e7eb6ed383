#pragma once

/// The copy of a package in which a server may write, since many keep their data beside their code.

#include <filesystem>
#include <optional>
#include <stop_token>

#include "features/gateway/catalog/manifest.hpp"

namespace bulkhead {

/// Returns a folder in `place` where the package's code has just been found to be the pinned one,
/// or put back. It keeps the server's data, also from one version to the next. Empty if the package
/// does not have its hash. Throws `std::runtime_error`.
std::optional<std::filesystem::path> working_copy(const package_launch& package,
                                                  const std::filesystem::path& place,
                                                  const std::stop_token& stop);

}  // namespace bulkhead
