#include <fmt/format.h>

#include "app/operator_context.hpp"
#include "app/terminal.hpp"
#include "app/times.hpp"
#include "base/json_text.hpp"
#include "base/utf8.hpp"
#include "config/plain_names.hpp"
#include "features/host/commands/commands.hpp"
#include "features/host/settings/host_tables.hpp"
#include "governance/tokens.hpp"
#include "transport/http/client.hpp"

namespace bulkhead::cli {
namespace {

constexpr const char* token_variable = "BULKHEAD_ADMIN_TOKEN";
constexpr milliseconds patience{120'000};

struct tenant_options : options {
  std::string name;
  std::optional<std::string> url;
  std::optional<std::string> template_name;
  std::optional<std::string> ttl;
  std::vector<std::string> limits;
};

/// A host's `/v1`. Whoever can use its state folder needs no token: one is made for the while.
class admin_client {
 public:
  explicit admin_client(const tenant_options& given) {
    const char* token = std::getenv(token_variable);
    if (token != nullptr) token_ = token;
    if (token == nullptr || !given.url) local_.emplace(given);
    const auto url = given.url ? http::url::parse(*given.url) : listener();
    if (!url || url->target != "/")
      throw usage_error{
          "--url takes a scheme and a host with no path, such as https://mcp.example.com"};
    if (given.url && !url->is_private())
      throw usage_error{"--url must be https or on loopback, since a token is sent there"};
    if (given.url && token == nullptr && !url->authority.is_loopback())
      throw usage_error{fmt::format("put that host's admin token in {}", token_variable)};
    client_.emplace(*url);
    if (token != nullptr) return;
    token_record record{.name = "bulkhead tenant", .expires_at = wall_clock_now() + patience};
    token_ = create_token(local_->store, record);
    is_own_token_ = true;
  }
  admin_client(const admin_client&) = delete;
  admin_client& operator=(const admin_client&) = delete;

  ~admin_client() {
    try {
      if (is_own_token_) erase_token(local_->store, token_);
    } catch (const failure&) {
      // It expires soon.
    }
  }

  json ask(const char* method, const std::string& rest, const json& body = {}) {
    http::response response;
    try {
      response = client_->send(
          {method,
           "/v1/tenants" + rest,
           {{"Authorization", "Bearer " + token_}, {"Content-Type", "application/json"}},
           body.is_null() ? "" : to_line(body)},
          {patience, 16 * mib});
    } catch (const std::runtime_error& error) {
      throw std::runtime_error{
          fmt::format("no host answers at {}. Start `bulkhead host`, or give --url", error.what())};
    }
    auto fields =
        response.body.empty() ? json::object() : json::parse(response.body, nullptr, false);
    if (response.status == 200 && fields.contains("token"))
      print_error("That tenant was there already, and is unchanged. This token is one more.\n");
    if (response.status < 300 && fields.is_object()) return fields;
    const auto& message = member(member(fields, "error"), "message");
    throw std::runtime_error{message.is_string()
                                 ? message.get<std::string>()
                                 : fmt::format("the host answered {}", response.status)};
  }

 private:
  std::optional<http::url> listener() const {
    const auto& host = tables_of(local_->chosen).host;
    if (host && host->listen.port == 0)
      throw usage_error{"host.listen has no fixed port, so give --url"};
    return http::url{.authority = host.value_or(host_settings{}).listen};
  }

  std::optional<operator_context> local_;
  std::string token_;
  bool is_own_token_ = false;
  std::optional<os::http_client> client_;
};

std::string path_of(const tenant_options& given) {
  if (is_tenant_name(given.name)) return '/' + given.name;
  throw usage_error{
      fmt::format("{} cannot be a tenant: a name is {}", in_quotes(given.name), tenant_name_rule)};
}

json terms_of(const tenant_options& given) {
  auto body = json::object();
  if (given.ttl) {
    const auto now = wall_clock_now();
    const auto end = parse_ttl(*given.ttl, now);
    body["ttl_s"] =
        end ? json(std::chrono::ceil<std::chrono::seconds>(*end - now).count()) : json{};
  }
  for (const auto& each : given.limits) {
    const auto equals = each.find('=');
    auto digits = each.substr(equals + 1);
    std::erase(digits, '_');
    const auto value = digits == "default" ? json{} : json::parse(digits, nullptr, false);
    if (equals == std::string::npos || !(value.is_number_integer() || digits == "default"))
      throw usage_error{
          fmt::format("--limit takes KEY=NUMBER or KEY=default, not {}", in_quotes(each))};
    body["limits"][each.substr(0, equals)] = value;
  }
  return body;
}

std::string shown(const json& value) {
  return value.is_null() ? "-" : printable(as_text(value));
}

int print_tenant(const tenant_options& given, const json& fields) {
  std::vector<table_row> rows;
  for (const char* key : {"name", "url", "token", "template", "created_at", "expires_at"}) {
    if (fields.contains(key)) rows.push_back({key, shown(fields[key])});
  }
  if (member(fields, "suspended") == true)
    rows.push_back({"suspended", "the host's event log has the cause"});
  for (const char* table : {"usage", "limits"}) {
    for (const auto& each : member(fields, table).items())
      rows.push_back({fmt::format("{}.{}", table, printable(each.key())), shown(each.value())});
  }
  print_answer(given.json, fields, in_columns(rows));
  return exit_done;
}

int tenant_create(const tenant_options& given) {
  auto body = terms_of(given);
  if (!given.name.empty()) body["name"] = path_of(given).substr(1);
  set_if_present(body, "template", given.template_name);
  return print_tenant(given, admin_client{given}.ask("POST", "", body));
}

int tenant_list(const tenant_options& given) {
  admin_client host{given};
  auto all = json::array();
  std::vector<table_row> rows{{"NAME", "TEMPLATE", "CREATED", "EXPIRES", "STATE"}};
  for (json cursor = ""; cursor.is_string();) {
    const auto page = host.ask("GET", "?cursor=" + cursor.get<std::string>());
    for (const auto& each : member(page, "tenants")) {
      all.push_back(each);
      rows.push_back({shown(member(each, "name")), shown(member(each, "template")),
                      shown(member(each, "created_at")), shown(member(each, "expires_at")),
                      member(each, "suspended") == true ? "suspended" : "served"});
    }
    cursor = member(page, "next_cursor");
  }
  print_answer(given.json, {{"tenants", all}}, table_or(rows, "No tenants.\n"));
  return exit_done;
}

int tenant_show(const tenant_options& given) {
  const auto path = path_of(given);
  return print_tenant(given, admin_client{given}.ask("GET", path));
}

int tenant_set(const tenant_options& given) {
  const auto path = path_of(given);
  const auto body = terms_of(given);
  if (body.empty()) throw usage_error{"give --limit or --ttl"};
  return print_tenant(given, admin_client{given}.ask("PATCH", path, body));
}

int tenant_delete(const tenant_options& given) {
  const auto path = path_of(given);
  admin_client{given}.ask("DELETE", path);
  print_answer(given.json, {{"name", given.name}, {"deleted", true}},
               given.name + " is deleted, with its files.\n");
  return exit_done;
}

}  // namespace

void add_tenant(const command& top) {
  auto& given = top.new_options<tenant_options>();
  const auto group =
      top.group("tenant", "Make, see, change and delete the tenants of a running host");
  const auto add = [&](const char* name, const char* description, auto run) {
    return group.add(name, description, given, run)
        .with_json()
        .option("--url", "URL", &given.url,
                "The host, if not that of the settings. Its token is in BULKHEAD_ADMIN_TOKEN");
  };
  const auto named = [&](const command& added) {
    return added.argument("name", &given.name, "The tenant's name");
  };
  const auto with_terms = [&](const command& added) {
    return added
        .option("--ttl", "SPAN", &given.ttl, "Delete it after this long, such as 2h, or never")
        .option("--limit", "KEY=NUMBER", &given.limits,
                "A key of [limits]. KEY=default leaves it to the template");
  };
  with_terms(named(add("create", "Make a tenant, and print its URL and token", tenant_create)))
      .option("--template", "NAME", &given.template_name, "One of [templates]");
  add("list", "List the tenants", tenant_list);
  named(add("show", "Show a tenant's limits and use", tenant_show)).required();
  with_terms(named(add("set", "Change a tenant's limits or lifetime", tenant_set)).required());
  named(add("delete", "End a tenant's jobs, and delete its tokens and files", tenant_delete))
      .required();
}

}  // namespace bulkhead::cli
