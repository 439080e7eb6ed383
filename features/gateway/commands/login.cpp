#include <fmt/core.h>

#include "app/terminal.hpp"
#include "features/gateway/adding/flags.hpp"
#include "features/gateway/adding/proposal.hpp"
#include "features/gateway/catalog/folders.hpp"
#include "features/gateway/commands/revision_text.hpp"
#include "features/gateway/oauth/authorization.hpp"

namespace bulkhead::cli {
namespace {

struct login_options : options {
  std::string name;
  std::optional<std::string> url;
  std::string client_id;
  std::optional<std::string> client_secret;
  std::size_t port = 0;
  std::optional<std::string> scope;
};

/// Its name and its URL.
server_wish server_meant(const login_options& given, const catalog_context& context) {
  if (given.url) return new_wish(given.name, server_source::parse(*given.url));
  const auto view = context.store.read();
  return wish_behind(view, load_revision(view, serving_revision_named(view, given.name)));
}

oauth::login_choices choices_from(const login_options& given) {
  if (given.port > UINT16_MAX) throw usage_error{"--port is at most 65535"};
  oauth::login_choices choices{
      {given.client_id}, static_cast<std::uint16_t>(given.port), given.scope};
  if (!given.client_secret) return choices;
  const auto reference = secret_from("secret=" + *given.client_secret, "--client-secret").second;
  try {
    choices.client.secret = read_secret(reference, own_variables());
  } catch (const std::runtime_error& error) {
    throw usage_error{fmt::format("--client-secret {}", error.what())};
  }
  return choices;
}

int mcp_login(const login_options& given) {
  const catalog_context context{given};
  context.catalog.require_enabled();
  const auto server = server_meant(given, context);
  if (server.source.from != server_source::origin::url)
    throw failure{error_class::invalid_argument,
                  fmt::format("{0} is not at a URL, so it has no login. `bulkhead mcp update {0} "
                              "--secret` gives it a token.",
                              server.name)};
  const auto url = http::url::parse(server.source.name).value();
  const auto issuer = oauth::log_in(url, server_folder{context.state, server.name}.login(),
                                    choices_from(given), {});
  audit_login(context, server.name, url, issuer);
  print_answer(given.json, {{"name", server.name}, {"issuer", issuer}},
               fmt::format("You are logged in to {}, through {}.\n", server.name, shown(issuer)));
  return exit_done;
}

}  // namespace

void add_login_command(const command& mcp) {
  auto& given = mcp.new_options<login_options>();
  mcp.add("login", "Log in to a remote server, by OAuth", given, mcp_login)
      .with_json()
      .argument("name", &given.name, "The server")
      .required()
      .argument("url", &given.url, "For one that has not been added yet")
      .option("--client-id", "ID", &given.client_id,
              "Where the provider does not register clients by itself")
      .option("--client-secret", "REF", &given.client_secret, "file:PATH or env:VARIABLE")
      .needs("--client-id")
      .option("--port", "PORT", &given.port,
              "The browser comes back to http://127.0.0.1:PORT/callback")
      .option("--scope", "SCOPES", &given.scope, "In place of those that the server asks for");
}

}  // namespace bulkhead::cli
