#include <fmt/core.h>

#include "app/operator_context.hpp"
#include "app/terminal.hpp"
#include "app/times.hpp"
#include "base/utf8.hpp"
#include "cli/commands.hpp"
#include "config/plain_names.hpp"
#include "governance/tokens.hpp"

namespace bulkhead::cli {
namespace {

struct token_options : options {
  std::string tenant;
  bool admin = false;
  std::optional<std::string> ttl;
  std::optional<std::string> name;
  std::string id;
};

std::string to_the_minute(timestamp time) {
  return iso8601(time).substr(0, 16) + 'Z';
}

int token_create(const token_options& given) {
  if (given.admin != given.tenant.empty())
    throw usage_error{given.admin ? "give a tenant's name or --admin, not both"
                                  : "give a tenant's name, or --admin"};
  if (!given.admin && !is_tenant_name(given.tenant)) {
    throw usage_error{fmt::format("{} cannot be a tenant: a name is {}", in_quotes(given.tenant),
                                  tenant_name_rule)};
  }
  token_record record{.name = given.name,
                      .expires_at = parse_ttl(given.ttl.value_or("90d"), wall_clock_now())};
  if (!given.admin) record.tenant = given.tenant;
  const operator_context context{given};
  const auto& chosen = context.chosen;
  const auto takes_it = [&](auto takes_token) {
    return takes_token(chosen, context.store, record);
  };
  const bool is_taken = std::ranges::any_of(hooks_of(given.parts, &part::takes_token), takes_it);
  const auto token = issue_token(context.store, operator_name(), record);
  if (!is_taken) {
    print_error(fmt::format("Note: {} has no [tenants.{}] yet. The token is for a host on {}.\n",
                            chosen.file.string(), given.admin ? "NAME" : given.tenant,
                            chosen.state_dir.string()));
  }
  if (!given.json) print_error(fmt::format("Its id is {}.\n", record.id));
  auto fields = record.fields();
  fields["token"] = token;
  print_answer(given.json, fields, token + '\n');
  return exit_done;
}

int token_list(const token_options& given) {
  const operator_context context{given};
  auto listed = json::array();
  std::vector<table_row> rows{{"ID", "TENANT", "STATE", "CREATED", "EXPIRES", "NAME"}};
  for (const auto& each : list_tokens(context.store)) {
    listed.push_back(each.fields());
    rows.push_back({each.id, each.tenant.value_or("(admin)"), std::string{each.state()},
                    to_the_minute(each.created_at),
                    each.expires_at ? to_the_minute(*each.expires_at) : "never",
                    printable(each.name.value_or("-"))});
  }
  print_answer(
      given.json, {{"tokens", listed}},
      table_or(rows, fmt::format("No tokens in {}.\n", context.chosen.state_dir.string())));
  return exit_done;
}

int token_revoke(const token_options& given) {
  const auto revoked = revoke_token(operator_context{given}.store, operator_name(), given.id);
  print_answer(given.json, revoked.fields(), revoked.id + " is revoked.\n");
  return exit_done;
}

}  // namespace

void add_token(const command& top) {
  auto& given = top.new_options<token_options>();
  const auto token = top.group("token", "Make, list and revoke the host's tokens");
  token.add("create", "Print a new token, once", given, token_create)
      .with_json()
      .argument("tenant", &given.tenant, "Whose it is")
      .flag("--admin", &given.admin, "For a host's metrics and admin pages, in place of a tenant")
      .option("--ttl", "SPAN", &given.ttl, "Such as 12h, 90d (default) or never")
      .option("--name", "TEXT", &given.name, "A label for the list");
  token.add("list", "List the tokens", given, token_list).with_json();
  token.add("revoke", "End a token from the next request on", given, token_revoke)
      .with_json()
      .argument("id", &given.id, "Its id, from the list, or the token itself")
      .required();
}

}  // namespace bulkhead::cli
