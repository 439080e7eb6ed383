#include "sandbox/tokens.hpp"

#include <algorithm>
#include <array>
#include <cstring>

namespace bulkhead::os {
namespace {

constexpr std::array secret_words{"auth", "cookie", "credential", "header",
                                  "key",  "pass",   "secret",     "token"};

constexpr std::array<std::string_view, 6> harmless_names{"add_anaconda_token", "always-auth",
                                                         "init-author-email",  "init-author-name",
                                                         "init-author-url",    "keyring-provider"};

/// Where the name and password end in a URL with no scheme. A path may have an @ too, and a
/// password a slash.
std::size_t end_of_user(std::string_view address) {
  const auto site = address.substr(0, address.find('/'));
  if (const auto end = site.rfind('@'); end != site.npos) return end;
  const auto colon = site.starts_with('[') ? site.npos : site.find(':');
  const auto after =
      colon == site.npos ? "" : site.substr(colon + 1, site.find_first_of(",|") - colon - 1);
  return after.find_first_not_of("0123456789") == after.npos ? address.npos : address.rfind('@');
}

}  // namespace

bool mentions_secret(const std::string& name) {
  return std::ranges::count(harmless_names, name) == 0 &&
         std::ranges::any_of(secret_words,
                             [&](auto* word) { return ::strcasestr(name.c_str(), word); });
}

std::string without_credentials(std::string text) {
  for (auto at = text.find("://"); at != std::string::npos; at = text.find("://", at)) {
    at += 3;
    const bool is_ssh = std::string_view{text}.substr(0, at).ends_with("ssh://");
    const auto address = [&] { return text.substr(at, text.find_first_of(" \t\"'\n", at) - at); };
    if (const auto user = end_of_user(address()); user != std::string::npos && !is_ssh)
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

std::string without_tokens(std::string_view text,
                           const std::function<bool(std::string_view)>& is_wanted) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  std::string kept;
  while (!text.empty()) {
    const auto line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
    text.remove_prefix(line.size());
    const auto start = line.find_first_not_of(" \t");
    const bool is_comment = start != line.npos && (line[start] == '#' || line[start] == ';');
    if (!is_comment && is_wanted(line) && !sets_secret(line))
      kept += without_credentials(std::string{line});
  }
  return kept;
}

}  // namespace bulkhead::os
