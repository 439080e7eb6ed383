#include "keeper/kept_shell.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "base/descriptor.hpp"
#include "base/file_lock.hpp"
#include "base/path.hpp"
#include "base/record.hpp"
#include "base/replace_file.hpp"
#include "base/secret_mask.hpp"

namespace bulkhead::os {
namespace {

/// On both sides of a secret's name. No path, variable or function can hold it.
constexpr char name_mark = '\0';

void make_room(const std::string& folder) {
  auto names = names_in(folder);
  if (names.size() <= shell_file::max_in_folder) return;
  const auto used_at = [&](const std::string& name) {
    const auto time = status_of(open_file(joined(folder, name), O_PATH).get()).st_mtim;
    return std::pair{time.tv_sec, time.tv_nsec};
  };
  ::unlink(joined(folder, *std::ranges::min_element(names, {}, used_at)).c_str());
}

}  // namespace

kept_shell shell_file::read() const {
  const auto file = open_if_exists(path_, O_RDONLY);
  if (!file) return {};
  ::futimens(file.get(), nullptr);
  const auto bytes = read_to_end(file.get());
  std::string_view rest = bytes;
  const auto fields = record::take(rest);
  if (!fields) throw record::malformed{"it is cut short"};
  kept_shell kept;
  for (const auto& [name, stored] : fields->all()) {
    const auto text = revealed(stored);
    if (name == "cwd") kept.cwd = text;
    if (name == "definitions") kept.definitions = text;
    if (name == "umask") kept.umask = text;
    if (name == "unset") kept.variables[text].reset();
    if (name == "set")
      kept.variables[text.substr(0, text.find('='))] = text.substr(text.find('=') + 1);
  }
  return kept;
}

void shell_file::merge(const kept_shell& changes) const {
  const std::string folder{folder_of(path_)};
  make_private_folders(folder);
  const auto turn = lock_folder(folder);
  auto kept = read();
  if (changes.cwd) kept.cwd = changes.cwd;
  if (changes.definitions) kept.definitions = changes.definitions;
  if (changes.umask) kept.umask = changes.umask;
  for (const auto& [name, value] : changes.variables) kept.variables[name] = value;

  record fields{"kept_shell"};
  if (kept.cwd) fields.add("cwd", hidden(*kept.cwd));
  if (kept.definitions) fields.add("definitions", hidden(*kept.definitions));
  if (kept.umask) fields.add("umask", *kept.umask);
  for (const auto& [name, value] : kept.variables)
    fields.add(value ? "set" : "unset", hidden(value ? name + '=' + *value : name));
  const auto bytes = fields.encode();
  if (bytes.size() > max_bytes)
    throw std::runtime_error{"its variables and functions are over 1 MiB"};
  replace_file(path_, bytes, writers::take_turns);
  make_room(folder);
}

std::string shell_file::hidden(std::string text) const {
  std::vector<std::string> values;
  for (const auto& [name, value] : secrets_) values.push_back(value);
  auto found = secret_mask{values}.find(text);
  std::ranges::reverse(found);  // So that the offsets stay right.
  for (const auto& each : found) {
    const auto whole = std::ranges::find(secrets_, text.substr(each.offset, each.size),
                                         &decltype(secrets_)::value_type::second);
    if (whole == secrets_.end())
      throw std::runtime_error{"a variable or function has a part of a secret"};
    text.replace(each.offset, each.size, name_mark + whole->first + name_mark);
  }
  return text;
}

std::string shell_file::revealed(std::string_view text) const {
  std::string shown;
  for (bool is_name = false; !text.empty(); is_name = !is_name) {
    const std::string part{text.substr(0, text.find(name_mark))};
    text.remove_prefix(std::min(part.size() + 1, text.size()));
    shown += !is_name                  ? part
             : secrets_.contains(part) ? secrets_.at(part)
                                       : std::string{secret_mask::mark};
  }
  return shown;
}

}  // namespace bulkhead::os
