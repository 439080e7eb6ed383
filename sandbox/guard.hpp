#pragma once

/// Decides each change that a command or a file tool makes. Beyond where it may write, it keeps
/// them from leaving anything that would later run by itself, as the user. That goes by names, so
/// it holds for files that do not exist yet.

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sandbox/access.hpp"
#include "sandbox/hook_places.hpp"
#include "sandbox/project_settings.hpp"
#include "sandbox/refused_change.hpp"
#include "sandbox/turn_at_names.hpp"

namespace bulkhead::os {

/// Its methods throw `refused_change`, or `std::system_error` if they cannot tell. Paths are
/// absolute, with no link before their last name. A new name needs a `turn_at_names`
/// from before its path is followed until it is made.
class guard {
 public:
  explicit guard(const access_map& access) : access_(access) {}

  /// False if nothing that others do meanwhile could make that a path to be refused.
  static bool depends_on_neighbours(std::string_view path);

  void allow_writing(const std::string& path);
  /// A change of mode or the like, which leaves the contents.
  void allow_marking(const std::string& path);
  void allow_removing(const std::string& path);
  void allow_making_folder(const std::string& path);
  /// Without `target`, it takes the link to lead anywhere.
  void allow_making_link(const std::string& path, const std::optional<std::string>& target);
  void allow_moving(const std::string& from, const std::string& to);

  /// Such a file is never written in place: `replace_git_settings` is the only way.
  bool is_git_settings(const std::string& path) const;
  /// Moves a copy of `draft` there, unless it adds a setting that may run something.
  void replace_git_settings(const std::string& draft, const std::string& path);
  /// Nobody can be told of a failure by now, so it keeps the harmless settings before it throws.
  void finish_copy_of_git_settings(const std::string& draft, const std::string& path);

  /// The check of `replace_git_settings`, for a caller that makes the copy itself, from a file out
  /// of commands' reach.
  void allow_git_settings(const std::string& source, const std::string& path);

  /// What repositories borrow, and where settings link to, is remembered until this is called.
  void forget();

 private:
  enum class change { contents, marks, new_folder, name, removal };

  void allow(const std::string& path, change wanted);
  void check_project_settings(const std::string& path, const access_rule& rule,
                              change wanted) const;
  template <class Lookup>
  void check_claims(const std::string& path, const access_rule& rule, change wanted,
                    refused_change::cause why, Lookup kept_by);
  void check_linked_settings(const std::string& path, const access_rule& rule, change wanted);
  void check_arrival(const std::string& from, const std::string& to) const;
  void check_git_folder(const std::string& path, const access_rule& rule, change wanted) const;
  void check_borrowed(const std::string& path, const access_rule& rule, change wanted);
  void check_other_work_trees(const std::string& path, const std::optional<std::string>& source);
  /// `may_bring_hook` is told how many entries of a folder it may look at.
  void check_distant_hooks(const std::string& path, const std::string& source,
                           const std::function<bool(std::size_t)>& may_bring_hook);
  void check_new_work_tree(const std::string& path);
  bool may_lead_to_hook(const std::string& link, const std::string& target,
                        std::size_t max_entries) const;
  bool is_guarded_for_hooks(const std::string& path) const;
  void take_survey();
  const hook_survey& survey();
  const hook_survey& recent_survey();
  const std::vector<std::string>& borrowed_by(const std::string& folder);
  std::vector<std::string> find_borrowed_by(const std::string& folder) const;

  const access_map& access_;
  std::map<std::string, std::vector<std::string>> borrowed_;
  linked_settings linked_{access_};
  hook_survey survey_;
  bool is_survey_current_ = false;
};

}  // namespace bulkhead::os
