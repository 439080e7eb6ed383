#include "governance/grants.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/digest.hpp"
#include "base/names.hpp"
#include "base/random_id.hpp"
#include "base/user.hpp"
#include "base/utf8.hpp"

namespace bulkhead {
namespace {

constexpr record_kind grant_records{"grant"};
constexpr record_kind request_records{"request"};

constexpr std::chrono::hours request_life{1};
constexpr std::size_t max_requests = 64;

std::string prefix_for(const std::string& root) {
  return (root.empty() ? "everywhere" : workspace_tenant(root)) + '/';
}

std::string key_of(const grant& given) {
  return prefix_for(given.root) + sha256(given.path);
}

bool has_expired(const json& request) {
  return get_time<timestamp>(request, "expires_at_ms") <= wall_clock_now();
}

audit_event event_about(const json& request, const char* what, const std::string& who) {
  return {who,
          what,
          request.at("id"),
          "",
          {{"root", request.at("root")}, {"hash", request.at("hash")}}};
}

/// Makes room first. An agent that asks without end pushes out only what has no answer.
json add_request(registry::transaction& change, const outside_request& wanted) {
  const auto open = open_requests(change);
  for (const auto& each : change.all(request_records)) {
    if (has_expired(each)) change.erase(request_records, each.at("id").get<std::string>());
  }
  const auto oldest =
      std::ranges::find_if(open, [](const json& each) { return each["allowed"] == false; });
  if (open.size() >= max_requests && oldest != open.end())
    change.erase(request_records, oldest->at("id").get<std::string>());
  json request{{"id", "req_" + os::random_token(8)},
               {"root", os::shown_name(wanted.root)},
               {"text", wanted.text},
               {"hash", wanted.hash},
               {"allowed", false}};
  set_time(request, "expires_at_ms", timestamp{wall_clock_now() + request_life});
  change.put(request_records, request["id"].get<std::string>(), request);
  return request;
}

}  // namespace

json grant::fields() const {
  json record{{"path", os::shown_name(path)}, {"access", writes ? "write" : "read"}};
  if (!root.empty()) record["root"] = os::shown_name(root);
  return record;
}

void add_grant(const registry& store, const grant& given, const std::string& who) {
  audited(store, {who, "grant", os::shown_name(given.path), "", given.fields()},
          [&](registry::transaction& change, audit_event&) {
            change.put(grant_records, key_of(given), given.fields());
          });
}

void revoke_grant(const registry& store, const grant& given, const std::string& who) {
  audited(store, {who, "grant_revoke", os::shown_name(given.path)},
          [&](registry::transaction& change, audit_event& event) {
            const auto record = change.get(grant_records, key_of(given));
            if (!record) {
              throw failure{
                  error_class::not_found,
                  fmt::format(
                      "{} has no grant for {}. `bulkhead allow --list` shows those there are.",
                      in_quotes(given.path),
                      given.root.empty() ? "every workspace"
                                         : "this workspace alone; one for all needs --everywhere")};
            }
            event.details = *record;
            change.erase(grant_records, key_of(given));
          });
}

std::vector<grant> grants_for(const registry& store, const std::string& root) {
  std::vector<grant> found;
  if (!store.exists()) return found;
  const auto view = store.read();
  for (const auto& owner : {root, std::string{}}) {
    for (const auto& each : view.all(grant_records, prefix_for(owner)))
      found.push_back({owner, os::path_meant(each.at("path").get<std::string>()),
                       each.at("access") == "write"});
  }
  return found;
}

granted_paths paths_of(const std::vector<grant>& grants) {
  granted_paths paths;
  for (const auto& each : grants)
    (each.writes ? paths.to_write : paths.to_read).push_back(each.path);
  return paths;
}

void use_leave(const registry& store, const outside_request& wanted, bool has_said_yes,
               const std::string& allow_flags) {
  auto change = store.write();
  const auto open = open_requests(change);
  const auto found =
      std::ranges::find_if(open, [&](const json& each) { return each["hash"] == wanted.hash; });
  const auto request = found != open.end() ? *found : add_request(change, wanted);
  const std::string id = request["id"];
  if (!has_said_yes && request["allowed"] == false) {
    change.commit();
    failure refused{
        error_class::denied,
        fmt::format(
            "Nothing was run: the user must allow a command to run outside the sandbox. Ask them "
            "to run "
            "`bulkhead allow --once {}{}` in their own terminal, then repeat this call unchanged.",
            id, allow_flags)};
    refused.asks = {id, wanted.text};
    throw failure{refused};
  }
  if (request["allowed"] == false) {
    auto event = event_about(request, "unsandboxed_allow", os::user_name());
    event.why = "through the client";
    append_audit(change, event);
  }
  append_audit(change, event_about(request, "unsandboxed_run", workspace_tenant(wanted.root)));
  change.erase(request_records, id);
  change.commit();
}

std::vector<json> open_requests(const registry::transaction& view) {
  auto requests = view.all(request_records);
  std::erase_if(requests, has_expired);
  std::ranges::sort(requests, {},
                    [](const json& each) { return each.at("expires_at_ms").get<std::int64_t>(); });
  return requests;
}

json open_request(const registry::transaction& view, const std::string& id) {
  const auto request = view.get(request_records, id.substr(0, 64));
  if (request && !has_expired(*request)) return *request;
  throw failure{error_class::not_found,
                fmt::format("There is no request {}. One lasts for an hour, and is used once. "
                            "`bulkhead allow --list` shows those there are.",
                            in_quotes(id))};
}

void answer_request(const registry& store, const std::string& id, bool is_allowed,
                    const std::string& who) {
  const char* what = is_allowed ? "unsandboxed_allow" : "unsandboxed_refuse";
  audited(store, {who, what, id}, [&](registry::transaction& change, audit_event& event) {
    auto request = open_request(change, id);
    event = event_about(request, what, who);
    request["allowed"] = true;
    is_allowed ? change.put(request_records, id, request) : change.erase(request_records, id);
  });
}

}  // namespace bulkhead
