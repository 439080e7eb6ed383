#include "features/host/settings/json_limits.hpp"

#include "base/failure.hpp"
#include "base/utf8.hpp"
#include "config/settings_table.hpp"
#include "config/share.hpp"

namespace bulkhead {

void apply_limits(const json& written, limit_settings& limits) try {
  if (written.empty()) return;
  toml::table table;
  for (const auto& each : written.items()) {
    if (!each.value().is_number_integer())
      throw failure{error_class::invalid_argument,
                    "In `limits`, " + in_quotes(each.key()) + " must be a whole number."};
    table.insert(each.key(), each.value().get<std::int64_t>());
  }
  read_limits({&table, {}}, limits);
} catch (const settings_error& error) {
  const std::string message = error.what();  // It starts with a file and a line.
  throw failure{error_class::invalid_argument,
                "In `limits`," + message.substr(message.find(' ')) + '.'};
}

json limits_of(const settings& tenant) {
  auto fields = limits_on_work(tenant);
  fields["max_sessions"] = tenant.limits.max_sessions;
  fields["max_calls_per_second"] = tenant.limits.max_calls_per_second;
  return fields;
}

}  // namespace bulkhead
