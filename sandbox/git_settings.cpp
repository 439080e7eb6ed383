#include "sandbox/git_settings.hpp"

#include <fnmatch.h>
#include <strings.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "base/descriptor.hpp"
#include "base/utf8.hpp"

namespace bulkhead::os {
namespace {

/// Git and the tools around it keep adding settings that name a program, so this lists the others.
constexpr std::array harmless_settings{"advice.*",
                                       "author.*",
                                       "branch.*.description",
                                       "branch.*.merge",
                                       "branch.*.pushremote",
                                       "branch.*.rebase",
                                       "branch.*.remote",
                                       "branch.*.*-merge-base",
                                       "branch.autosetup*",
                                       "branch.sort",
                                       "checkout.defaultremote",
                                       "color.*",
                                       "column.*",
                                       "commit.cleanup",
                                       "committer.*",
                                       "core.abbrev",
                                       "core.autocrlf",
                                       "core.checkstat",
                                       "core.commentchar",
                                       "core.eol",
                                       "core.excludesfile",
                                       "core.fsync*",
                                       "core.logallrefupdates",
                                       "core.safecrlf",
                                       "core.sharedrepository",
                                       "core.untrackedcache",
                                       "core.whitespace",
                                       "core.worktree",
                                       "diff.algorithm",
                                       "diff.colormoved*",
                                       "diff.renames",
                                       "diff.submodule",
                                       "diff.ignoresubmodules",
                                       "extensions.*",
                                       "feature.*",
                                       "fetch.recursesubmodules",
                                       "fsck.*",
                                       "gc.pruneexpire",
                                       "gc.reflogexpire*",
                                       "i18n.*",
                                       "index.*",
                                       "init.defaultbranch",
                                       "lfs.*.access",
                                       "log.date",
                                       "log.decorate",
                                       "maintenance.strategy",
                                       "merge.conflictstyle",
                                       "merge.ff",
                                       "pack.*limit",
                                       "pack.windowmemory",
                                       "pretty.*",
                                       "pull.ff",
                                       "pull.rebase",
                                       "push.default",
                                       "push.recursesubmodules",
                                       "receive.denycurrentbranch",
                                       "remote.*.fetch",
                                       "remote.*.gh-resolved",
                                       "remote.*.partialclonefilter",
                                       "remote.*.push",
                                       "remote.*.tagopt",
                                       "remote.pushdefault",
                                       "remotes.*",
                                       "status.*",
                                       "submodule.active",
                                       "submodule.*.branch",
                                       "submodule.*.ignore",
                                       "tag.sort",
                                       "user.email",
                                       "user.name",
                                       "user.signingkey"};

/// An alias may be just one of these. Any option might name a program, and so might any other word.
constexpr std::array everyday_commands{"add",     "branch", "checkout", "commit", "diff",   "fetch",
                                       "log",     "merge",  "pull",     "push",   "rebase", "reset",
                                       "restore", "show",   "stash",    "status", "switch", "tag"};

bool is_switch_or_number(const std::string& value) {
  constexpr std::array switches{"true", "false", "yes", "no", "on", "off"};
  return value.find_first_not_of("0123456789") == std::string::npos ||
         std::ranges::any_of(switches,
                             [&](auto* word) { return ::strcasecmp(word, value.c_str()) == 0; });
}

/// `helper::address` runs a helper, and what starts with a dash is an option of ssh.
bool is_plain_address(std::string_view url) {
  const auto colons = url.find("::");
  return !url.starts_with('-') && (colons == std::string_view::npos || url.find('[') < colons);
}

std::string in_git_quotes(std::string_view text) {
  std::string result = "\"";
  for (const char each : text) {
    if (each == '"' || each == '\\' || each == '\n') result += '\\';
    result += each == '\n' ? 'n' : each;
  }
  return result + '"';
}

/// Takes no more than git does, and takes that to mean the same.
class parser {
 public:
  explicit parser(std::string_view text) : rest_(without_bom(text)) {}

  bool read_into(std::vector<git_setting>& found) {
    if (rest_.find('\0') != std::string_view::npos) return false;
    git_setting current;
    while (!rest_.empty()) {
      const char first = peek();
      if (std::isalpha(static_cast<unsigned char>(first)) != 0) {
        if (current.section.empty() || !read_setting(current)) return false;
        found.push_back(current);
        continue;
      }
      take();
      if (first == '#' || first == ';') {
        skip_line();
      } else if (first == '[' ? !read_heading(current) : first != '\n' && !is_blank(first)) {
        return false;
      }
    }
    return true;
  }

 private:
  static bool is_blank(char each) { return each == ' ' || each == '\t' || each == '\r'; }

  char peek() {
    if (rest_.starts_with("\r\n")) rest_.remove_prefix(1);
    return rest_.empty() ? '\n' : rest_.front();
  }

  char take() {
    const char next = peek();
    if (!rest_.empty()) rest_.remove_prefix(1);
    return next;
  }

  void skip_line() {
    while (take() != '\n') {
    }
  }

  std::string take_word(std::string_view also) {
    std::string word;
    while (std::isalnum(static_cast<unsigned char>(peek())) != 0 || also.find(peek()) != also.npos)
      word += static_cast<char>(std::tolower(take()));
    while (is_blank(peek())) take();
    return word;
  }

  bool read_heading(git_setting& current) {
    current = {take_word("-.")};
    if (const auto dot = current.section.find('.'); dot != std::string::npos) {
      current.subsection = current.section.substr(dot + 1);
      current.section.resize(dot);
    } else if (peek() == '"') {
      take();
      auto& name = current.subsection.emplace();
      for (char next = take(); next != '"'; next = take()) {
        if (next == '\\') next = take();
        if (next == '\n') return false;
        name += next;
      }
    }
    return take() == ']';
  }

  bool read_setting(git_setting& current) {
    current.key = take_word("-");
    current.value = "true";
    const char next = take();
    return next == '\n' || (next == '=' && read_value(current.value));
  }

  bool read_value(std::string& value) {
    value.clear();
    std::string blanks;
    for (bool is_quoted = false;;) {
      const char next = take();
      if (next == '\n') return !is_quoted;
      if (!is_quoted && (next == '#' || next == ';')) return skip_line(), true;
      if (!is_quoted && is_blank(next)) {
        if (!value.empty()) blanks += ' ';
        continue;
      }
      value += std::exchange(blanks, {});
      if (next == '"') {
        is_quoted = !is_quoted;
      } else if (next != '\\') {
        value += next;
      } else if (const char escaped = take(); escaped != '\n') {
        const auto which = std::string_view{"tbn\\\""}.find(escaped);
        if (which == std::string_view::npos) return false;
        value += "\t\b\n\\\""[which];
      }
    }
  }

  std::string_view rest_;
};

}  // namespace

bool git_setting::may_run_something() const {
  const auto whole = name();
  if (whole == "remote.*.url" || whole == "remote.*.pushurl" || whole == "submodule.*.url")
    return !is_plain_address(value);
  if (whole == "submodule.*.update") return value.starts_with('!');
  if (section == "alias") return std::ranges::count(everyday_commands, value) == 0;
  // These name a file or a folder, which may well be called `true`.
  if (key.ends_with("path") && whole != "core.quotepath") return true;
  if (key.ends_with("dir") || (whole == "core.worktree" && value.starts_with('/'))) return true;
  return !is_switch_or_number(value) && std::ranges::none_of(harmless_settings, [&](auto* pattern) {
    return ::fnmatch(pattern, whole.c_str(), 0) == 0;
  });
}

std::string git_setting::text() const {
  return '[' + section + (subsection ? ' ' + in_git_quotes(*subsection) : "") + "]\n\t" + key +
         " = " + in_git_quotes(value) + '\n';
}

git_settings::git_settings(std::string_view text) : is_whole(parser{text}.read_into(all)) {}

git_settings git_settings::in_file(const std::string& path) {
  return git_settings{start_of_file(path, max_git_settings_bytes).value_or("")};
}

std::optional<std::string> git_settings::value_of(std::string_view name) const {
  const auto found =
      std::find_if(all.rbegin(), all.rend(), [&](const auto& each) { return each.name() == name; });
  return found == all.rend() ? std::nullopt : std::optional{found->value};
}

}  // namespace bulkhead::os
