#pragma once

/// The subcommands. Each is in the file of its name, and returns the process's exit status.

#include <stdexcept>
#include <string>
#include <vector>

#include "cli/chaos_flags.hpp"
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
  std::string ttl = "90d";
  std::optional<std::string> name;
};

/// Throws `usage_error`, naming the flag.
http::authority listen_address(const std::string& text, std::string_view flag);

int serve(const options& given);
int host(const options& given);
int token_create(const options& given);
int token_list(const options& given);
int token_revoke(const options& given);
int call(const options& given);
int jobs_list(const options& given);
int jobs_status(const options& given);
int jobs_output(const options& given);
int jobs_cancel(const options& given);
int smoke(const options& given);
int doctor(const options& given);
int install(const options& given);
int client_config(const options& given);

}  // namespace bulkhead::cli
