#include "features/gateway/gateway.hpp"

#include <fmt/core.h>
#include <sys/inotify.h>
#include <sys/stat.h>

#include "base/digest.hpp"
#include "base/doorbell.hpp"
#include "base/path.hpp"
#include "base/utf8.hpp"
#include "config/settings_table.hpp"
#include "messages/argument_names.hpp"
#include "tools/files/disk/file_update.hpp"

namespace bulkhead {
namespace {

audit_event event_for(const workspace& place, const catalog_view::match& found,
                      std::string_view outcome, std::string why) {
  return {.who = "tenant " + place.name,
          .what = found.item->kind->use_method,
          .target = found.entry->record.id,
          .why = std::move(why),
          .details = {{"name", abbreviated(found.item->name, 200)}},
          .outcome = outcome};
}

void drop_added_argument(json& arguments, const listed_item& tool) {
  const auto& declared = member(member(tool.definition, "inputSchema"), "properties");
  if (arguments.is_object() && !declared.contains(argument_added_by_client))
    arguments.erase(argument_added_by_client);
}

}  // namespace

catalog_view::audience gateway::audience_of(const workspace& place) {
  auto switches = gateway_of(place.settings);
  if (!switches.external_mcp_execution_enabled)
    switches.external_mcp_execution_enabled =
        store.exists() && is_switched_on_in(place.settings.file);
  return {place.name, switches};
}

bool gateway::is_switched_on_in(const std::filesystem::path& file) {
  struct stat status {};
  if (::stat(file.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return false;
  const auto stamp = os::version_of(status);
  const std::lock_guard lock{switch_mutex_};
  if (std::exchange(switch_stamp_, stamp) == stamp) return is_switched_on_;
  try {
    is_switched_on_ =
        parse_toml_file(file, false)["governance"][execution_switch].value_exact<bool>().value_or(
            false);
  } catch (const settings_error&) {
    is_switched_on_ = false;
  }
  return is_switched_on_;
}

view_ptr gateway::catalog() {
  const std::lock_guard lock{view_mutex_};
  if (const auto stored = store.read(); stored.edition() != view_->edition())
    view_ = std::make_shared<catalog_view>(stored, *view_);
  return view_;
}

std::optional<catalog_view::match> gateway::find(const workspace& place, const mcp::item_kind& kind,
                                                 std::string_view name) {
  if (!gateway_of(place.settings).executes() && !store.exists()) return std::nullopt;
  return catalog()->find(audience_of(place), kind, name);
}

std::optional<relay_order> gateway::admit(const workspace& place, const std::string& tool_or_method,
                                          json& arguments) {
  const auto* other_kind = mcp::kind_with(&mcp::item_kind::use_method, tool_or_method);
  const auto& kind = other_kind != nullptr ? *other_kind : mcp::tool_kind;
  const auto found =
      find(place, kind,
           other_kind != nullptr ? arguments[kind.use_key()].get<std::string>() : tool_or_method);
  if (!found) return std::nullopt;
  auto params = arguments.is_null() ? json::object() : std::move(arguments);
  if (other_kind == nullptr) params = {{"name", tool_or_method}, {"arguments", std::move(params)}};
  if (found->denial) deny(place, *found);
  if (kind.takes_prefix()) params["name"] = found->item->own_name;
  if (other_kind == nullptr) drop_added_argument(params["arguments"], *found->item);
  const auto& policy = *found->entry->record.policy;
  if (const auto bytes = to_line(kind.takes_prefix() ? member(params, "arguments") : params).size();
      bytes > policy.max_input_bytes) {
    const auto cause =
        fmt::format("The input has {} bytes, and the policy's max_input_bytes is {}.", bytes,
                    policy.max_input_bytes);
    audit.add(event_for(place, *found, "denied", cause));
    throw failure{error_class::invalid_argument, cause};
  }
  auto event = event_for(place, *found, "allowed", "its policy enables it");
  event.details["policy_hash"] = found->entry->record.policy_hash;
  event.details["input_hash"] = hash_of(params);
  audit.add(event);
  return relay_order{found->entry, found->item, std::move(params),
                     found->item->definition.contains("outputSchema")};
}

bool gateway::may_run(const workspace& place, const catalog_entry& entry) try {
  const auto running = catalog()->running_for(audience_of(place));
  return std::any_of(running.begin(), running.end(), [&](const auto& each) {
    return each.get() == &entry || each->key() == entry.key();
  });
} catch (const failure&) {
  return false;
}

void gateway::require_current(const workspace& place, const relay_order& order) {
  if (!may_run(place, *order.entry))
    deny(place, {order.entry, order.item, "its revision or its policy was withdrawn"});
}

void gateway::deny(const workspace& place, const catalog_view::match& found) {
  audit.add(event_for(place, found, "denied", *found.denial));
  throw failure{error_class::denied,
                fmt::format("The {} {} may not be used: {}. Only an operator can change that.",
                            found.item->kind->noun, in_quotes(found.item->name), *found.denial)};
}

os::subscription gateway::on_change(os::event_loop& loop, os::file_watcher& watcher,
                                    std::function<void()> callback) {
  const auto listen = [this, &loop, &watcher, callback] {
    return os::listen_to_doorbell(loop, watcher, store.doorbell(), callback);
  };
  if (store.exists()) return listen();
  // Most servers never see a registry made, and should not pay for one.
  auto held = std::make_shared<os::subscription>();
  const auto look = [this, listen, callback = std::move(callback), weak = std::weak_ptr{held}] {
    const auto watch = weak.lock();
    if (!watch || !store.exists()) return;
    *watch = listen();
    callback();
  };
  try {
    const std::string state{os::folder_of(os::folder_of(store.doorbell()))};
    *held = watcher.watch(state, IN_CREATE, [&loop, look] { loop.post(look); });
  } catch (const std::system_error&) {
    store.read();  // With no watch to be had, the doorbell is polled.
  }
  if (store.exists()) loop.post(look);
  return held;
}

}  // namespace bulkhead
