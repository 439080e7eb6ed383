#include "sandbox/harmless_settings.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "base/descriptor.hpp"
#include "base/path.hpp"
#include "sandbox/file_kinds.hpp"
#include "sandbox/refused_change.hpp"
#include "sandbox/repository.hpp"

namespace bulkhead::os {
namespace {

/// Git would write outside what commands can, or take its hooks from a folder that is not guarded.
bool is_harmful_work_tree(const git_setting& setting, const std::string& file,
                          const access_map& access) {
  if (setting.name() != "core.worktree") return false;
  const auto folder = std::string{folder_of(file)};
  const auto named = normal_path(folder, setting.value);
  if (access.at(real_path(named).value_or(named)) != access.at(file)) return true;
  const auto common = repository::common_folder_of(folder);
  // As for a submodule, whose place for hooks is guarded everywhere.
  if (!is_named(name_in_folder(common), ".git") &&
      real_path(repository::folder_named_at(named)) == folder)
    return false;
  return std::ranges::any_of(
      guarded_settings_in({common + "/config", folder + "/config.worktree"}, access.home()),
      is_hook_place);
}

}  // namespace

harmless_settings::harmless_settings(const std::string& from, std::string to,
                                     const git_settings& allowed, const access_map& access)
    : path_(std::move(to)), mode_(mode_of(from)) {
  auto text = S_ISREG(mode_) ? start_of_file(from, max_git_settings_bytes) : std::nullopt;
  const git_settings wanted{text.value_or("")};
  if (!text || !wanted.is_whole || text->size() == max_git_settings_bytes)
    throw refused_change{path_, refused_change::cause::git_setting};
  for (const auto& each : wanted.all) {
    const bool is_harmful = each.may_run_something() || is_harmful_work_tree(each, path_, access);
    if (!is_harmful || std::ranges::count(allowed.all, each) > 0) {
      text_ += each.text();
    } else if (!left_out_) {
      left_out_ = each.name();
    }
  }
  if (!left_out_) text_ = std::move(*text);
}

const harmless_settings& harmless_settings::whole() const {
  if (left_out_) throw refused_change{path_, refused_change::cause::git_setting, *left_out_};
  return *this;
}

void harmless_settings::write() const {
  const auto copy = path_ + ".checked";
  ::unlink(copy.c_str());
  try {
    const auto file = open_file(copy, O_WRONLY | O_CREAT | O_EXCL);
    write_all(file.get(), text_);
    ::fchmod(file.get(), mode_ & ACCESSPERMS);
    checked(::rename(copy.c_str(), path_.c_str()), path_);
  } catch (...) {
    ::unlink(copy.c_str());
    throw;
  }
}

}  // namespace bulkhead::os
