/// The settings that lie within the user's toolchains, as `npm config set -g` leaves them.

#include <algorithm>
#include <array>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>

#include "base/descriptor.hpp"
#include "base/path.hpp"
#include "sandbox/tokens.hpp"
#include "sandbox/view.hpp"

namespace bulkhead::os {
namespace {

constexpr std::size_t max_file_bytes = std::size_t{16} << 20;

/// Where a manager keeps one installation for each version or environment.
constexpr std::array shelves{
    "envs",     "installs/nodejs", "installs/node", "installs/python", "tools/image/node",
    "versions", "versions/node"};

/// A file with no token stays as it is, since to hide one slows every command.
std::string as_settings(std::string text) {
  std::vector<std::string> lines;
  boost::split(lines, text, boost::is_any_of("\n"));
  if (std::ranges::none_of(lines, sets_secret) && without_credentials(text) == text) return text;
  return without_tokens(text, [](std::string_view) { return true; });
}

std::string as_json(std::string text) {
  if (as_settings(text) != text) return "{}";
  return text;
}

constexpr std::array<std::pair<const char*, std::string (*)(std::string)>, 8> files_and_cleaners{
    {{".condarc", as_settings},
     {".npmrc", as_settings},
     {"conda-meta/history", without_credentials},
     {"conda-meta/state", as_json},
     {"condarc", as_settings},
     {"etc/npmrc", as_settings},
     {"pip.conf", as_settings},
     {"pkgs/urls.txt", without_credentials}}};

}  // namespace

hidden_tokens hide_toolchain_tokens(access_map& access, const confinement& cell) {
  hidden_tokens found;
  auto all = installations_in(access, cell);
  for (const auto& folder : std::set{all}) {
    for (const char* name : shelves) {
      const auto& shelf = found.sources.emplace_back(joined(folder, name));
      for (const auto& version : names_in(shelf)) all.insert(joined(shelf, version));
    }
  }
  for (const auto& folder : all) {
    for (const auto& [name, cleaned] : files_and_cleaners) {
      const auto& path = found.sources.emplace_back(joined(folder, name));
      const auto text = start_of_file(path, max_file_bytes).value_or("");
      auto copy = cleaned(text);
      const auto real = copy == text ? std::nullopt : real_path(path);
      if (!real || !access.shows(*real)) continue;
      hide_secret(access, cell, *real);
      if (access.trusted_path(path)) found.stand_ins[*real] = std::move(copy);
    }
  }
  return found;
}

}  // namespace bulkhead::os
