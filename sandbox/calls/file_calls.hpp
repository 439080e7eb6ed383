#pragma once

/// The system calls that open or change files, made for a command once the guard has agreed.

#include <map>
#include <set>

#include "sandbox/calls/caller.hpp"
#include "sandbox/calls/command_record.hpp"
#include "sandbox/calls/outcome.hpp"
#include "sandbox/guard.hpp"
#include "sandbox/view.hpp"

namespace bulkhead::os {

class file_calls {
 public:
  file_calls(const view& shown, command_record& record, broker_listener& listener)
      : shown_(shown), guard_(shown.access), record_(record), listener_(listener) {}

  /// `terminal` is the command's own, or empty.
  void begin_command(const std::string& terminal, full_space full);

  /// Throws `refused_change` or `std::system_error` for the call to fail.
  call_outcome perform(const caller& from, int call);
  /// For `bind`, which makes a file too.
  located_path allow_new_socket(const caller& from, const std::string& path);

  /// Readable when `finish_drafts` has work. -1 if there can be none.
  int drafts_fd() const { return drafts_.empty() ? -1 : closings_.get(); }
  /// Puts in place the git settings that the command has written directly, and has closed.
  void finish_drafts();

  bool has_stand_in_links() const { return !stand_in_links_.empty(); }
  /// Those of that thread, and of any that has ended.
  void remove_stand_in_links(pid_t calling);

 private:
  struct path_argument {
    int folder;
    std::size_t index;
  };

  /// Git looks at a link that it has made, so one that is left out must be there until its next
  /// call.
  struct stand_in_link {
    pid_t maker;
    descriptor folder;
    std::string name;
  };

  call_outcome open(const caller& from, path_argument at, int flags, mode_t mode);
  call_outcome open_existing(const caller& from, located_path file, int flags);
  descriptor create(const caller& from, const located_path& file, int flags, mode_t mode);
  descriptor begin_draft(const caller& from, const located_path& file, int flags, mode_t mode);
  command_record::watch about_to_mark(const located_path& file);
  void replace_git_settings(const std::string& draft, const std::string& path);
  void make_node(const caller& from, path_argument at, mode_t mode);
  void make_symlink(const caller& from, const std::string& target, path_argument at);
  void link(const caller& from, path_argument source, path_argument target, int flags);
  void rename(const caller& from, path_argument source, path_argument target, unsigned flags);
  void remove(const caller& from, path_argument at, int flags);
  void allow_removing(const caller& from, const located_path& entry);
  void truncate(const caller& from);
  void change_mode(const located_path& file, mode_t mode);
  void change_attribute(const caller& from, const located_path& file, bool removes);
  void change_times(const caller& from);
  void change_owner(const caller& from, const located_path& file, std::size_t first_id);

  static bool is_checkout(const caller& from, const refused_change& refusal);
  static mode_t without_set_id(mode_t mode) { return mode & ~mode_t{S_ISUID | S_ISGID}; }
  located_path locate(const caller& from, path_argument at, final_link last) const;
  /// By the `AT_` flags.
  located_path locate(const caller& from, path_argument at, int flags) const;
  located_path locate_new(const caller& from, path_argument at) const;
  /// A deleted file may now be a kept copy, which a descriptor of the command's still leads to.
  static void require_own_name(const located_path& file);
  std::string markable(const located_path& file);
  bool is_own_shared(const located_path& file, bool is_new);
  void note_growth(const std::string& path);

  const view& shown_;
  guard guard_;
  command_record& record_;
  broker_listener& listener_;
  full_space full_ = full_space::none;
  std::set<std::string> own_shared_;
  std::vector<stand_in_link> stand_in_links_;
  descriptor closings_;                // An inotify instance, from the first draft on.
  std::map<int, std::string> drafts_;  // By their watches.
};

/// Has files be made with the caller's umask, while it lives. No watch may begin or end meanwhile.
class callers_umask {
 public:
  explicit callers_umask(const caller& from) : own_(::umask(from.umask())) {}
  callers_umask(const callers_umask&) = delete;
  callers_umask& operator=(const callers_umask&) = delete;
  ~callers_umask() { ::umask(own_); }

 private:
  mode_t own_;
};

}  // namespace bulkhead::os
