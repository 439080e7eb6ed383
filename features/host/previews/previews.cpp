#include "features/host/previews/previews.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>

#include <boost/algorithm/string.hpp>
#include <charconv>

#include "base/digest.hpp"
#include "features/host/api/statuses.hpp"
#include "features/host/previews/relay.hpp"
#include "sandbox/namespaces.hpp"
#include "sandbox/network/address.hpp"

namespace bulkhead {
namespace {

constexpr std::string_view link_path = "/.bulkhead/open";
constexpr std::string_view cookie_start = "bulkhead_preview=";
constexpr std::chrono::seconds link_life = std::chrono::hours{8};

std::int64_t now_s() {
  return std::chrono::floor<std::chrono::seconds>(wall_clock_now().time_since_epoch()).count();
}

std::vector<std::string> cookies_of(const http::request& request) {
  std::vector<std::string> cookies;
  boost::split(cookies, request.headers.get("Cookie").value_or(""), boost::is_any_of(";"));
  for (auto& each : cookies) boost::trim(each);
  return cookies;
}

/// Another tenant's page is on the same site, so a browser would send our cookie for it too.
bool is_from_another_page(const http::request& request, const std::string& own_origin) {
  const auto& headers = request.headers;
  const auto site = headers.get("Sec-Fetch-Site").value_or("none");
  return headers.get("Origin").value_or(own_origin) != own_origin ||
         (site != "none" && site != "same-origin" && headers.get("Sec-Fetch-Mode") != "navigate");
}

/// Empty if nothing listens there.
os::descriptor connect_inside(const std::string& sandbox, std::uint16_t port) try {
  const auto spaces = os::shared_namespaces::if_standing(sandbox);
  for (const int family : {AF_INET, AF_INET6}) {
    if (!spaces) break;
    auto socket = spaces->open_inside(
        [&] { return ::socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0); });
    if (os::connect_to(socket.get(),
                       os::endpoint{os::loopback_of(family), port}.for_family(family)) != 0 &&
        errno != EINPROGRESS)
      continue;
    // On loopback a refusal comes at once. A server with a full backlog must not hold a thread that
    // all tenants share.
    pollfd outcome{socket.get(), POLLOUT, 0};
    ::poll(&outcome, 1, 2);
    if ((outcome.revents & POLLERR) == 0) return socket;
  }
  return {};
} catch (const std::runtime_error&) {
  return {};
}

}  // namespace

http::request without_credentials(http::request request, bool shows_token) {
  auto cookies = cookies_of(request);
  std::erase_if(cookies, [](const std::string& each) {
    return each.empty() || each.starts_with(cookie_start);
  });
  shows_token |= request.headers.bearer_token().starts_with(token_prefix);
  std::erase_if(request.headers, [&](const auto& each) {
    return boost::iequals(each.first, "Cookie") ||
           (shows_token && boost::iequals(each.first, "Authorization"));
  });
  if (!cookies.empty()) request.headers.emplace_back("Cookie", boost::join(cookies, "; "));
  return request;
}

bool previews::answer(const exchange_ptr& exchange, const std::function<void()>& again) {
  const auto& domain = home_.rules.preview_domain;
  const auto& request = exchange->request;
  const auto address = preview_address::of(request, domain);
  if (!address) return false;
  auto* served = tenant_behind(address->label);
  const auto* tenant = served != nullptr ? &served->identity() : nullptr;
  const auto name = tenant != nullptr ? tenant->name : "-";
  const bool has_key =
      tenant != nullptr && std::ranges::any_of(cookies_of(request), [&](const std::string& each) {
        return each.starts_with(cookie_start) && opens(each.substr(cookie_start.size()), *address);
      });
  const bool is_anonymous = tenant != nullptr && tenant->is_anonymous;
  if (request.path() == link_path) {
    exchange->respond(follow_link(request, *address));
  } else if (is_from_another_page(request, address->origin(*domain))) {
    exchange->respond(http::refusal(403, "A preview takes no requests from other pages."));
  } else if (!has_key && !is_anonymous && request.headers.bearer_token().empty()) {
    exchange->respond(http::refusal(401,
                                    "Send the tenant's token, as Authorization: Bearer TOKEN. For "
                                    "a browser, POST /t/TENANT/previews/PORT gives a link.",
                                    {{"WWW-Authenticate", R"(Bearer realm="bulkhead")"}}));
  } else if ((has_key || guard_.admits(*exchange, name, tenant, again)) && served != nullptr) {
    lead_in(exchange, *served, address->port, !has_key && !is_anonymous);
  }
  return true;
}

hosted_tenant* previews::tenant_behind(const std::string& label) const {
  const auto found = home_.tenants.find(host_.directory.name_behind(label));
  // A name may be passing to a new tenant.
  return found != home_.tenants.end() && preview_label(found->second->identity().id) == label
             ? found->second.get()
             : nullptr;
}

void previews::lead_in(const exchange_ptr& exchange, hosted_tenant& tenant, std::uint16_t port,
                       bool shows_token) {
  tenant.take_over(
      exchange, hosted_tenant::stream_kind::preview,
      [=, this,
       folder = host_.state.sandbox(tenant.identity().id)](hosted_tenant::taken_request taken) {
        connector_.run(
            [folder, port] { return connect_inside(folder, port); },
            [this, taken = std::move(taken), shows_token](std::future<os::descriptor> server) {
              const auto visit = visits_.insert(visits_.end(), {taken.place, {}});
              try {
                visit->second =
                    relay(home_.loop.events, os::duplicate(taken.socket->get()), server.get(),
                          without_credentials(taken.place->request, shows_token), taken.received,
                          [this, visit] { visits_.erase(visit); });
              } catch (const std::runtime_error&) {
                visits_.erase(visit);  // We are out of descriptors or threads.
              }
            });
      });
}

http::response previews::make_link(const http::request& request, const tenant_identity& tenant,
                                   std::string_view port) const {
  if (request.method != "POST") return wrong_method("POST");
  const auto& domain = home_.rules.preview_domain;
  if (!domain)
    return http::refusal(409, "This host has no previews. Its operator can set host.preview_url.");
  preview_address address{.label = preview_label(tenant.id)};
  std::from_chars(port.begin(), port.end(), address.port);
  if (address.port == 0 || std::to_string(address.port) != port)
    return http::refusal(400, "A port is a number from 1 to 65535.");
  const auto expiry_s = now_s() + link_life.count();
  const auto url = address.origin(*domain);
  return http::json_response(
      200,
      to_line({{"url", url},
               {"link", fmt::format("{}{}?key={}", url, link_path, key_for(address, expiry_s))},
               {"expires_at", iso8601(timestamp{std::chrono::seconds{expiry_s}})}}));
}

http::response previews::follow_link(const http::request& request,
                                     const preview_address& address) const {
  const auto key = request.query("key").value_or("");
  if (!opens(key, address))
    return http::refusal(401,
                         "This link has expired. POST /t/TENANT/previews/PORT gives a new one.");
  // With TLS it also works in a frame of the operator's own page.
  const char* reach =
      home_.rules.preview_domain->is_secure ? "Secure; SameSite=None; Partitioned" : "SameSite=Lax";
  return {303,
          {{"Location", "/"},
           {"Set-Cookie", fmt::format("{}{}; Path=/; HttpOnly; {}", cookie_start, key, reach)}}};
}

std::string previews::key_for(const preview_address& address, std::int64_t expiry_s) const {
  return fmt::format("{}.{}", expiry_s,
                     sha256(fmt::format("{} {} {} {}", host_.preview_secret, address.label,
                                        address.port, expiry_s)));
}

/// By hashes, so that the time which it takes tells nothing.
bool previews::opens(std::string_view key, const preview_address& address) const {
  std::int64_t expiry_s = 0;
  std::from_chars(key.begin(), key.end(), expiry_s);
  return expiry_s > now_s() && sha256(key) == sha256(key_for(address, expiry_s));
}

}  // namespace bulkhead
