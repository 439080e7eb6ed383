#include "governance/host_grants.hpp"

#include <fmt/core.h>

#include <system_error>

#include "base/names.hpp"
#include "base/random_id.hpp"
#include "base/utf8.hpp"
#include "sandbox/network/host_pattern.hpp"

namespace bulkhead {
namespace {

using list_change = std::function<void(os::host_list&)>;

void change_list(const std::string& path, const list_change& change) try {
  auto list = os::host_list::in_file(path);
  change(list);
  list.save(path);
} catch (const std::system_error& error) {
  throw failure{error_class::storage_failed, error.what()};
}

void change_audited(const state_folder& state, const registry& store,
                    const host_answer_given& given, const char* what, const list_change& change) {
  audit_event event{given.who, what, given.pattern, given.why, {{"access", "host"}}};
  if (!given.root.empty()) event.details["root"] = os::shown_name(given.root);
  audited(store, event, [&](registry::transaction&, audit_event&) {
    change_list(host_list_path(state, given.root), change);
  });
}

bool take_out(os::host_list& list, const std::string& pattern) {
  return std::erase(list.allowed, pattern) + std::erase(list.refused, pattern) > 0;
}

}  // namespace

std::string host_list_path(const state_folder& state, const std::string& root) {
  return state.host_list(root.empty() ? "every workspace" : sandbox_id(root));
}

std::string deed_of_host(const std::string& pattern) {
  return pattern == os::ssh_agent_host ? "log in to allowed hosts with the keys of your ssh agent"
                                       : "connect to " + printable(pattern);
}

void allow_host(const state_folder& state, const registry& store, const host_answer_given& given) {
  change_audited(state, store, given, "grant", [&](os::host_list& list) {
    take_out(list, given.pattern);
    list.allowed.push_back(given.pattern);
  });
}

void refuse_host(const state_folder& state, const registry& store, const host_answer_given& given) {
  change_audited(state, store, given, "grant_refuse", [&](os::host_list& list) {
    take_out(list, given.pattern);
    list.refused.push_back(given.pattern);
  });
}

void forget_host(const state_folder& state, const registry& store, const host_answer_given& given) {
  change_audited(state, store, given, "grant_revoke", [&](os::host_list& list) {
    if (take_out(list, given.pattern)) return;
    throw failure{
        error_class::not_found,
        fmt::format("{} has no grant for {}. `bulkhead allow --list` shows those there are.",
                    in_quotes(given.pattern),
                    given.root.empty() ? "every workspace" : "this workspace alone")};
  });
}

void leave_unanswered(const state_folder& state, const registry& store,
                      const host_answer_given& given) {
  const auto turn = store.write();
  change_list(host_list_path(state, given.root), [&](os::host_list& list) {
    list.unanswered = given.pattern + ' ' + os::random_token(8);
  });
}

}  // namespace bulkhead
