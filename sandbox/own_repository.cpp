#include <sys/stat.h>
#include <unistd.h>

#include "base/descriptor.hpp"
#include "base/path.hpp"
#include "sandbox/repository.hpp"
#include "sandbox/view.hpp"

namespace bulkhead::os {
namespace {

/// The nearest one, as git finds it. A command could delete that, to be given one further up. So
/// the search never goes beyond the top that it has found once.
std::optional<repository> repository_around(view& shown, const confinement& cell,
                                            const std::string& root) {
  const auto list = joined(cell.folder, "work-trees");
  const auto known = '\0' + read_if_exists(list).value_or("");
  for (std::string top = root; !is_within(cell.home, top); top = std::string{folder_of(top)}) {
    const auto entry = joined(top, ".git");
    struct stat status {};
    const bool is_there = ::lstat(entry.c_str(), &status) == 0;
    S_ISREG(status.st_mode) ? shown.depend_on_contents(entry) : shown.depend_on(entry);
    const bool is_known = known.find('\0' + top + '\0') != std::string::npos;
    if (!is_there && !is_known) continue;
    if (!is_known) write_all(open_file(list, O_WRONLY | O_CREAT | O_APPEND).get(), top + '\0');
    // As in git, since anyone can make /tmp/.git.
    return is_there && status.st_uid == ::getuid() ? repository::at(top) : std::nullopt;
  }
  return std::nullopt;
}

/// Git would take those that it cannot see for deleted, and `gc` would prune their records.
void keep_other_work_trees(view& shown, const repository& own) {
  const auto records = joined(own.common_folder, "worktrees");
  shown.depend_on_contents(records);
  for (const auto& name : names_in(records)) {
    const auto record = joined(records, name);
    const auto entry = normal_path(record, git_pointer_in(record + "/gitdir"));
    if (record != own.own_folder && shown.access.at(entry) != access_level::write &&
        ::access(entry.c_str(), F_OK) == 0 && !link_target(record))
      shown.access.add({.path = record, .level = access_level::write, .is_kept = true});
  }
}

}  // namespace

void add_own_repository(view& shown, const confinement& cell, const std::string& root) {
  const auto found = repository_around(shown, cell, root);
  if (!found || !found->is_confirmed()) return;
  const auto& rule = shown.access.rule_for(found->common_folder);
  if (rule.level != access_level::write) {
    // In a folder that commands can write, the confirmation could be their own work.
    const bool is_secret = rule.level == access_level::hidden && rule.path != "/";
    if (is_secret || shown.access.at(found->own_folder) == access_level::write ||
        ::access((found->common_folder + "/objects").c_str(), F_OK) != 0)
      return;
    shown.access.add(found->common_folder, access_level::write);
    shown.repositories.push_back(found->common_folder);
  }
  shown.show(found->top);  // Or git would see all the files beside the root as deleted.
  keep_other_work_trees(shown, *found);
}

}  // namespace bulkhead::os
