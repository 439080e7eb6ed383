#pragma once

/// How a feature adds settings of its own, which the core carries without knowing them.

#include <any>
#include <concepts>
#include <map>
#include <typeindex>

namespace bulkhead {

class settings_table;
struct settings;
struct settings_flags;

/// One value of each type, copied with the settings.
class part_settings {
 public:
  /// The defaults, if nothing has set it.
  template <class Own>
  const Own& of() const {
    static const Own defaults{};
    const auto found = values_.find(typeid(Own));
    return found == values_.end() ? defaults : std::any_cast<const Own&>(found->second.value);
  }

  template <class Own>
  Own& edit() {
    auto& stored = values_[typeid(Own)];
    if (!stored.value.has_value()) stored = {Own{}, is_same<Own>};
    return std::any_cast<Own&>(stored.value);
  }

  /// Only the types that have `==` count. A type has it if a change must reach running tenants.
  bool operator==(const part_settings&) const = default;

 private:
  struct entry {
    std::any value;
    bool (*is_same)(const std::any&, const std::any&) = nullptr;

    bool operator==(const entry& other) const { return is_same(value, other.value); }
  };

  template <class Own>
  static bool is_same([[maybe_unused]] const std::any& a, [[maybe_unused]] const std::any& b) {
    if constexpr (std::equality_comparable<Own>)
      return std::any_cast<const Own&>(a) == std::any_cast<const Own&>(b);
    return true;
  }

  std::map<std::type_index, entry> values_;
};

/// The file that is being read. A key of these tables that nothing asks for is refused.
struct settings_source {
  settings_table& top;
  settings_table& governance;
  const settings_flags& flags;
};

/// What a part does as the settings are read. Any may be null. They throw `settings_error`.
struct settings_reader {
  /// After the core's tables, but before `[service]`, which depends on `has_service`.
  void (*read)(const settings_source& from, settings& chosen) = nullptr;
  /// After all else, for what is made from the whole, as a tenant's settings are.
  void (*finish)(const settings_source& from, settings& chosen) = nullptr;
  /// Its keys of one `[tenants.NAME]`. `tenant` comes with the values of the top level.
  void (*read_tenant)(settings_table& table, settings& tenant) = nullptr;
};

}  // namespace bulkhead
