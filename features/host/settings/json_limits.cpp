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
  const auto share = share_of(tenant);
  const auto& limits = tenant.limits;
  json fields{{"max_memory_bytes", share.memory_bytes},
              {"max_processes", share.processes},
              {"max_disk_bytes", share.disk_bytes},
              {"max_concurrent", limits.max_concurrent},
              {"mailbox", limits.mailbox},
              {"max_waiters", limits.max_waiters},
              {"max_sessions", limits.max_sessions},
              {"max_queue_ms", limits.max_queue.count()},
              {"client_deadline_ms", limits.client_deadline.count()},
              {"max_request_bytes", limits.max_request_bytes},
              {"max_calls_per_second", limits.max_calls_per_second}};
  if (const auto time = limits.each_command.cpu_time) fields["max_cpu_ms"] = time->count();
  return fields;
}

}  // namespace bulkhead
