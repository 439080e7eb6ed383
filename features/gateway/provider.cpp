#include "features/gateway/provider.hpp"

#include <fmt/core.h>

#include "features/gateway/upstream/upstream.hpp"

namespace bulkhead {
namespace {

class catalog_provider final : public tool_provider {
 public:
  catalog_provider(std::shared_ptr<gateway> source, const workspace& place)
      : gateway_(std::move(source)), place_(place) {}

  json list(const mcp::item_kind& kind) const override {
    return has_changing_lists() ? gateway_->catalog()->list(audience_of(place_), kind)
                                : json::array();
  }

  std::optional<item_traits> find(const mcp::item_kind& kind,
                                  std::string_view name) const override {
    // No policy lets more through, and a URI is matched against templates here, on the loop.
    if (&kind != &mcp::tool_kind && name.size() > upstream_policy::input_ceiling) {
      throw failure{error_class::invalid_argument,
                    fmt::format("The {} is over the limit of {} bytes.", kind.use_key(),
                                upstream_policy::input_ceiling)};
    }
    const auto found = gateway_->find(place_, kind, name);
    if (!found) return std::nullopt;
    return item_traits{.is_relayed = true,
                       .has_output_schema = found->item->definition.contains("outputSchema")};
  }

  std::optional<call_plan> plan(const std::string& name, json& arguments) const override {
    auto order = gateway_->admit(place_, name, arguments);
    if (!order) return std::nullopt;
    // It only waits, so it takes no slot: an upstream that hangs must not hold up other tools.
    const auto timeout = order->entry->record.policy->timeout;
    return call_plan{.needs_slot = false,
                     .time_limit = timeout,
                     .run = [order = std::move(*order)](call& own) mutable {
                       auto key = order.entry->key();
                       own.delegate(upstream_kind, std::move(key), std::move(order));
                     }};
  }

  bool has_changing_lists() const override { return gateway_of(place_.settings).executes(); }

  os::subscription watch(os::event_loop& loop, os::file_watcher& watcher,
                         const change_listener& listener) const override {
    if (!has_changing_lists()) return {};
    return gateway_->on_change(
        loop, watcher, [this, listener, seen = std::make_shared<view_ptr>(gateway_->catalog())] {
          listener(changes_since(*seen));
        });
  }

 private:
  /// Brings `seen` up to date.
  std::set<std::string> changes_since(view_ptr& seen) const try {
    const auto before = std::exchange(seen, gateway_->catalog());
    const auto asker = audience_of(place_);
    std::set<std::string> changed;
    if (before->running_for(asker) == seen->running_for(asker)) return changed;
    for (const auto& kind : mcp::item_kinds) {
      if (before->list(asker, kind) != seen->list(asker, kind)) changed.insert(kind.capability);
    }
    return changed;
  } catch (const failure&) {
    return {};  // Calls and lists report it.
  }

  const std::shared_ptr<gateway> gateway_;
  const workspace& place_;
};

}  // namespace

void attach_gateway(runtime& actors, const registry& store) {
  const auto shared = std::make_shared<gateway>(store);
  actors.add_delegate(upstream_kind, upstream_factory(shared));
  actors.add_provider([shared](const workspace& place) {
    return std::make_unique<catalog_provider>(shared, place);
  });
}

}  // namespace bulkhead
