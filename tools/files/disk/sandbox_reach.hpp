#pragma once

#include "base/failure.hpp"
#include "sandbox/guard.hpp"
#include "tools/workspace_sandbox.hpp"

namespace bulkhead::os {

struct sandbox_refusal : failure {
  /// Its message is `lead`, and then the remedy.
  sandbox_refusal(const std::string& lead, blocked_access refused);

  blocked_access blocked;
};

/// What a sandbox adds to the roots and takes from them, for the length of one file tool's call.
/// File tools work outside the walls, so they go by the same rules and the same guard.
class sandbox_reach {
 public:
  /// One that is for reading takes far less time to work out, and must judge no change.
  enum class purpose { reading, changing };

  /// Without commands there is no /tmp to share with them.
  sandbox_reach(const workspace_sandbox& sandbox, bool has_commands,
                purpose use = purpose::changing);

  /// Where the file is that commands know by this absolute path.
  std::string on_disk(const std::string& path) const;
  const access_map& access() const { return access_; }
  /// Of the sandbox's /tmp, if `path` is in there: its folder, and the name that commands use.
  std::optional<path_alias> tmp_around(const std::string& path) const;

  /// Such as /usr and the toolchains. It takes longer to work out than most calls do.
  std::shared_ptr<const sandbox_reach> with_all_that_commands_read() const;

  /// These throw `sandbox_refusal`.
  [[noreturn]] void refuse(const std::string& path, bool writes, const std::string& lead) const;
  /// `from` is empty unless the entry is moved there. Missing folders count as made.
  /// The result is to be held until the change is made.
  [[nodiscard]] std::shared_ptr<const turn_at_names> allow(const std::string& path, bool is_folder,
                                                           const std::string& from = {}) const;
  void allow_removing(const std::vector<std::string>& paths) const;

 private:
  sandbox_refusal explained(const refused_change& refusal) const;

  const workspace_sandbox& sandbox_;
  const bool has_commands_;
  const confinement cell_;
  access_map access_;
};

}  // namespace bulkhead::os
