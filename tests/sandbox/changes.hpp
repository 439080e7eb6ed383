#pragma once

#include <sys/stat.h>

#include <map>

#include "changes/fingerprint.hpp"
#include "support.hpp"

namespace bulkhead::testing {

/// Every entry's kind, mode and bytes or target, a line each.
inline std::string tree_at(const fs::path& top) {
  std::map<std::string, std::string> entries;
  const auto add = [&](const fs::path& path) {
    struct stat status {};
    ::lstat(path.c_str(), &status);
    const auto content = S_ISLNK(status.st_mode)   ? fs::read_symlink(path).string()
                         : S_ISREG(status.st_mode) ? changes::digest_of(read_file(path))
                                                   : "";
    entries[path.lexically_relative(top)] = fmt::format("{:o} {}", status.st_mode, content);
  };
  add(top);
  for (const auto& each : fs::recursive_directory_iterator{top}) add(each.path());
  std::string text;
  for (const auto& [path, what] : entries) text += fmt::format("{} {}\n", path, what);
  return text;
}

/// It must succeed, and change something.
inline json changes_of(server& mcp, const std::string& script) {
  const auto reply = mcp.run("set -e; " + script, {{"timeout_ms", 30'000}});
  INFO(script << '\n' << reply.text);
  REQUIRE(reply["exit_code"] == 0);
  REQUIRE(reply["changes"].is_object());
  return reply["changes"];
}

inline tool_reply try_undo(server& mcp, const json& change, json more = json::object()) {
  more["change_id"] = change.at("change_id");
  return mcp.call("fs_undo", std::move(more));
}

/// Gives the undo's own change.
inline json undo(server& mcp, const json& change, json more = json::object()) {
  const auto reply = try_undo(mcp, change, std::move(more));
  INFO(reply.text);
  REQUIRE(reply.error.empty());
  return reply["changes"];
}

/// As in "+new ~edited -gone +folder/(3)".
inline std::string paths_of(const json& change) {
  std::string text;
  for (const auto& each : change.at("paths")) {
    const std::string kind = each["kind"];
    text += text.empty() ? "" : " ";
    text += (kind == "created"   ? "+"
             : kind == "deleted" ? "-"
                                 : "~") +
            each["path"].get<std::string>();
    if (each.contains("folder")) text += '/';
    if (each.contains("files")) text += fmt::format("({})", each["files"].get<int>());
  }
  return text;
}

/// As `du` counts it.
inline std::uint64_t stored_bytes(const scratch& place) {
  return std::stoull(shell(place, "du -sB1 ../state/changes | cut -f1"));
}

}  // namespace bulkhead::testing
