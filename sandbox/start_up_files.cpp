#include "sandbox/start_up_files.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <vector>

#include "base/descriptor.hpp"
#include "base/path.hpp"
#include "sandbox/file_kinds.hpp"

namespace bulkhead::os {
namespace {

constexpr std::size_t max_file_bytes = std::size_t{1} << 20;
constexpr std::array leading_words{"!",    "and", "builtin", "command", "do",   "elif",
                                   "else", "if",  "not",     "or",      "then", "{"};

/// Empty if only a shell could tell.
std::string path_in(std::string word, const std::string& home) {
  for (const std::string_view start : {"~/", "$HOME/", "${HOME}/"}) {
    if (word.starts_with(start)) word = joined(home, word.substr(start.size()));
  }
  return word.starts_with('/') && word.find_first_of("$`*") == word.npos ? normal_path("/", word)
                                                                         : "";
}

std::vector<std::string> split(const std::string& text, const char* dividers) {
  std::vector<std::string> parts;
  std::erase(boost::split(parts, text, boost::is_any_of(dividers)), "");
  return parts;
}

/// Empty unless it is such a command.
std::string sourced_by(const std::string& command, const std::string& home) {
  auto words = split(command, " \t\r");
  std::erase_if(words, [](const auto& word) {
    return std::ranges::count(leading_words, word) > 0 || word.find('=') != word.npos;
  });
  const bool sources =
      words.size() > 1 && (words[0] == "." || words[0] == "\\." || words[0] == "source");
  return sources ? path_in(words[1], home) : "";
}

}  // namespace

std::set<std::string> files_run_at_start(const std::string& home) {
  std::vector unread{joined(home, ".bash_aliases"), joined(home, ".config/fish/config.fish")};
  for (const char* name : start_up_files) unread.push_back(joined(home, name));
  std::set<std::string> found;
  while (!unread.empty()) {
    const auto file = std::move(unread.back());
    unread.pop_back();
    if (file.empty() || S_ISDIR(mode_of(file)) || !found.insert(file).second) continue;
    auto text = start_of_file(file, max_file_bytes).value_or("");
    std::erase_if(text, boost::is_any_of("\"'"));
    for (const auto& command : split(text, "\n;&|()")) unread.push_back(sourced_by(command, home));
  }
  return found;
}

}  // namespace bulkhead::os
