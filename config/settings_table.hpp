#pragma once

#include <toml++/toml.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/time.hpp"
#include "config/secret.hpp"

namespace bulkhead {

/// Throws `settings_error`.
toml::table parse_toml_file(const std::filesystem::path& file, bool must_exist);

/// Typed reads from one TOML table. An absent key leaves its target alone; a bad value throws a
/// `settings_error` that names the file, the line and the key.
class settings_table {
 public:
  settings_table(const toml::table* table, std::filesystem::path file, std::string prefix = {})
      : table_(table), file_(std::move(file)), prefix_(std::move(prefix)) {}

  settings_table table(const std::string& key);
  bool exists() const { return table_ != nullptr; }
  std::vector<std::string> keys() const;

  /// These return whether the key was there.
  bool read(const std::string& key, std::size_t& target, std::size_t min, std::size_t max);
  bool read(const std::string& key, milliseconds& target, std::size_t min);
  bool read_days(const std::string& key, milliseconds& target);
  bool read(const std::string& key, std::optional<std::string>& target);
  bool read(const std::string& key, std::string& target);
  bool read_maybe_empty(const std::string& key, std::optional<std::string>& target);
  bool read(const std::string& key, std::optional<std::filesystem::path>& target);
  bool read(const std::string& key, std::optional<secret_reference>& target);
  bool read(const std::string& key, std::vector<std::string>& target);
  bool read(const std::string& key, std::vector<std::filesystem::path>& target);
  bool read(const std::string& key, bool& target);

  /// A path as written in the file: `~/` is the home folder, and others start at the file's own.
  std::filesystem::path path_from(const std::string& written) const;

  /// Call it last: a key that nothing asked for is an error.
  void refuse_unknown_keys() const;

  [[noreturn]] void refuse(const std::string& key, const std::string& problem) const;

 private:
  const toml::node* find(const std::string& key);

  const toml::table* table_;  // Null if the file does not have it.
  std::filesystem::path file_;
  std::string prefix_;
  std::vector<std::string> known_keys_;
};

}  // namespace bulkhead
