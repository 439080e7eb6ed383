#include "sandbox/helper.hpp"

#include <unistd.h>

#include "base/path.hpp"
#include "base/search_path.hpp"
#include "sandbox/access.hpp"

namespace bulkhead::os {
namespace {

/// Free of links. Empty if there is no such file, or the confined could have put it there.
std::string unless_theirs(const std::string& written, const access_map& access,
                          const confinement& cell) {
  const auto real = real_path(written).value_or("");
  const bool is_theirs = access.is_writable(normal_path("/", written)) ||
                         access.is_writable(real) || is_within(real, cell.folder);
  return is_theirs ? "" : real;
}

}  // namespace

std::string trusted_search_path(const confinement& cell) {
  const access_map access{cell};
  std::string trusted;
  for (const auto& entry : search_path()) {
    if (!unless_theirs(entry, access, cell).empty())
      trusted += (trusted.empty() ? "" : ":") + entry;
  }
  return trusted;
}

std::string find_trusted(const confinement& cell, const std::string& program) {
  for (const auto& folder : folders_in(trusted_search_path(cell))) {
    auto file = unless_theirs(joined(folder, program), access_map{cell}, cell);
    if (::access(file.c_str(), X_OK) == 0) return file;
  }
  return {};
}

}  // namespace bulkhead::os
