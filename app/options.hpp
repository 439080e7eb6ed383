#pragma once

/// What a subcommand is given, and how it ends.

#include <stdexcept>
#include <string>
#include <vector>

#include "app/chaos_flags.hpp"
#include "config/settings.hpp"

namespace bulkhead::cli {

inline constexpr int exit_done = 0;
inline constexpr int exit_failed = 1;
inline constexpr int exit_bad_usage = 2;

/// The ids of our own requests, by which the event log tells them from a client's.
inline constexpr const char* local_request_id = "cli";
inline constexpr std::string_view smoke_id_prefix = "bulkhead-smoke-";

inline constexpr const char* host_as_root =
    "the host refuses to stay root: set `user` to an account that owns the tenants' roots and "
    "nothing else";

struct usage_error : std::runtime_error {
  using runtime_error::runtime_error;
};

/// For `mcp`, `approval` and `audit`.
struct governance_flags {
  std::string id;  // A revision's or an approval's.
  std::optional<std::string> other_id;
  std::string file;
  std::string reason;
  std::optional<std::string> approval_id;
  std::string state;
  bool withhold_invalid = false;

  bool run = false;
  std::vector<std::string> command;
  std::optional<std::string> url;
  bool inline_refs = false;
  std::vector<std::string> secrets;
  std::vector<std::string> read_roots;

  std::string action;
  std::string hash;
  std::optional<std::string> expect_head;
  std::size_t count = 100;
};

/// For `acp policy` and `a2a reply`.
struct boundary_flags {
  std::vector<std::string> allowed;
  std::vector<std::string> commands;
  bool approve = false;
  std::string text;
  std::vector<std::string> files;
};

struct options {
  settings_flags settings;
  bool json = false;
  std::string tool;
  std::vector<std::string> assignments;  // name=value
  std::string job_id;
  bool all = false;
  bool follow = false;
  bool raw = false;
  chaos_flags chaos;
  std::optional<std::string> server;
  std::optional<std::string> since;
  std::optional<std::string> prefix;
  bool check = false;
  std::string client;
  std::optional<std::string> listen;
  std::string token;  // A tenant, or an id.
  bool admin = false;
  std::optional<std::string> ttl;
  std::optional<std::string> name;
  governance_flags governed;
  boundary_flags boundary;
};

/// Throws `usage_error`, naming the flag.
http::authority listen_address(const std::string& text, std::string_view flag);

}  // namespace bulkhead::cli
