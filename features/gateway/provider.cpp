#include "features/gateway/provider.hpp"

#include <fmt/core.h>

#include "base/suggestion.hpp"
#include "base/utf8.hpp"
#include "features/gateway/tool_search.hpp"
#include "features/gateway/upstream/upstream.hpp"
#include "tools/jobs/job_request.hpp"

namespace bulkhead {
namespace {

class catalog_provider final : public tool_provider {
 public:
  catalog_provider(std::shared_ptr<gateway> source, const workspace& place)
      : gateway_(std::move(source)), place_(place) {}

  json list(const mcp::item_kind& kind) const override {
    const auto asker = gateway_->audience_of(place_);
    return asker.switches.executes() ? list_for(asker, *gateway_->catalog(), kind) : json::array();
  }

  std::vector<std::string> tool_names() const override try {
    std::vector<std::string> names;
    for (const auto& each : open_tools()) names.push_back(each["name"]);
    return names;
  } catch (const failure&) {
    return {};
  }

  std::optional<item_traits> find(const mcp::item_kind& kind,
                                  std::string_view name) const override {
    // No policy lets more through, and a URI is matched against templates here, on the loop.
    if (&kind != &mcp::tool_kind && name.size() > upstream_policy::input_ceiling) {
      throw failure{error_class::invalid_argument,
                    fmt::format("The {} is over the limit of {} bytes.", kind.use_key(),
                                upstream_policy::input_ceiling)};
    }
    if (&kind == &mcp::tool_kind && stands_for_others(name))
      return item_traits{.is_relayed = name == tool_search::call_tool, .has_output_schema = false};
    const auto found = gateway_->find(place_, kind, name);
    if (!found) return std::nullopt;
    return item_traits{.is_relayed = true,
                       .has_output_schema = found->item->definition.contains("outputSchema")};
  }

  std::optional<call_plan> plan(const std::string& name, json& arguments) const override {
    if (name == answer_method) return plan_answer(arguments);
    if (!stands_for_others(name)) return plan_relay(gateway_->admit(place_, name, arguments));
    if (name == tool_search::call_tool) return plan_wrapped_call(std::move(arguments));
    return call_plan{.run = [this, given = std::move(arguments)](call& own) {
      own.offload([this, given](const auto&) { return tool_search::search(given, open_tools()); },
                  [&own](tool_result found) { own.finish(std::move(found)); });
    }};
  }

  bool has_every_kind() const override { return gateway_of(place_.settings).executes(); }

  /// `mcp add` may switch execution on under a running server. A host would pay with a stream for
  /// each session.
  bool has_changing_lists() const override {
    return has_every_kind() ||
           (gateway_of(place_.settings).mcp_governance_enabled && !place_.settings.is_tenant);
  }

  os::subscription watch(os::event_loop& loop, os::file_watcher& watcher,
                         const change_listener& listener) const override {
    if (!has_changing_lists()) return {};
    const auto seen = std::make_shared<listed>(listed_now());
    return gateway_->on_change(loop, watcher,
                               [this, listener, seen] { listener(changes_since(*seen)); });
  }

 private:
  /// What a client's lists were made from.
  struct listed {
    gateway_settings switches;
    view_ptr view;
  };

  json list_for(const catalog_view::audience& asker, const catalog_view& view,
                const mcp::item_kind& kind) const {
    auto items = view.list(asker, kind);
    const auto most = asker.switches.tool_search_above;
    const bool are_too_many = &kind == &mcp::tool_kind && most > 0 && items.size() > most &&
                              !place_.settings.is_for_one_call;
    return are_too_many ? tool_search::definitions(view.running_for(asker)) : items;
  }

  json open_tools() const {
    const auto asker = gateway_->audience_of(place_);
    return asker.switches.executes() ? gateway_->catalog()->list(asker, mcp::tool_kind)
                                     : json::array();
  }

  /// They can be called however many tools there are, since a client's list may be an older one.
  bool stands_for_others(std::string_view name) const {
    return (name == tool_search::search_tool || name == tool_search::call_tool) &&
           gateway_->audience_of(place_).switches.executes();
  }

  /// It only waits, so it takes no slot: an upstream that hangs must not hold up other tools. The
  /// upstream's actor keeps the time, which stops while the user is asked, and then starts afresh.
  static std::optional<call_plan> plan_relay(std::optional<relay_order> order,
                                             bool is_answer = false) {
    if (!order) return std::nullopt;
    return call_plan{.needs_slot = false,
                     .time_limit = is_answer ? milliseconds{0} : endless,
                     .run = [order = std::move(*order), is_answer](call& own) mutable {
                       auto key = order.entry->key();
                       own.delegate(upstream_kind, std::move(key), std::move(order), is_answer);
                     }};
  }

  std::optional<call_plan> plan_wrapped_call(json given) const {
    auto [name, arguments] = tool_search::unwrap(std::move(given));
    auto order = gateway_->find(place_, mcp::tool_kind, name)
                     ? gateway_->admit(place_, name, arguments)
                     : std::nullopt;
    if (!order) {
      throw failure{
          error_class::not_found,
          fmt::format("No outside server has the tool {}.{} {} finds those that they have.",
                      in_quotes(name), suggestion_for(name, tool_names()),
                      tool_search::search_tool)};
    }
    order->is_typed = false;
    return plan_relay(std::move(order));
  }

  std::optional<call_plan> plan_answer(const json& given) const {
    for (const auto& entry : gateway_->catalog()->running_for(gateway_->audience_of(place_))) {
      if (given.at("subject").get<std::string>().starts_with(entry->key()))
        return plan_relay(relay_order{entry, nullptr, given}, true);
    }
    return std::nullopt;
  }

  listed listed_now() const {
    const auto switches = gateway_->audience_of(place_).switches;
    return {switches, switches.executes() && gateway_->store.exists()
                          ? gateway_->catalog()
                          : std::make_shared<catalog_view>()};
  }

  /// Brings `seen` up to date.
  std::set<std::string> changes_since(listed& seen) const try {
    const auto before = std::exchange(seen, listed_now());
    const catalog_view::audience then{place_.name, before.switches};
    const catalog_view::audience now{place_.name, seen.switches};
    std::set<std::string> changed;
    if (before.view->running_for(then) == seen.view->running_for(now)) return changed;
    for (const auto& kind : mcp::item_kinds) {
      if ((&kind == &mcp::tool_kind || has_every_kind()) &&
          list_for(then, *before.view, kind) != list_for(now, *seen.view, kind))
        changed.insert(kind.capability);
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
