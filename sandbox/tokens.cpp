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

bool looks_like_site(std::string_view site) {
  const auto name = site.substr(0, site.find(':'));
  return site.starts_with('[') ||
         ((name == "localhost" || name.find('.') != name.npos) &&
          site.find_first_not_of("0123456789", name.size() + 1) == site.npos);
}

/// Where the name and password end in a URL with no scheme. A path may have an @ too, and a
/// password a slash.
std::size_t end_of_user(std::string_view address) {
  if (const auto next = address.find("://"); next != address.npos)
    address = address.substr(0, address.find_last_of(",|", next));
  const auto start = address.substr(0, address.find('/'));
  const auto end = start.rfind('@');
  const auto site = start.substr(end + 1);
  if (looks_like_site(site.substr(0, site.find_first_of(",|")))) return end;
  auto last = address.rfind('@');
  while (last != address.npos && last > 0 && address[last - 1] == '/')  // A scope of npm.
    last = address.rfind('@', last - 1);
  return last;
}

std::string_view address_at(std::string_view text, std::size_t start) {
  return text.substr(start, text.find_first_of(" \t\"'\n", start) - start);
}

}  // namespace

bool mentions_secret(const std::string& name) {
  return std::ranges::count(harmless_names, name) == 0 &&
         std::ranges::any_of(secret_words,
                             [&](auto* word) { return ::strcasestr(name.c_str(), word); });
}

std::string without_users(std::string text) {
  for (auto at = text.find("://"); at != std::string::npos; at = text.find("://", at)) {
    at += 3;
    const bool is_ssh = std::string_view{text}.substr(0, at).ends_with("ssh://");
    if (const auto user = end_of_user(address_at(text, at)); user != std::string::npos && !is_ssh)
      text.erase(at, user + 1);
  }
  return text;
}

std::string without_credentials(std::string text) {
  text = without_users(std::move(text));
  for (auto at = text.find("://"); at != std::string::npos; at = text.find("://", at)) {
    const auto address = address_at(text, at += 3);
    if (const auto token = address.find("/t/"); token != std::string::npos)
      text.erase(at + token, std::min(address.find('/', token + 3), address.size()) - token);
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
