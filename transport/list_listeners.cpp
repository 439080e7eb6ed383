#include "transport/list_listeners.hpp"

#include <fmt/core.h>

#include "messages/mcp_envelope.hpp"

namespace bulkhead {
namespace {

std::set<std::string> every_list() {
  return {"tools", "prompts", "resources"};
}

json tagged(const json& id) {
  return id.is_null() ? json::object()
                      : json{{"_meta", {{"io.modelcontextprotocol/subscriptionId", id}}}};
}

}  // namespace

void list_listeners::add(std::uint64_t number, const mcp::request* asked,
                         const reply_route& route) {
  if (listeners_.empty()) {
    watch_ = tenant_.tools.watch(tenant_.loop.events, tenant_.loop.watcher,
                                 [this](const auto& changed) { tell(changed); });
  }
  auto& added = listeners_[number] = {asked != nullptr ? asked->id : json{}, every_list(), route};
  if (asked == nullptr) return;
  auto acknowledged = tagged(asked->id);
  auto& honoured = acknowledged["notifications"] = json::object();
  std::erase_if(added.lists, [&](const std::string& list) {
    const auto key = list + "ListChanged";
    const bool is_wanted = member(member(asked->params, "notifications"), key.c_str()) == true;
    if (is_wanted) honoured[key] = true;
    return !is_wanted;
  });
  route.notify(
      to_line(mcp::notification("notifications/subscriptions/acknowledged", acknowledged)));
}

bool list_listeners::cancel(const json& request_id) {
  const auto found = std::find_if(listeners_.begin(), listeners_.end(), [&](const auto& each) {
    return !request_id.is_null() && each.second.id == request_id;
  });
  if (found == listeners_.end()) return false;
  remove(found->first);
  return true;
}

void list_listeners::remove(std::uint64_t number) {
  const auto ended = listeners_.extract(number);
  if (listeners_.empty()) watch_.reset();
  if (!ended.empty()) ended.mapped().route.finish(std::nullopt);
}

void list_listeners::end_all() {
  watch_.reset();
  for (const auto& [number, each] : std::exchange(listeners_, {})) {
    each.route.finish(each.id.is_null() ? std::nullopt
                                        : std::optional{mcp::encode_result(
                                              each.id, mcp::era::stateless, tagged(each.id))});
  }
}

void list_listeners::tell_of_all() {
  tell(every_list());
}

void list_listeners::tell(const std::set<std::string>& changed) const {
  // A copy, since sending lets a transport go on with its input.
  for (const auto& [number, each] : std::map{listeners_}) {
    for (const auto& list : changed) {
      if (each.lists.contains(list))
        each.route.notify(to_line(mcp::notification(
            fmt::format("notifications/{}/list_changed", list), tagged(each.id))));
    }
  }
}

}  // namespace bulkhead
