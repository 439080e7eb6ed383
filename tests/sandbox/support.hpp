#pragma once

#include <fmt/core.h>

#include "support/catch.hpp"
#include "support/server.hpp"

namespace bulkhead::testing {

/// What the script printed. It must succeed, with nothing refused.
inline std::string output_of(server& mcp, const std::string& script) {
  const auto job = mcp.start("set -e; " + script);
  REQUIRE(eventually([&] { return mcp.await_end(job).structured.contains("ended_at"); }));
  auto output = mcp.output(job);
  const auto status = mcp.status(job);
  INFO(script << '\n' << output << status.text);
  REQUIRE(status["state"] == "completed");
  CHECK(status["blocked"].is_null());
  return output;
}

/// The command works outside, and fails inside.
inline void check_only_outside(const scratch& place, server& mcp, const std::string& command) {
  const auto inside = mcp.run(command);
  CAPTURE(command, inside.text);
  CHECK(inside.error.empty());
  CHECK(inside["exit_code"] != 0);
  CHECK(inside["exit_code"] != 127);
  CHECK_NOTHROW(shell(place, command));
}

inline std::string python(const std::string& code) {
  return "python3 -c \"" + code + '"';
}

inline program_options rooted_at(const fs::path& folder) {
  return {.flags = {"--root", folder}};
}

/// The scratch's base is the home folder.
inline void give_git_name(const scratch& place) {
  write_file(place.base / ".gitconfig",
             "[user]\nname = Tester\nemail = t@example.com\n[init]\ndefaultBranch = main\n");
}

/// The first entry of `blocked`, on one line.
/// Runs the command that a remedy names, as the user would.
inline void follow(const scratch& place, const std::string& remedy) {
  const auto command = remedy.find("bulkhead allow");
  REQUIRE(command != std::string::npos);
  shell(place, "cd /; " BULKHEAD_PROGRAM +
                   remedy.substr(command + 8, remedy.find('`', command) - command - 8));
}

inline std::string first_blocked(const tool_reply& reply) {
  if (reply["blocked"].is_null()) return "nothing, in: " + reply.text;
  const auto entry = reply["blocked"][0];
  return fmt::format("{} {}: {}", entry.value("kind", ""), entry.value("target", ""),
                     entry.value("remedy", ""));
}

}  // namespace bulkhead::testing
