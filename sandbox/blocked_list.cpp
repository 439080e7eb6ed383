#include "sandbox/blocked_list.hpp"

#include <algorithm>
#include <array>

#include "base/path.hpp"
#include "sandbox/explanation.hpp"
#include "sandbox/scratch.hpp"

namespace bulkhead::os {
namespace {

using cause = refused_change::cause;

constexpr std::size_t max_words_tried = 200;
constexpr std::size_t max_hosts_named = 4;  // More share one entry.
constexpr std::size_t max_hosts_counted = 1000;

constexpr std::array file_complaints{"No such file",
                                     "Permission denied",
                                     "ENOENT",
                                     "EACCES",
                                     "not found",
                                     "not exist",
                                     "not a git repository",
                                     "Cannot find",
                                     "not appear to be a git repository"};

/// Of programs that look before they write, and so are never refused.
constexpr std::array write_complaints{"isn't writable", "not writable", "not writeable"};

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

template <class Complaints>
std::vector<std::string_view> words_around(const Complaints& complaints, std::string_view output) {
  std::vector<std::string_view> words;
  for (const char* complaint : complaints) {
    for (auto at = output.find(complaint); at != output.npos && words.size() < max_words_tried;
         at = output.find(complaint, at)) {
      const auto start = output.rfind('\n', at) + 1;
      at = output.find('\n', at);
      std::ranges::copy(words_of(output.substr(start, at - start)), std::back_inserter(words));
    }
  }
  return words;
}

bool is_about_host(cause why) {
  return why == cause::unnamed_host || why == cause::private_address ||
         why == cause::outside_service || why == cause::host_failed;
}

}  // namespace

void blocked_list::add(const refused_change& refusal) {
  if (refusal.why == cause::own_service) return forget_host(refusal.path);
  if (is_about_host(refusal.why)) {
    const auto known = std::ranges::find(hosts_, refusal.path, &blocked_access::target);
    if (known != hosts_.end()) {
      *known = explain(refusal, cell_);
    } else if (hosts_.size() < max_hosts_counted) {
      hosts_.push_back(explain(refusal, cell_));
    }
    return;
  }
  // Programs probe for a route, and try the machine's own caches first, and neither is a failure.
  const bool is_doubtful = refusal.why == cause::datagram ||
                           is_within(refusal.path, "/var/cache") ||
                           (refusal.why == cause::read_only && is_system_folder(refusal.path));
  is_doubtful ? doubtful_.push_back(refusal) : add(explain(refusal, cell_));
}

void blocked_list::forget_host(const std::string& target) {
  std::erase_if(hosts_, [&](const blocked_access& each) { return each.target == target; });
}

std::vector<blocked_access> blocked_list::entries() const {
  std::vector<blocked_access> all;
  if (hosts_.size() <= max_hosts_named) {
    all = hosts_;
  } else {
    all.push_back(explain_many_hosts(hosts_, hosts_.size() == max_hosts_counted, cell_));
  }
  all.insert(all.end(), entries_.begin(), entries_.end());
  all.resize(std::min(all.size(), max_entries));
  return all;
}

void blocked_list::add_from(std::string_view output, std::string_view command,
                            const std::string& cwd, bool has_failed) {
  const auto says = [&](std::string_view words) { return output.find(words) != output.npos; };
  for (const auto& refusal : doubtful_) {
    const bool is_minded = refusal.why == cause::datagram
                               ? has_failed && hosts_.empty() && says("unreachable")
                               : has_failed || says(name_in_folder(refusal.path));
    if (is_minded) add(explain(refusal, cell_));
  }
  if (shown_.kind == sandbox_kind::landlock && says(") - Operation not permitted"))
    add({"write", "another command's process",
         "Without namespaces, a command can signal only its own. job_cancel ends a job."});
  for (const auto word : words_around(write_complaints, has_failed ? output : "")) {
    const auto path = word.starts_with('/') ? normal_path("/", word) : "";
    if (!path.empty() && shown_.access.at(path) == access_level::read)
      add(explain({path, cause::read_only}, cell_));
  }
  auto words = words_around(file_complaints, output);
  if (has_failed && cell_.is_personal())
    std::ranges::copy(words_of(command), std::back_inserter(words));
  for (const auto word : words) add_if_out_of_sight(word, cwd);
  for (auto& each : entries_) {
    // To see that repository would only get the command as far as the next refusal.
    if (each.kind == "read" && each.target.ends_with(".git") &&
        command.find(" push") != command.npos)
      each = explain({each.target, cause::out_of_reach}, cell_);
  }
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

void blocked_list::add(blocked_access entry) {
  const auto is_alike = [&](const blocked_access& each) {
    const bool is_near =
        entries_.size() >= max_entries / 2 && folder_of(each.target) == folder_of(entry.target);
    return each.remedy == entry.remedy && (each.target == entry.target || is_near);
  };
  if (entries_.size() < max_entries && std::ranges::none_of(entries_, is_alike))
    entries_.push_back(std::move(entry));
}

}  // namespace bulkhead::os
