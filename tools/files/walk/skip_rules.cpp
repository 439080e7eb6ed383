#include "tools/files/walk/skip_rules.hpp"

#include <fcntl.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>

#include "base/whole_lines.hpp"

namespace bulkhead::files {
namespace {

using scope = skip_rules::scope;

std::string read_ignore_file(const os::root& root, const std::string& path) {
  const auto status = root.status(path);
  if (!status || !S_ISREG(status->st_mode)) return {};
  const auto file = root.try_open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
  const auto size = std::min(static_cast<std::size_t>(status->st_size), max_ignore_file_bytes + 1);
  return file ? whole_lines(os::read_at(file.get(), 0, size), max_ignore_file_bytes)
              : std::string{};
}

bool ignores_case(const scope& within) {
  return within.repository && within.repository->ignores_case();
}

void add_rules(scope& to, const std::string& folder, std::string text) {
  if (text.empty()) return;
  if (ignores_case(to)) boost::to_lower(text);
  to.rules = std::make_shared<skip_rules::rule_chain>(
      skip_rules::rule_chain{folder, ignore_rules{text}, to.rules});
}

/// The rules of a repository around it do not hold there.
scope top_of(git_repository repository) {
  scope top{std::make_shared<git_repository>(std::move(repository))};
  add_rules(top, top.repository->top(), top.repository->excludes());
  return top;
}

bool is_ignored(std::string_view absolute, bool is_folder, const scope& within) {
  if (within.is_ignored) return true;
  std::string lowered;
  if (ignores_case(within)) absolute = lowered = boost::to_lower_copy(std::string{absolute});
  for (const auto* file = within.rules.get(); file != nullptr; file = file->outer.get()) {
    const auto path = absolute.substr(absolute.find_first_not_of('/', file->folder.size()));
    if (const auto ignores = file->rules.ignores(path, is_folder)) return *ignores;
  }
  return false;
}

/// The next folder on the way from `folder` down to `path`.
std::string towards(const std::string& path, const std::string& folder) {
  return path.substr(0, path.find('/', folder.size() + 1));
}

}  // namespace

scope skip_rules::above(const std::string& start) {
  // Only the innermost repository bears on it.
  auto top = start;
  const auto has_git = [&] { return root_.status(os::joined(top, ".git")).has_value(); };
  while (!top.empty() && !has_git()) top = std::string{os::folder_of(top)};
  auto found = top.empty() ? above_root() : scope{};
  for (auto folder = top; folder != start;) {
    found = inside(folder, found, folder == top && has_git(), true);
    folder = towards(start, folder);
    const auto own = judge(folder, true, found);
    if (own.is_ignored || (own.is_heavy && !is_tracked(folder, found))) found = found.exempted();
  }
  return found;
}

scope skip_rules::above_root() const {
  const auto root = root_.absolute("");
  auto repository = root_.status(".git") ? std::nullopt : git_repository::around(root, git_);
  if (!repository) return {};
  auto found = top_of(std::move(*repository));
  for (auto folder = found.repository->top(); folder != root;) {
    add_rules(found, folder, found.repository->gitignore_in(folder));
    folder = towards(root, folder);
    // A home folder may be a repository that ignores everything. Its rules are not for us.
    if (is_ignored(folder, true, found)) return {found.repository};
  }
  return found;
}

scope skip_rules::inside(const std::string& folder, scope outer, bool has_git,
                         bool has_gitignore) const {
  if (has_git) outer = top_of({root_.absolute(folder), git_});
  if (has_gitignore && !outer.is_exempt) {
    add_rules(outer, root_.absolute(folder),
              read_ignore_file(root_, os::joined(folder, ".gitignore")));
  }
  return outer;
}

skip_rules::decision skip_rules::judge(const std::string& path, bool is_folder,
                                       const scope& within) const {
  const auto name = os::name_in_folder(path);
  const bool is_heavy = is_folder && std::find(heavy_folders_.begin(), heavy_folders_.end(),
                                               name) != heavy_folders_.end();
  return {is_heavy, within.rules && is_ignored(root_.absolute(path), is_folder, within)};
}

bool skip_rules::is_tracked(const std::string& path, const scope& within) {
  // Every repository has a .git, which alone is no reason to read its index.
  if (!within.repository || os::name_in_folder(path) == ".git") return false;
  const auto absolute = root_.absolute(path);
  return index_of(within.repository).holds(os::below(absolute, within.repository->top()));
}

const git_index& skip_rules::index_of(const std::shared_ptr<const git_repository>& repository) {
  std::erase_if(indexes_, [](const kept_index& each) { return each.repository.expired(); });
  std::size_t kept_bytes = 0;
  for (const auto& each : indexes_) {
    if (each.repository.lock() == repository) return each.index;
    kept_bytes += each.index.memory_bytes();
  }
  for (; kept_bytes > git_index::max_bytes; indexes_.pop_back())
    kept_bytes -= indexes_.back().index.memory_bytes();
  indexes_.push_back({repository, repository->index(stop_)});
  return indexes_.back().index;
}

}  // namespace bulkhead::files
