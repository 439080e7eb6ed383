#include <fmt/core.h>

#include "app/operator_context.hpp"
#include "app/terminal.hpp"
#include "app/times.hpp"
#include "base/utf8.hpp"
#include "cli/commands.hpp"
#include "governance/tokens.hpp"

namespace bulkhead::cli {
namespace {

json fields_of(const token_record& token) {
  json fields{{"id", token.id},
              {"admin", !token.tenant},
              {"state", token.state()},
              {"created_at", iso8601(token.created_at)}};
  set_if_present(fields, "tenant", token.tenant);
  set_if_present(fields, "name", token.name);
  if (token.expires_at) fields["expires_at"] = iso8601(*token.expires_at);
  if (token.revoked_at) fields["revoked_at"] = iso8601(*token.revoked_at);
  return fields;
}

std::string to_the_minute(timestamp time) {
  return iso8601(time).substr(0, 16) + 'Z';
}

}  // namespace

int token_create(const options& given) {
  if (given.admin != given.token.empty())
    throw usage_error{given.admin ? "give a tenant's name or --admin, not both"
                                  : "give a tenant's name, or --admin"};
  if (!given.admin && !is_tenant_name(given.token)) {
    throw usage_error{fmt::format("{} cannot be a tenant: a name is {}", in_quotes(given.token),
                                  tenant_name_rule)};
  }
  token_record record{.name = given.name,
                      .expires_at = parse_ttl(given.ttl.value_or("90d"), wall_clock_now())};
  if (!given.admin) record.tenant = given.token;
  const operator_context desk{given};
  const auto& chosen = desk.chosen;
  const auto token = create_token(desk.store, record);

  const auto is_theirs = [&](const auto& each) {
    return given.admin || each.tenant.name == given.token;
  };
  const bool may_be_caller = chosen.governance.a2a_gateway_enabled && !given.admin;
  if (!may_be_caller && std::none_of(chosen.tenants.begin(), chosen.tenants.end(), is_theirs)) {
    print_error(fmt::format("Note: {} has no [tenants.{}] yet. The token is for a host on {}.\n",
                            chosen.file.string(), given.admin ? "NAME" : given.token,
                            chosen.state_dir.string()));
  }
  if (!given.json) print_error(fmt::format("Its id is {}.\n", record.id));
  auto fields = fields_of(record);
  fields["token"] = token;
  print_answer(given.json, fields, token + '\n');
  return exit_done;
}

int token_list(const options& given) {
  const operator_context desk{given};
  auto listed = json::array();
  std::vector<table_row> rows{{"ID", "TENANT", "STATE", "CREATED", "EXPIRES", "NAME"}};
  for (const auto& each : list_tokens(desk.store)) {
    listed.push_back(fields_of(each));
    rows.push_back({each.id, each.tenant.value_or("(admin)"), std::string{each.state()},
                    to_the_minute(each.created_at),
                    each.expires_at ? to_the_minute(*each.expires_at) : "never",
                    printable(each.name.value_or("-"))});
  }
  print_answer(given.json, {{"tokens", listed}},
               table_or(rows, fmt::format("No tokens in {}.\n", desk.chosen.state_dir.string())));
  return exit_done;
}

int token_revoke(const options& given) {
  const auto revoked = revoke_token(operator_context{given}.store, given.token);
  // What was given may be a token, so it is not repeated.
  if (!revoked)
    throw failure{error_class::not_found,
                  "There is no token with that id. See `bulkhead token list`."};
  print_answer(given.json, fields_of(*revoked), revoked->id + " is revoked.\n");
  return exit_done;
}

}  // namespace bulkhead::cli
