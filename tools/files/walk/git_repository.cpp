#include "tools/files/walk/git_repository.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "base/failure.hpp"
#include "base/lines.hpp"
#include "base/names.hpp"
#include "base/subordinate_ids.hpp"
#include "base/utf8.hpp"
#include "base/whole_lines.hpp"
#include "sandbox/users_git_files.hpp"

namespace bulkhead::files {
namespace {

constexpr std::size_t max_config_bytes = std::size_t{1} << 20;
constexpr std::size_t max_pointer_bytes = 8192;
constexpr int read_flags = O_RDONLY | O_NONBLOCK | O_NOCTTY;

enum class links { follow, refuse };

std::string start_of(const os::descriptor& file, std::size_t max_bytes) {
  const auto size = static_cast<std::size_t>(os::status_of(file.get()).st_size);
  return os::read_at(file.get(), 0, std::min(size, max_bytes));
}

std::string read_anywhere(const std::string& path, std::size_t max_bytes, links on_the_way) try {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  return start_of(on_the_way == links::follow
                      ? os::open_file(path, read_flags)
                      : os::open_without_links(AT_FDCWD, path, read_flags, 0),
                  max_bytes);
} catch (const std::system_error&) {
  return {};
}

std::string first_line(std::string_view text) {
  return std::string{take_line(text)};
}

std::string whole_rules(std::string start) {
  return whole_lines(std::move(start), max_ignore_file_bytes);
}

std::string users_excludes(const std::string& top, const git_facts& repository) {
  const auto read = [](const std::string& path) {
    return whole_lines(read_anywhere(path, max_config_bytes + 1, links::follow), max_config_bytes);
  };
  const os::users_git_files files{git_path("~/", top)};
  auto file = files.folder + "/ignore";
  for (const auto& path : files.all_settings()) {
    const auto config = read_git_config(path, read, repository);
    if (config.contains("core.excludesfile")) file = config.at("core.excludesfile");
  }
  // From the top, it would be a file of the repository's, which may be a link to anywhere.
  const bool is_relative = !file.starts_with('/') && !file.starts_with("~/");
  return whole_rules(read_anywhere(git_path(file, top), max_ignore_file_bytes + 1,
                                   is_relative ? links::refuse : links::follow));
}

}  // namespace

git_repository::git_repository(std::string top, git_reach reach, bool is_above_root)
    : top_(std::move(top)),
      reach_(reach),
      may_leave_roots_(is_above_root),
      own_folder_(os::joined(top_, ".git")),
      common_folder_(own_folder_) {
  constexpr std::string_view label = "gitdir: ";
  if (const auto line = first_line(read(own_folder_, max_pointer_bytes)); line.starts_with(label))
    follow(line.substr(label.size()));
  const auto file = common_folder_ + "/config";
  const auto work_trees_file = own_folder_ + "/config.worktree";
  const auto read_file = [&](const std::string& path) {
    const bool is_own = path == file || path == work_trees_file;
    constexpr auto wanted = max_config_bytes + 1;
    return whole_lines(is_own ? read(path, wanted) : read_in_roots(path, wanted), max_config_bytes);
  };
  facts_ =
      read_git_facts(own_folder_, read(own_folder_ + "/HEAD", max_pointer_bytes), file, read_file);
  config_ = read_git_config(file, read_file, facts_);
  if (is_on(config_, "extensions.worktreeconfig")) {
    for (auto& [name, value] : read_git_config(work_trees_file, read_file, facts_))
      config_[name] = std::move(value);
  }
  ignores_case_ = is_on(config_, "core.ignorecase");
}

std::optional<git_repository> git_repository::around(std::string_view root, git_reach reach) {
  if (!reach.is_own_user) return std::nullopt;
  for (auto folder = os::folder_of(root); !folder.empty(); folder = os::folder_of(folder)) {
    struct stat status {};
    if (::lstat(os::joined(folder, ".git").c_str(), &status) != 0) continue;
    if (status.st_uid != os::acting_user()) break;  // As in git, since anyone can make /tmp/.git.
    return git_repository{std::string{folder}, reach, true};
  }
  return std::nullopt;
}

/// The `.git` of a linked work tree or a submodule is a file, in which anyone could name any
/// folder. One outside the roots counts only if it names this work tree in return.
void git_repository::follow(const std::string& pointer) {
  common_folder_ = own_folder_ = git_path(pointer, top_);
  const auto above = os::folder_of(own_folder_);
  const bool is_linked = os::name_in_folder(above) == "worktrees";
  if (is_linked) common_folder_ = os::folder_of(above);
  if (!reach_.is_own_user) return;

  const auto file = own_folder_ + (is_linked ? "/gitdir" : "/config");
  const auto read_file = [&](const std::string& path) {
    return path == file ? read_anywhere(path, max_config_bytes, links::refuse) : std::string{};
  };
  const auto named = is_linked ? first_line(read_file(file))
                               : read_git_config(file, read_file, {own_folder_})["core.worktree"];
  may_leave_roots_ = !named.empty() &&
                     git_path(named, own_folder_) == (is_linked ? os::joined(top_, ".git") : top_);
}

std::string git_repository::excludes() const {
  std::string rules;
  if (const auto own = config_.find("core.excludesfile"); own != config_.end()) {
    rules = whole_rules(read_in_roots(git_path(own->second, top_), max_ignore_file_bytes + 1));
  } else if (reach_.is_own_user) {
    rules = users_excludes(top_, facts_);
  }
  const auto local = whole_rules(read(common_folder_ + "/info/exclude", max_ignore_file_bytes + 1));
  return rules.append("\n").append(without_bom(local));
}

std::string git_repository::gitignore_in(const std::string& folder) const {
  return whole_rules(read(os::joined(folder, ".gitignore"), max_ignore_file_bytes + 1));
}

git_index git_repository::index(const std::stop_token& stop) const {
  const auto format = config_.find("extensions.objectformat");
  const bool is_sha256 = format != config_.end() && format->second == "sha256";
  const auto read_index = [&](const std::string& name) {
    const auto path = os::joined(own_folder_, name);
    const bool is_wanted =
        !stop.stop_requested() && read(path, git_index::signature.size()) == git_index::signature;
    return is_wanted ? read(path, git_index::max_bytes) : std::string{};
  };
  return {read_index, is_sha256 ? 32U : 20U};
}

std::string git_repository::read(const std::string& path, std::size_t max_bytes) const {
  auto text = read_in_roots(path, max_bytes);
  if (text.empty() && may_leave_roots_) return read_anywhere(path, max_bytes, links::refuse);
  return text;
}

std::string git_repository::read_in_roots(const std::string& path, std::size_t max_bytes) const {
  if (reach_.roots == nullptr) return {};
  try {
    return start_of(os::open_regular(reach_.roots->locate(os::shown_name(path))).handle, max_bytes);
  } catch (const failure&) {
    return {};
  } catch (const std::system_error&) {
    return {};
  }
}

}  // namespace bulkhead::files
