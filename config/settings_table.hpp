#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "base/time.hpp"
#include "base/toml.hpp"
#include "config/secret.hpp"

namespace bulkhead {

/// Throws `settings_error`.
toml::table parse_toml_file(const std::filesystem::path& file, bool must_exist);

/// A key, with the sentence that the reference gives it.
struct setting_key {
  setting_key(const char* name, std::string_view meaning = {}) : name(name), meaning(meaning) {}
  setting_key(std::string name, std::string_view meaning = {})
      : name(std::move(name)), meaning(meaning) {}

  std::string name;
  std::string_view meaning;
};

/// What reading a key shows of it, for the reference.
struct setting_description {
  std::string name;  // With its tables, as in "limits.mailbox".
  std::string_view meaning;
  std::string_view type;
  json fallback;  // Null if it has no default.
  json range;     // The least and the most, or null.
};

/// Typed reads from one TOML table. An absent key leaves its target alone; a bad value throws a
/// `settings_error` that names the file, the line and the key.
class settings_table {
 public:
  settings_table(const toml::table* table, std::filesystem::path file,
                 std::vector<setting_description>* described = nullptr)
      : table_(table), file_(std::move(file)), described_(described) {}

  settings_table table(const setting_key& key);
  /// The same table, whose keys stay out of the reference.
  settings_table undescribed() const {
    auto same = *this;
    same.described_ = nullptr;
    return same;
  }
  bool exists() const { return table_ != nullptr; }
  bool has(const std::string& key) const { return exists() && table_->contains(key); }
  std::vector<std::string> keys() const;

  /// These return whether the key was there.
  bool read(const setting_key& key, std::size_t& target, std::size_t min, std::size_t max);
  bool read(const setting_key& key, milliseconds& target, std::size_t min,
            std::size_t max = 86'400'000);
  bool read_days(const setting_key& key, milliseconds& target);
  bool read(const setting_key& key, std::optional<std::string>& target);
  bool read(const setting_key& key, std::string& target);
  bool read_maybe_empty(const setting_key& key, std::optional<std::string>& target);
  bool read(const setting_key& key, std::optional<std::filesystem::path>& target);
  bool read(const setting_key& key, std::optional<secret_reference>& target);
  bool read(const setting_key& key, std::vector<std::string>& target);
  bool read(const setting_key& key, std::vector<std::filesystem::path>& target);
  bool read(const setting_key& key, bool& target);

  /// A path as written in the file: `~/` is the home folder, and others start at the file's own.
  std::filesystem::path path_from(const std::string& written) const;

  /// Call it last: a key that nothing asked for is an error.
  void refuse_unknown_keys() const;

  [[noreturn]] void refuse(const std::string& key, const std::string& problem) const;

 private:
  const toml::node* find(const setting_key& key, std::string_view type, json fallback = {},
                         json range = {});
  bool read_string(const setting_key& key, std::string_view type, std::string& target);
  bool read_strings(const setting_key& key, std::string_view type,
                    std::vector<std::string>& target);

  const toml::table* table_;  // Null if the file does not have it.
  std::filesystem::path file_;
  std::vector<setting_description>* described_;
  std::string prefix_;
  std::vector<std::string> known_keys_;
};

}  // namespace bulkhead
