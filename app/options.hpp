#pragma once

/// What a subcommand is given, and how it ends.

#include <stdexcept>
#include <string>
#include <vector>

#include "app/part.hpp"
#include "config/settings.hpp"

namespace bulkhead::cli {

inline constexpr int exit_done = 0;
inline constexpr int exit_failed = 1;
inline constexpr int exit_bad_usage = 2;

/// The ids of our own requests, by which the event log tells them from a client's.
inline constexpr const char* local_request_id = "cli";
inline constexpr std::string_view smoke_id_prefix = "bulkhead-smoke-";

struct usage_error : std::runtime_error {
  using runtime_error::runtime_error;
};

/// What many subcommands share. One that has flags of its own derives from it.
struct options {
  part_list parts;
  settings_flags settings;
  bool json = false;
  std::string reason;
};

/// A numeric address with a port; "localhost" is 127.0.0.1.
std::optional<http::authority> parse_listen_address(std::string_view text);

/// The same. Throws `usage_error`, naming the flag.
http::authority listen_address(const std::string& text, std::string_view flag);

}  // namespace bulkhead::cli
