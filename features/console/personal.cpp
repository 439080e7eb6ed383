#include "features/console/personal.hpp"

#include <fmt/core.h>

#include "app/operator_context.hpp"
#include "app/terminal.hpp"
#include "base/digest.hpp"
#include "base/random_id.hpp"
#include "features/console/own_workspaces.hpp"
#include "features/console/site.hpp"
#include "sandbox/network/closed_port.hpp"
#include "transport/http/origin_policy.hpp"
#include "transport/http/server.hpp"

namespace bulkhead::console {
namespace {

struct console_options : cli::options {
  std::string listen = "127.0.0.1:0";
};

/// Lets in whoever has a key from the terminal. A key is good once, since browsers keep addresses,
/// and is traded for a token. That is no cookie, which a browser would also send to a job's port.
class personal_server {
 public:
  personal_server(cli::admin_view& view, const http::authority& address, std::string who,
                  bool prints_json)
      : site_(open_site(view)),
        who_(std::move(who)),
        prints_json_(prints_json),
        listener_(view.actors.loop, address, {.max_connections = 256},
                  [this](const exchange_ptr& exchange) { handle(exchange); }) {
    print_new_key();
  }

 private:
  void print_new_key() {
    const auto key = os::random_token(32);
    const bool is_first = std::exchange(key_hash_, sha256(key)).empty();
    const auto url = fmt::format("http://{}{}#key={}", listener_.address().text(), path, key);
    try {
      cli::print_answer(
          prints_json_, {{"url", url}},
          fmt::format(
              fmt::runtime(is_first ? "Open this in your browser. It works once, and Ctrl-C stops "
                                      "the console.\n{}\n"
                                    : "That link has been used. For another browser:\n{}\n"),
              url));
    } catch (const cli::output_closed&) {
      if (is_first) throw;
    }
  }

  void handle(const exchange_ptr& exchange) {
    if (!passes_origin_checks(*exchange, {})) return;
    const auto& request = exchange->request;
    const auto route = request.method + ' ' + std::string{request.path()};
    const auto presented = sha256(request.headers.bearer_token());
    if (route == "GET /") return exchange->respond({303, {{"Location", std::string{path}}}});
    if (route == "GET /console" || route == "GET /console/")
      return exchange->respond(site_->front());
    if (!request.path().starts_with("/console/"))
      return exchange->respond(http::refusal(404, "There is nothing here."));
    if (site_->answer_anyone(exchange)) return;
    if (route == "POST /console/session" && presented == key_hash_) return sign_in(*exchange);
    if (!token_hashes_.contains(presented))
      return exchange->respond(
          http::refusal(401, "Open the newest link that `bulkhead console` has printed.",
                        {{"WWW-Authenticate", R"(Bearer realm="bulkhead-own")"}}));
    if (route != "DELETE /console/session") return site_->answer(exchange, who_);
    token_hashes_.erase(presented);
    exchange->respond(http::json_response(200, "{}"));
  }

  void sign_in(http_exchange& exchange) {
    const auto token = os::random_token(32);
    token_hashes_.insert(sha256(token));
    exchange.respond(http::json_response(200, to_line({{"token", token}})));
    print_new_key();
  }

  const std::unique_ptr<cli::admin_site> site_;
  const std::string who_;
  const bool prints_json_;
  std::string key_hash_;
  std::set<std::string> token_hashes_;
  http_server listener_;
  const os::descriptor closure_ = os::close_port_to_sandboxes(listener_.address().port.value());
};

int run(const console_options& given) {
  const auto address = cli::listen_address(given.listen, "--listen");
  if (!address.is_loopback())
    throw cli::usage_error{
        "--listen takes an address of the loopback. From another machine, forward its port with "
        "ssh"};
  if (std::getenv(sandbox_variable) != nullptr)
    throw failure{error_class::denied,
                  "The console is the user's, to be started in a terminal of their own. This is "
                  "inside the sandbox."};
  const auto who = cli::operator_name();
  const auto chosen = cli::settings_for_state(given.settings);
  cli::require_own_state_folder(chosen);
  cli::opened_state state{chosen};
  auto stop_signals = hold_stop_signals();
  cli::server_base server{given.parts, chosen, state, {.has_standby = false}};
  server.actors.expect_calls(chosen.limits.max_concurrent);
  own_workspaces view{server, state, given.parts, given.settings};
  const personal_server console{view, address, who, given.json};
  const auto stopping =
      server.loop.when_readable(std::move(stop_signals), [&] { server.loop.stop(); });
  server.loop.run();
  return cli::exit_soon_with(server.actors.has_failed() ? cli::exit_failed : cli::exit_done);
}

}  // namespace

void add_command(const cli::command& top) {
  auto& given = top.new_options<console_options>();
  top.add("console", "See in a browser what agents have done in your workspaces", given, run)
      .with_json()
      .option("--listen", "ADDRESS", &given.listen, "127.0.0.1:PORT. Default: any free port");
}

}  // namespace bulkhead::console
