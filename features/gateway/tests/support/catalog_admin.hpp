#pragma once

#include "base/child.hpp"
#include "support/server.hpp"

namespace bulkhead::testing {

inline const std::string execution_on = "governance.external_mcp_execution_enabled = true\n";
inline const std::string every_tool = "tools.'*' = 'enabled'\n";
inline const std::string everything =
    every_tool + "prompts.'*' = 'enabled'\nresources.'*' = 'enabled'\n";

/// Takes outside servers through the catalog with the command line, as an operator does.
/// Their package is a copy of tests/fixtures.
class catalog_admin {
 public:
  explicit catalog_admin(const scratch& place);

  /// With --json. What it printed, and its exit status as `exit`.
  json ask(std::vector<std::string> words, const program_options& options = {}) const;
  /// The same, but it throws unless that is 0.
  json must(const std::vector<std::string>& words) const;

  /// With the hash of the review that it prints first. It throws unless that goes through.
  json approve(std::vector<std::string> words, const program_options& options = {}) const;
  /// `mcp add` of the fixture, which may write in `shared` and reads `control`.
  std::vector<std::string> adding(const std::vector<std::string>& flags = {},
                                  const std::string& name = "up") const;

  /// By asking the fixture, which gets these flags, and reads `control`.
  json manifest(const std::string& name = "up", const std::vector<std::string>& flags = {}) const;
  /// Without running anything.
  json manifest_with(const json& tools) const;
  json discover(const json& manifest) const;

  std::string issue(const std::string& action, const std::string& target,
                    const std::string& hash) const;
  /// Validates, approves and enables, as far as that state. Returns the revision.
  std::string advance(const json& manifest, const std::string& state = "enabled") const;
  /// Returns its approval. It may write in `shared`.
  std::string set_policy(const std::string& revision, const std::string& toml) const;
  std::string enable(const json& manifest, const std::string& policy = everything) const;

  json show(const std::string& revision) const { return must({"mcp", "show", revision}); }
  void control(const json& fields) const;
  /// The fixtures that run from this scratch's catalog.
  std::vector<pid_t> running() const;

  const scratch& place;
  const fs::path package = place.base / "package";
  const fs::path shared = place.base / "shared";
  const fs::path policy_file = place.base / "policy.toml";
};

/// The fixture on Streamable HTTP. It takes only `token`.
class remote_fixture {
 public:
  remote_fixture(const catalog_admin& admin, const std::vector<std::string>& flags);

  static constexpr const char* token = "remote-secret-1234";
  /// With the token, and a policy to match.
  std::string enable(const std::string& policy = everything) const;

  std::string url;
  std::optional<os::child> process;

 private:
  const catalog_admin& admin_;
};

/// Gives the program a terminal, on which its input is typed.
program_options on_terminal();

/// The whole `result` of a call, whatever its shape, or else its `error`.
json relay(server& mcp, const std::string& tool, json arguments = json::object());
json next_notice(server& mcp);
std::string text_in(const json& result);
std::string said_by(server& mcp, const std::string& tool, json arguments = json::object());
/// With spaces around each.
std::string names_listed(server& mcp, const std::string& list = "tools");

}  // namespace bulkhead::testing
