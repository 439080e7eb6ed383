#include "sandbox/tokens.hpp"

#include <algorithm>
#include <array>
#include <cstring>

namespace bulkhead::os {
namespace {

constexpr std::array secret_words{"auth", "cookie", "credential", "header",
                                  "key",  "pass",   "secret",     "token"};

}  // namespace

bool mentions_secret(const std::string& name) {
  return std::ranges::any_of(secret_words,
                             [&](auto* word) { return ::strcasestr(name.c_str(), word); });
}

std::string without_credentials(std::string text) {
  for (auto at = text.find("://"); at != std::string::npos; at = text.find("://", at)) {
    at += 3;
    const bool is_ssh = std::string_view{text}.substr(0, at).ends_with("ssh://");
    const auto address = [&] { return text.substr(at, text.find_first_of(" \t\"'\n", at) - at); };
    if (const auto user = address().rfind('@');
        user != std::string::npos && !is_ssh &&
        address().find_first_of(":/") != address().find("/@"))
      text.erase(at, user + 1);
    if (const auto token = address().find("/t/"); token != std::string::npos)
      text.erase(at + token, address().find('/', token + 3) - token);
  }
  return text;
}

/// These formats put a `=`, a `:` or a space after a name, and some have several on a line.
bool sets_secret(std::string_view line) {
  constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_-";
  for (auto start = line.find_first_of(letters); start != line.npos;) {
    const auto end = std::min(line.find_first_not_of(letters, start), line.size());
    const auto after = line.substr(std::min(line.find_first_not_of(" \t\"'", end), line.size()));
    const bool is_name = after.starts_with('=') ||
                         (after.starts_with(':') && !after.starts_with(":registry")) ||
                         after.data() > line.data() + end;
    if (is_name && mentions_secret(std::string{line.substr(start, end - start)})) return true;
    start = line.find_first_of(letters, end);
  }
  return false;
}

}  // namespace bulkhead::os
