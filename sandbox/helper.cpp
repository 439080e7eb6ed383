#include "sandbox/helper.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <stdexcept>

#include "base/path.hpp"
#include "base/search_path.hpp"

namespace bulkhead::os {
namespace {

/// An absolute path, free of links. Empty if there is no such file, or the confined could have put
/// it there.
std::string trusted_path(const std::string& written, const confinement& cell) {
  std::array<char, PATH_MAX> real;
  if (::realpath(written.c_str(), real.data()) == nullptr) return {};
  const bool is_theirs = is_within_any(written, cell.roots) ||
                         is_within_any(real.data(), cell.roots) ||
                         is_within(real.data(), cell.folder);
  return is_theirs ? "" : real.data();
}

}  // namespace

spawn_request helper_request(const confinement& cell, const std::string& program,
                             const std::string& package) {
  spawn_request request{.argv = {program}};
  std::string trusted;
  for (const auto& entry : search_path()) {
    const auto folder = trusted_path(entry, cell);
    if (folder.empty()) continue;
    trusted += (trusted.empty() ? "" : ":") + folder;
    if (const auto file = joined(folder, program);
        request.program.empty() && ::access(file.c_str(), X_OK) == 0) {
      request.program = trusted_path(file, cell);
    }
  }
  if (request.program.empty()) {
    throw std::runtime_error{
        nothing_runs + program +
        " is not in the server's PATH, outside the roots. Install it: apt install " + package};
  }
  request.env = {"PATH=" + trusted};
  return request;
}

std::string complaint_in(const descriptor& file) {
  auto text = read_at(file.get(), 0, 300);
  std::replace(text.begin(), text.end(), '\n', ' ');
  text.erase(text.find_last_not_of(". ") + 1);
  return text.empty() ? "it gave no reason" : text;
}

}  // namespace bulkhead::os
