#include "config/settings_table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/descriptor.hpp"
#include "base/sizes.hpp"
#include "base/user.hpp"
#include "base/utf8.hpp"
#include "config/settings.hpp"
#include "config/toml_keys.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t max_file_bytes = 64 * mib;

}  // namespace

toml::table parse_toml_file(const std::filesystem::path& file, bool must_exist) try {
  const auto opened =
      must_exist ? os::open_file(file, O_RDONLY) : os::open_if_exists(file, O_RDONLY);
  if (!opened) return {};
  if (std::cmp_greater(os::status_of(opened.get()).st_size, max_file_bytes))
    throw settings_error{
        fmt::format("{} is too large: the limit is {} MiB", file.string(), max_file_bytes / mib)};
  const auto text = os::read_to_end(opened.get());
  refuse_endless_keys(text, file);
  return toml::parse(text);
} catch (const toml::parse_error& error) {
  throw settings_error{fmt::format("{}:{}: not valid TOML in UTF-8. {}", file.string(),
                                   error.source().begin.line, printable(error.description()))};
} catch (const std::system_error& error) {
  throw settings_error{fmt::format("cannot read {}: {}", file.string(), error.code().message())};
}

settings_table settings_table::table(const setting_key& key) {
  const auto* node = find(key, "table");
  if (node != nullptr && !node->is_table())
    refuse(key.name, fmt::format("must be a table: [{}{}{}], with its keys below it", prefix_,
                                 key.name, key.name == "tenants" ? ".NAME" : ""));
  settings_table inner{node != nullptr ? node->as_table() : nullptr, file_, described_};
  inner.prefix_ = prefix_ + key.name + '.';
  return inner;
}

std::vector<std::string> settings_table::keys() const {
  std::vector<std::string> names;
  if (table_ == nullptr) return names;
  for (const auto& [key, value] : *table_) names.emplace_back(key.str());
  return names;
}

bool settings_table::read(const setting_key& key, std::size_t& target, std::size_t min,
                          std::size_t max) {
  const auto* node = find(key, "integer", target >= min ? json(target) : json{},
                          described_ != nullptr ? json::array({min, max}) : json{});
  if (node == nullptr) return false;
  const auto number = node->is_number() ? node->value<std::int64_t>() : std::nullopt;
  if (!number || std::cmp_less(*number, min) || std::cmp_greater(*number, max)) {
    refuse(key.name, fmt::format("must be a whole number from {} to {}, without quotes", min, max));
  }
  target = static_cast<std::size_t>(*number);
  return true;
}

bool settings_table::read(const setting_key& key, milliseconds& target, std::size_t min,
                          std::size_t max) {
  auto count = static_cast<std::size_t>(target.count());
  if (!read(key, count, min, max)) return false;
  target = milliseconds{count};
  return true;
}

bool settings_table::read_days(const setting_key& key, milliseconds& target) {
  using fractional_days = std::chrono::duration<double, std::chrono::days::period>;
  const auto* node = find(key, "days", fractional_days{target}.count());
  if (node == nullptr) return false;
  const fractional_days days{node->value_or(0.0)};
  if (!(days.count() > 0 && days.count() <= 36'500)) {
    refuse(key.name, "must be a number of days above 0 and up to 36500, without quotes");
  }
  target = std::chrono::ceil<milliseconds>(days);
  return true;
}

bool settings_table::read_maybe_empty(const setting_key& key, std::optional<std::string>& target) {
  const auto* node = find(key, "string");
  if (node == nullptr) return false;
  target = node->value_exact<std::string>();
  if (!target) refuse(key.name, "must be a string, in quotes");
  return true;
}

bool settings_table::read_string(const setting_key& key, std::string_view type,
                                 std::string& target) {
  const auto* node = find(key, type, target.empty() ? json{} : json(target));
  if (node == nullptr) return false;
  if (!node->is_string()) refuse(key.name, "must be a string, in quotes");
  target = node->as_string()->get();
  if (target.empty()) refuse(key.name, "must be a string that is not empty");
  return true;
}

bool settings_table::read(const setting_key& key, std::string& target) {
  return read_string(key, "string", target);
}

bool settings_table::read(const setting_key& key, std::optional<std::string>& target) {
  std::string written;
  if (!read(key, written)) return false;
  target = written;
  return true;
}

bool settings_table::read(const setting_key& key, std::optional<std::filesystem::path>& target) {
  std::string written;
  if (!read_string(key, "path", written)) return false;
  target = path_from(written);
  return true;
}

bool settings_table::read(const setting_key& key, std::optional<secret_reference>& target) {
  std::string written;
  if (!read_string(key, "secret", written)) return false;
  try {
    target = secret_reference::parse(written, [this](auto& path) { return path_from(path); });
  } catch (const std::runtime_error& error) {
    refuse(key.name, error.what());
  }
  return true;
}

bool settings_table::read_strings(const setting_key& key, std::string_view type,
                                  std::vector<std::string>& target) {
  const auto* node = find(key, type, described_ != nullptr ? json(target) : json{});
  if (node == nullptr) return false;
  constexpr const char* expected = R"(must be a list of strings that are not empty: ["a", "b"])";
  if (!node->is_array()) refuse(key.name, expected);
  target.clear();
  for (const auto& item : *node->as_array()) {
    target.push_back(item.value_or(std::string{}));
    if (target.back().empty()) refuse(key.name, expected);
  }
  return true;
}

bool settings_table::read(const setting_key& key, std::vector<std::string>& target) {
  return read_strings(key, "strings", target);
}

bool settings_table::read(const setting_key& key, std::vector<std::filesystem::path>& target) {
  std::vector<std::string> written;
  if (!read_strings(key, "paths", written)) return false;
  target.clear();
  for (const auto& each : written) target.push_back(path_from(each));
  return true;
}

bool settings_table::read(const setting_key& key, bool& target) {
  const auto* node = find(key, "boolean", target);
  if (node == nullptr) return false;
  if (!node->is_boolean()) refuse(key.name, "must be true or false, without quotes");
  target = node->value_or(false);
  return true;
}

std::filesystem::path settings_table::path_from(const std::string& written) const {
  return file_.parent_path() / os::expand_home(written);
}

void settings_table::refuse_unknown_keys() const {
  for (const auto& key : keys()) {
    if (std::count(known_keys_.begin(), known_keys_.end(), key) > 0) continue;
    refuse(key, fmt::format("is not a setting here. Check its spelling, its letter case and the "
                            "[table] above it. The keys here are: {}",
                            fmt::join(known_keys_, ", ")));
  }
}

void settings_table::refuse(const std::string& key, const std::string& problem) const {
  const toml::node* place = table_->contains(key) ? table_->get(key) : table_;
  throw settings_error{fmt::format("{}:{}: {}{} {}", file_.string(), place->source().begin.line,
                                   prefix_, printable(key), problem)};
}

const toml::node* settings_table::find(const setting_key& key, std::string_view type, json fallback,
                                       json range) {
  known_keys_.push_back(key.name);
  if (described_ != nullptr) {
    described_->push_back(
        {prefix_ + key.name, key.meaning, type, std::move(fallback), std::move(range)});
  }
  return table_ != nullptr ? table_->get(key.name) : nullptr;
}

}  // namespace bulkhead
