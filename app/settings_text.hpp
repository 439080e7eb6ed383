#pragma once

/// A settings file that people write, in TOML or in JSON with comments. An edit keeps all the rest
/// of its text. Errors throw `settings_error`.

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/json.hpp"

namespace bulkhead::cli {

using entry_fields = nlohmann::ordered_json;  // In the order in which people write them.
using key_path = std::vector<std::string>;

class settings_text {
 public:
  enum class format { by_name, toml };

  /// A file that is not there is taken to be empty.
  explicit settings_text(std::filesystem::path file, format form = format::by_name);

  /// Null if it has no such key.
  const json& at(const key_path& keys) const;

  void put(const key_path& keys, const entry_fields& value);
  void remove(const key_path& keys);

  /// Returns where a copy of the earlier text is. That may hold tokens, so it is in the state
  /// folder and not where an agent or git would find it.
  std::optional<std::filesystem::path> save(const std::filesystem::path& state_dir) const;

 private:
  json parse(const std::string& text) const;
  /// The first of the texts that reads as `wanted`.
  void adopt(const std::vector<std::string>& texts, json wanted, const key_path& keys);

  std::filesystem::path file_;
  bool is_toml_;
  std::optional<std::string> stored_;
  std::string text_;  // Without a byte order mark.
  json fields_;
};

/// With its heading.
std::string toml_table(const key_path& keys, const entry_fields& fields);

}  // namespace bulkhead::cli
