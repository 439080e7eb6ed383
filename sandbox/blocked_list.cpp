#include "sandbox/blocked_list.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/path.hpp"
#include "base/process.hpp"
#include "sandbox/explanation.hpp"
#include "sandbox/listening.hpp"
#include "sandbox/scratch.hpp"

namespace bulkhead::os {
namespace {

using cause = refused_change::cause;

constexpr std::size_t max_words_tried = 200;

constexpr std::array file_complaints{
    "No such file", "Permission denied",    "ENOENT",     "EACCES", "not found",
    "not exist",    "not a git repository", "Cannot find"};

/// As curl, git, ssh, Node, Python and Go put it, each before the name.
constexpr std::array lookup_complaints{
    "resolve host: ", "resolve hostname ", "resolve host address ",
    "EAI_AGAIN ",     "ENOTFOUND ",        "(host='",
    "lookup "};

constexpr std::array<std::pair<std::string_view, std::string_view>, 3> quotes{
    {{"'", "'"}, {"\"", "\""}, {"\u2018", "\u2019"}}};

std::vector<std::string_view> words_of(std::string_view text) {
  constexpr std::string_view dividers = " \t\r\n'\"`:;,=<>|&()[]{}";
  std::vector<std::string_view> words;
  // A quoted path may have spaces.
  for (const auto& [open, close] : quotes) {
    const auto start = text.find(open) + open.size();
    if (const auto end = text.find(close, start); text.find(open) != text.npos && end != text.npos)
      words.push_back(text.substr(start, end - start));
  }
  for (auto start = text.find_first_not_of(dividers);
       start != text.npos && words.size() < max_words_tried;) {
    const auto end = text.find_first_of(dividers, start);
    words.push_back(text.substr(start, end - start));
    start = text.find_first_not_of(dividers, end);
  }
  return words;
}

std::string host_after(std::string_view text, std::string_view lead) {
  const auto at = text.find(lead);
  if (at == std::string_view::npos) return {};
  const auto words =
      words_of(text.substr(at + lead.size(), 256)
                   .substr(0, text.substr(at + lead.size(), 256).find_first_of("/'\"")));
  if (words.empty()) return {};
  const auto name = words.front();
  const bool is_name = std::ranges::all_of(name, [](unsigned char each) {
    return std::isalnum(each) != 0 || each == '.' || each == '-';
  });
  return is_name && name != "localhost" && !name.starts_with("127.") ? std::string{name} : "";
}

}  // namespace

bool blocked_list::add(const refused_change& refusal) {
  if (refusal.why == cause::own_loopback) {
    if (cell_.is_personal()) loopback_tried_.push_back(refusal.path);
    return false;
  }
  // Programs try the machine's own caches first, and do without them.
  if (is_within(refusal.path, "/var/cache") ||
      (refusal.why == cause::read_only && is_system_folder(refusal.path))) {
    if (refusal.path.find("/__pycache__") == std::string::npos) doubtful_.push_back(refusal);
    return false;
  }
  // Programs probe for a route, and Python tries to cache what it imports, and neither is a
  // failure.
  if (refusal.why == cause::network) {
    if (address_tried_.value_or("").empty()) address_tried_ = refusal.path;
    return false;
  }
  return refusal.path.find("/__pycache__") == std::string::npos && add(explain(refusal, cell_));
}

void blocked_list::add_from(std::string_view output, std::string_view command,
                            const std::string& cwd, bool has_failed) {
  add_hosts(output, command, has_failed);
  for (const auto& refusal : doubtful_) {
    if (has_failed || output.find(name_in_folder(refusal.path)) != output.npos)
      add(explain(refusal, cell_));
  }
  if (shown_.kind == sandbox_kind::landlock &&
      output.find(") - Operation not permitted") != output.npos)
    add({"write", "another command's process",
         "Without namespaces, a command can signal only its own. job_cancel ends a job."});
  std::vector<std::string_view> words;
  for (const char* complaint : file_complaints) {
    for (auto at = output.find(complaint); at != output.npos && words.size() < max_words_tried;
         at = output.find(complaint, at)) {
      const auto start = output.rfind('\n', at) + 1;
      at = output.find('\n', at);
      std::ranges::copy(words_of(output.substr(start, at - start)), std::back_inserter(words));
    }
  }
  if (has_failed && cell_.is_personal())
    std::ranges::copy(words_of(command), std::back_inserter(words));
  for (const auto word : words) add_if_out_of_sight(word, cwd);
}

void blocked_list::add_hosts(std::string_view output, std::string_view command, bool has_failed) {
  const auto says = [&](std::string_view words) { return output.find(words) != output.npos; };
  if (says("refused") || says("REFUSED") || says("Failed to connect")) {
    for (const auto& address : loopback_tried_) {
      const auto port = number_after("", address.substr(address.rfind(':') + 1)).value_or(0);
      if (!sockets_listening_on(static_cast<std::uint16_t>(port)).empty())
        add(explain({address, cause::outside_service}, cell_));
    }
  }
  if (!address_tried_) return;
  std::string host;
  for (const char* lead : lookup_complaints) {
    if (host.empty()) host = host_after(output, lead);
  }
  if (!has_failed && host.empty() && !says("unreachable") && !says("name resolution")) return;
  if (host.empty()) host = *address_tried_;
  for (const auto text : {output, command}) {
    if (host.empty()) host = host_after(text, "://");
  }
  add(explain({host, cause::network}, cell_));
}

void blocked_list::add_if_out_of_sight(std::string_view word, const std::string& cwd) {
  for (const std::string_view home : {"~/", "$HOME/"}) {
    if (word.starts_with(home))
      return add_if_out_of_sight(joined(shown_.home, word.substr(home.size())), cwd);
  }
  if (word.starts_with("//") || word.find_first_not_of("./") == word.npos) return;
  if (const auto pattern = word.find_first_of("*?"); pattern != word.npos)
    word = folder_of(word.substr(0, pattern));
  auto path = normal_path(cwd, word);
  // A tenant must not learn what there is outside.
  const auto real = cell_.is_personal()     ? real_path(path)
                    : word.starts_with('/') ? std::optional{path}
                                            : std::nullopt;
  if (!real || is_within(*real, "/proc") || is_within(path, "/dev/fd") ||
      path.starts_with("/dev/std"))
    return;
  const auto& rule = shown_.access.rule_for(*real);
  if (rule.level == access_level::scratch) {
    struct stat inside {};
    const auto copy = open_without_links(AT_FDCWD, joined(rule.source, below(*real, rule.path)),
                                         O_PATH | O_NOFOLLOW, 0);
    const bool is_there = ::fstat(copy.get(), &inside) == 0 && !is_mount_point(inside);
    if (is_there || rule.source.empty() || !cell_.is_personal()) return;
  } else if (rule.level >= access_level::read || shown_.made_up_files.contains(*real)) {
    return;
  }
  // Nor is a folder on the way to a root what the command lacked.
  if (std::ranges::any_of(cell_.roots, [&](const auto& root) { return is_within(root, *real); }))
    return;
  if (std::ranges::count(entries_, *real, &blocked_access::target) == 0)
    add(explain_read(*real, cell_));
}

bool blocked_list::add(blocked_access entry) {
  const auto is_alike = [&](const blocked_access& each) {
    const bool is_near =
        entries_.size() >= max_entries / 2 && folder_of(each.target) == folder_of(entry.target);
    return each.remedy == entry.remedy && (each.target == entry.target || is_near);
  };
  if (entries_.size() >= max_entries || std::ranges::any_of(entries_, is_alike)) return false;
  entries_.push_back(std::move(entry));
  return true;
}

}  // namespace bulkhead::os
