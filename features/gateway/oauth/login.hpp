#pragma once

#include <filesystem>

#include "features/gateway/oauth/requests.hpp"

namespace bulkhead::oauth {

/// Where tokens for one server come from.
struct token_source {
  http::url endpoint;
  client_identity client;
  std::string resource;
};

/// The user's tokens for one remote server, in a file that every process shares. The methods block,
/// and throw `std::runtime_error`.
class login {
 public:
  login(std::filesystem::path file, http::url server)
      : file_(std::move(file)), server_(std::move(server)) {}

  /// `granted` is a token endpoint's answer.
  void keep(const token_source& source, const json& granted) const;

  /// It is renewed first if it is about to expire, or is the one that was `refused`. Empty if the
  /// user has not logged in to this very URL, or must do so again.
  std::optional<std::string> token(const std::string& refused = {}) const;

 private:
  json read() const;
  void write(json stored, const json& granted) const;

  std::filesystem::path file_;
  http::url server_;
};

}  // namespace bulkhead::oauth
