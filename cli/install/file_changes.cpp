#include "cli/install/file_changes.hpp"

#include <fmt/core.h>
#include <pwd.h>
#include <re2/re2.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <set>
#include <sstream>

#include "base/draft.hpp"
#include "base/utf8.hpp"
#include "tools/files/text/diff.hpp"

namespace bulkhead::cli {
namespace {

namespace fs = std::filesystem;

/// They hold no secret, and the service's user must read them.
constexpr auto deployed_mode = fs::perms{0644};

std::string first_line(std::string_view text) {
  text = without_bom(text);
  return std::string{text.substr(0, text.find_first_of("\r\n"))};
}

void require_not_anothers(const file_change& change, const std::string& our_header) {
  const auto header = first_line(change.found.value_or(""));
  if (!header.starts_with(deployed_marker) || header == our_header) return;
  throw std::runtime_error{fmt::format(
      "{} belongs to another settings file. Give this one its own service.name, or delete that "
      "file if the settings have moved. It starts: {}",
      change.path.string(), header)};
}

/// What this settings file called for under another name or scope, or before a table was removed.
std::vector<file_change> earlier_files(const std::string& our_header, const deployment& wanted,
                                       const fs::path& prefix) {
  std::vector<file_change> found;
  for (const auto scope : {service_scope::user, service_scope::system}) {
    const service_folders folders{scope};
    std::vector places{folders.units, folders.profiles};
    for (const auto& reader : wanted.readers) places.push_back(folders.of(reader));
    for (const auto& folder : places) {
      std::error_code unreadable;
      for (const auto& entry :
           fs::directory_iterator{prefix / folder.relative_path(), unreadable}) {
        const auto& path = entry.path();
        const auto is_named = [&](const auto& ending) { return path.native().ends_with(ending); };
        if (std::ranges::none_of(wanted.name_endings, is_named)) continue;
        const os::descriptor file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
        if (!file || !entry.is_regular_file()) continue;
        auto text = os::read_to_end(file.get());
        if (first_line(text) == our_header) found.push_back({path, scope, std::move(text)});
      }
    }
  }
  return found;
}

/// People paste keys into these files, and a diff may be mailed by cron.
std::string without_secrets(const file_change& change) {
  static const RE2 setting{
      R"(((?:api_key:|api-key|Environment=|SetCredential\w*=)[ \t]*|\bsk-).*)"};
  std::set<std::string> ours;
  std::istringstream wanted{change.wanted.value_or("")};
  for (std::string line; std::getline(wanted, line);) ours.insert(line);
  std::string text;
  std::istringstream lines{change.found.value_or("")};
  for (std::string line; std::getline(lines, line);) {
    if (!ours.contains(line)) RE2::Replace(&line, setting, R"(\1[hidden])");
    text += lines.eof() ? line : line + '\n';
  }
  return text;
}

void write_whole(const fs::path& path, std::string_view text, fs::perms mode) {
  ::umask(mode == deployed_mode ? 022 : 077);  // Also for the folders on the way.
  fs::create_directories(path.parent_path());
  os::write_whole(path, text);
  fs::permissions(path, mode);
}

}  // namespace

std::vector<file_change> plan_changes(const settings& chosen, const deployment& wanted,
                                      const fs::path& prefix) {
  const auto header = deployed_header(chosen);
  auto changes = earlier_files(header, wanted, prefix);
  for (const auto& file : wanted.files) {
    const auto path = prefix / file.path.relative_path();
    std::erase_if(changes, [&](const file_change& earlier) { return earlier.path == path; });
    auto& change = changes.emplace_back(
        file_change{path, chosen.service.scope, os::read_if_exists(path), file.text});
    require_not_anothers(change, header);
    change.has_wrong_mode = change.found && fs::status(path).permissions() != deployed_mode;
  }
  return changes;
}

std::string diff_of(const file_change& change) {
  const auto path = printable(change.path.native());
  auto text = fmt::format("--- {}\n+++ {}\n", change.found ? path : "/dev/null",
                          change.wanted ? path : "/dev/null");
  if (change.has_wrong_mode) {
    text.insert(0, fmt::format("old mode {:04o}\nnew mode {:04o}\n",
                               static_cast<unsigned>(fs::status(change.path).permissions()),
                               static_cast<unsigned>(deployed_mode)));
  }
  const auto lines =
      files::diff_of(without_secrets(change), {change.wanted.value_or("")}, 64 * kib).text;
  return text +
         (lines.empty() && change.found != change.wanted ? "[too many lines to compare]\n" : lines);
}

bool make_folder_for(const std::string& user, const fs::path& path) {
  const passwd* owner = ::getpwnam(user.c_str());
  if (owner == nullptr || ::geteuid() != 0 || fs::exists(fs::symlink_status(path))) return false;
  ::umask(022);
  fs::create_directories(path.parent_path());
  os::checked(::mkdir(path.c_str(), S_IRWXU), path.native());
  os::checked(::lchown(path.c_str(), owner->pw_uid, owner->pw_gid), path.native());
  return true;
}

void apply(const file_change& change) try {
  if (change.found && change.found != change.wanted) {
    // Private, since somebody may have pasted a secret into it.
    write_whole(change.path.string() + ".bak", *change.found, fs::perms{0600});
  }
  if (change.wanted) {
    write_whole(change.path, *change.wanted, deployed_mode);
  } else {
    fs::remove(change.path);
  }
} catch (const std::system_error& error) {
  const bool needs_root =
      change.scope == service_scope::system && error.code() == std::errc::permission_denied;
  throw std::runtime_error{fmt::format("cannot change {}: {}{}", change.path.string(),
                                       error.code().message(),
                                       needs_root ? ". A system service takes sudo" : "")};
}

}  // namespace bulkhead::cli
