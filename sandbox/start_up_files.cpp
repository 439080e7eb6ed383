#include "sandbox/start_up_files.hpp"

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <vector>

#include "base/descriptor.hpp"
#include "base/path.hpp"

namespace bulkhead::os {
namespace {

constexpr std::size_t max_file_bytes = std::size_t{1} << 20;

/// Empty if only a shell could tell.
std::string path_in(std::string word, const std::string& home) {
  for (const std::string_view start : {"~/", "$HOME/", "${HOME}/"}) {
    if (word.starts_with(start)) word = joined(home, word.substr(start.size()));
  }
  return word.starts_with('/') && word.find_first_of("$`*") == word.npos ? normal_path("/", word)
                                                                         : "";
}

void add_sourced(const std::string& file, const std::string& home, std::set<std::string>& found) {
  auto text = start_of_file(file, max_file_bytes).value_or("");
  std::erase_if(text, boost::is_any_of("\"'"));
  std::vector<std::string> words;
  boost::split(words, text, boost::is_any_of(" \t\r\n;&|()"), boost::token_compress_on);
  for (std::size_t at = 1; at < words.size(); ++at) {
    const auto& verb = words[at - 1];
    const auto path =
        verb == "." || verb == "\\." || verb == "source" ? path_in(words[at], home) : "";
    if (!path.empty() && found.insert(path).second) add_sourced(path, home, found);
  }
}

}  // namespace

std::set<std::string> files_sourced_at_start(const std::string& home) {
  std::set<std::string> found;
  for (const char* name : start_up_files) add_sourced(joined(home, name), home, found);
  for (const char* name : {".bash_aliases", ".config/fish/config.fish"})
    add_sourced(joined(home, name), home, found);
  return found;
}

}  // namespace bulkhead::os
