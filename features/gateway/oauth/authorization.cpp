#include "features/gateway/oauth/authorization.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <boost/algorithm/hex.hpp>
#include <boost/algorithm/string.hpp>

#include "app/terminal.hpp"
#include "base/base64.hpp"
#include "base/child.hpp"
#include "base/digest.hpp"
#include "base/failure.hpp"
#include "base/json_text.hpp"
#include "base/random_id.hpp"
#include "base/utf8.hpp"
#include "features/gateway/oauth/discovery.hpp"
#include "transport/http/server.hpp"

namespace bulkhead::oauth {
namespace {

constexpr milliseconds user_patience = std::chrono::minutes{10};

std::string challenge_for(const std::string& verifier) {
  auto text = to_base64(boost::algorithm::unhex(sha256(verifier)));
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  return text.substr(0, text.find('='));
}

std::string parameter_of(const http::request& redirect, const char* name) {
  return http::percent_decoded(
             boost::replace_all_copy(std::string{redirect.query(name).value_or("")}, "+", " "))
      .value_or("");
}

client_identity register_client(const provider& at, const std::string& redirect_uri) {
  if (!at.registration_endpoint) {
    throw std::runtime_error{
        "its provider does not register clients by itself. Register one there with the redirect "
        "URI "
        "http://127.0.0.1:PORT/callback, and give `mcp login` its --client-id and that --port"};
  }
  const json wanted{
      {"client_name", "Bulkhead"},       {"application_type", "native"},
      {"redirect_uris", {redirect_uri}}, {"grant_types", {"authorization_code", "refresh_token"}},
      {"response_types", {"code"}},      {"token_endpoint_auth_method", "none"}};
  const auto made = send(*at.registration_endpoint,
                         {"POST", {}, {{"Content-Type", "application/json"}}, to_line(wanted)});
  if (text_at(made.fields, "client_id").empty())
    throw std::runtime_error{"its provider would not register Bulkhead: " + made.cause()};
  return {made.fields["client_id"], text_at(made.fields, "client_secret"),
          text_at(made.fields, "token_endpoint_auth_method") != "client_secret_basic"};
}

/// The end of the flow, where the browser comes back.
class landing {
 public:
  explicit landing(std::uint16_t port)
      : server_(loop_, {"127.0.0.1", port}, {.max_connections = 16},
                [this](const exchange_ptr& exchange) { answer(*exchange); }) {}

  std::string uri() const { return "http://" + server_.address().text() + "/callback"; }

  http::request await(const std::string& url, const std::stop_token& stop) {
    const bool has_terminal = ::isatty(STDIN_FILENO) != 0;
    cli::print_error(fmt::format(
        "To log in, open this in a browser:\n\n  {}\n\n{}", url,
        has_terminal ? "If that is on another machine, paste here the address at which it ends.\n"
                     : ""));
    if (has_terminal) {
      open_browser(url);
      await_paste();
    }
    const auto timer = loop_.after(user_patience, [this] { loop_.stop(); });
    const std::stop_callback on_stop{stop, [this] { loop_.post([this] { loop_.stop(); }); }};
    loop_.run();
    loop_.run_ready();  // The browser's page is on its way.
    if (!redirect_) throw std::runtime_error{"the browser has not come back"};
    return *redirect_;
  }

  const std::string state = os::random_token(32);

 private:
  bool take(const http::request& request) {
    if (redirect_ || parameter_of(request, "state") != state) return false;
    redirect_ = request;
    loop_.stop();
    return true;
  }

  void answer(http_exchange& exchange) {
    const bool is_ours = exchange.request.path() == "/callback" && take(exchange.request);
    exchange.respond(
        {is_ours ? 200U : 404U,
         {{"Content-Type", "text/plain"}},
         is_ours
             ? "Bulkhead has the answer. You can close this page, and go back to the terminal.\n"
             : "This is not the login that Bulkhead waits for.\n"});
  }

  void await_paste() {
    paste_ = loop_.when_readable(os::duplicate(STDIN_FILENO), [this] {
      std::string line(8192, '\0');
      line.resize(static_cast<std::size_t>(
          std::max<ssize_t>(::read(STDIN_FILENO, line.data(), line.size()), 0)));
      if (!line.empty() && !take({"GET", boost::trim_copy(line)})) await_paste();
    });
  }

  static void open_browser(const std::string& url) {
    if (std::getenv("DISPLAY") == nullptr && std::getenv("WAYLAND_DISPLAY") == nullptr) return;
    const auto nothing = os::open_file("/dev/null", O_RDWR);
    try {
      os::spawn({"xdg-open",
                 {"xdg-open", url},
                 os::current_environment(),
                 std::vector(3, nothing.get()),
                 os::spawn_request::new_session});
    } catch (const std::runtime_error&) {
      // The URL has been printed.
    }
  }

  os::event_loop loop_;
  http_server server_;
  os::subscription paste_;
  std::optional<http::request> redirect_;
};

std::string code_from(const http::request& redirect, const provider& from) {
  if (const auto issuer = parameter_of(redirect, "iss");
      issuer != from.issuer && (from.names_itself || !issuer.empty()))
    throw std::runtime_error{fmt::format("the answer is not from {}", in_quotes(from.issuer))};
  if (auto code = parameter_of(redirect, "code"); !code.empty()) return code;
  throw std::runtime_error{fmt::format("its provider says {}, {}",
                                       in_quotes(parameter_of(redirect, "error")),
                                       in_quotes(parameter_of(redirect, "error_description")))};
}

}  // namespace

std::string log_in(const http::url& server, const std::filesystem::path& file,
                   login_choices choices, const std::stop_token& stop) try {
  const auto found = discover_provider(server);
  landing back{choices.port};
  choices.client.posts_secret = found.wants_secret_posted;
  const auto client =
      choices.client.id.empty() ? register_client(found, back.uri()) : choices.client;
  const auto verifier = os::random_token(64);
  const auto scope = choices.scope.value_or(found.scope);
  const auto page = found.authorization_endpoint.text();
  const auto query = encode({{"response_type", "code"},
                             {"client_id", client.id},
                             {"redirect_uri", back.uri()},
                             {"state", back.state},
                             {"scope", scope},
                             {"prompt", boost::contains(scope, "offline_access") ? "consent" : ""},
                             {"resource", found.resource},
                             {"code_challenge", challenge_for(verifier)},
                             {"code_challenge_method", "S256"}});
  const auto code =
      code_from(back.await(page + (boost::contains(page, "?") ? '&' : '?') + query, stop), found);
  const auto granted = ask_for_tokens(found.token_endpoint, client,
                                      {{"grant_type", "authorization_code"},
                                       {"code", code},
                                       {"code_verifier", verifier},
                                       {"redirect_uri", back.uri()},
                                       {"resource", found.resource}});
  if (granted.status != 200)
    throw std::runtime_error{"its provider gave no token: " + granted.cause()};
  login{file, server}.keep({found.token_endpoint, client, found.resource}, granted.fields);
  return found.issuer;
} catch (const std::runtime_error& error) {
  throw failure{error_class::upstream_failed,
                fmt::format("Cannot log in to {}: {}.", server.origin(), error.what())};
}

}  // namespace bulkhead::oauth
