#include "features/video/pins.hpp"

#include <fmt/core.h>

#include "base/file_digest.hpp"

namespace bulkhead {
namespace {

constexpr record_kind pin_records{"pin"};

}  // namespace

void set_pin(const registry& store, const pin& program, const std::string& who) {
  audited(store, {who, "tool_pin", program.name, {}, program.fields()},
          [&](registry::transaction& change, audit_event&) {
            change.put(pin_records, program.name, program.fields());
          });
}

pin checked_pin(const registry& store, const std::string& name) {
  const auto fields = store.read().get(pin_records, name);
  if (!fields) {
    throw failure{
        error_class::denied,
        fmt::format("{} has no pin. The operator must install it and run `bulkhead tool pin`.",
                    name)};
  }
  pin found{name, fields->at("path"), fields->at("sha256"), fields->at("version")};
  const auto file = os::open_without_links(AT_FDCWD, found.path, O_RDONLY | O_NONBLOCK, 0);
  if (file && os::sha256_of(file.get()) == found.sha256) return found;
  throw failure{error_class::denied, fmt::format("The pin of {} is stale: {} has changed or gone. "
                                                 "The operator must run `bulkhead tool pin` again.",
                                                 name, found.path)};
}

}  // namespace bulkhead
