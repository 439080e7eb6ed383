#include "tools/files/walk/git_config.hpp"

#include <boost/algorithm/string/case_conv.hpp>
#include <cstdlib>
#include <filesystem>

#include "base/path.hpp"
#include "base/regex.hpp"
#include "base/utf8.hpp"
#include "tools/files/text/lines.hpp"

namespace bulkhead::files {
namespace {

using re2::RE2;

constexpr int max_files = 10;

void add_file(git_config& found, const std::string& path, const git_file_reader& read,
              int& files_left) {
  static const RE2 heading{R"(\s*\[([^\]]*)\])"};
  static const RE2 setting{R"((?i)\s*(excludesfile|objectformat|path|worktree)\s*=\s*)"
                           R"(((?:"(?:\\.|[^"\\])*"|\\.|[^"\\#;])*?)\s*(?:[#;].*)?)"};
  static const RE2 quoting{R"("|\\(.))"};
  if (files_left-- <= 0) return;
  const auto text = read(path);
  std::string section;
  for (auto rest = without_bom(text); !rest.empty();) {
    auto line = piece_of(take_line(rest));
    RE2::Consume(&line, heading, &section);
    std::string name;
    std::string value;
    if (!RE2::FullMatch(line, setting, &name, &value)) continue;
    RE2::GlobalReplace(&value, quoting, R"(\1)");
    name = boost::to_lower_copy(section.substr(0, 16).append(".").append(name));
    if (name == "include.path")
      add_file(found, git_path(value, os::folder_of(path)), read, files_left);
    found[name] = std::move(value);
  }
}

}  // namespace

git_config read_git_config(const std::string& path, const git_file_reader& read) {
  git_config found;
  int files_left = max_files;
  add_file(found, path, read, files_left);
  return found;
}

std::string git_path(const std::string& written, std::string_view folder) {
  namespace fs = std::filesystem;
  const char* home = written.starts_with("~/") ? std::getenv("HOME") : nullptr;
  const auto path =
      home != nullptr ? fs::path{home} / written.substr(2) : fs::path{folder} / written;
  const auto normal = path.lexically_normal();
  return normal.has_filename() ? normal : normal.parent_path();
}

}  // namespace bulkhead::files
