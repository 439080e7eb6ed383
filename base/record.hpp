#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace bulkhead::os {

/// The one format of the keeper's files and channels: readable with `cat`, safe for any bytes.
///
///     started 1          its kind and the format's version
///     pid 4 1234         a field: name, length, value
///                        an empty line ends it
///
/// Readers skip fields that they do not know, so adding a field needs no new version.
class record {
 public:
  static constexpr std::int64_t format_version = 1;

  struct malformed : std::runtime_error {
    using runtime_error::runtime_error;
  };

  explicit record(std::string kind) : kind_(std::move(kind)) {}

  /// Removes a record from the front of `bytes`. Empty if they hold only the start of one.
  static std::optional<record> take(std::string_view& bytes);

  std::string encode() const;
  const std::string& kind() const { return kind_; }

  record& add(std::string_view name, std::string_view value);
  record& add(std::string_view name, std::optional<std::int64_t> value);

  /// These throw `malformed` if the field is missing or of another form.
  const std::string& text(std::string_view name) const;
  std::int64_t number(std::string_view name) const;

  std::optional<std::string> optional_text(std::string_view name) const;
  std::optional<std::int64_t> optional_number(std::string_view name) const;
  std::vector<std::string> every(std::string_view name) const;
  const std::vector<std::pair<std::string, std::string>>& all() const { return fields_; }

  bool operator==(const record&) const = default;

 private:
  const std::string* find(std::string_view name) const;

  std::string kind_;
  std::vector<std::pair<std::string, std::string>> fields_;
};

}  // namespace bulkhead::os
