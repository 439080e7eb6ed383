#include "sandbox/toolchain_settings.hpp"

#include <array>

#include "base/descriptor.hpp"
#include "base/path.hpp"
#include "sandbox/tokens.hpp"
#include "sandbox/view.hpp"

namespace bulkhead::os {
namespace {

constexpr std::size_t max_file_bytes = std::size_t{16} << 20;

/// Where a manager keeps one installation for each version or environment.
constexpr std::array shelves{"envs",     "installs/nodejs", "installs/node", "installs/python",
                             "versions", "versions/node"};

std::string as_settings(std::string text) {
  std::string kept;
  for (std::string_view rest = text; !rest.empty();) {
    const auto line = rest.substr(0, std::min(rest.find('\n'), rest.size() - 1) + 1);
    rest.remove_prefix(line.size());
    if (!sets_secret(line)) kept += line;
  }
  return without_credentials(std::move(kept));
}

std::string as_json(std::string text) {
  return as_settings(text) == text ? text : "{}";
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

toolchain_settings::toolchain_settings(const confinement& cell) {
  const auto outer = installations_of(cell);
  auto all = outer;
  for (const auto& folder : outer) {
    for (const char* name : shelves) {
      const auto& shelf = sources.emplace_back(joined(folder, name));
      for (const auto& version : names_in(shelf)) all.insert(joined(shelf, version));
    }
  }
  for (const auto& folder : all) {
    for (const auto& [name, cleaned] : files_and_cleaners) {
      const auto& path = sources.emplace_back(joined(folder, name));
      const auto text = start_of_file(path, max_file_bytes).value_or("");
      if (auto copy = cleaned(text); copy != text) without_tokens[path] = std::move(copy);
    }
  }
}

}  // namespace bulkhead::os
