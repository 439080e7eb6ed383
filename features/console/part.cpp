#include "features/console/part.hpp"

#include <fmt/core.h>

#include <boost/algorithm/string/replace.hpp>

#include "app/admin_page.hpp"
#include "base/random_id.hpp"
#include "governance/audit.hpp"

namespace bulkhead::cli {
namespace {

constexpr std::string_view html =
#include "console.html.inc"
    ;
constexpr std::string_view style =
#include "console.css.inc"
    ;
constexpr std::string_view script =
#include "console.js.inc"
    ;

constexpr std::size_t listed_audit_events = 50;
constexpr std::uint64_t max_body_bytes = 4096;

http::response front() {
  const auto nonce = os::random_token(24);
  auto page = boost::replace_all_copy(std::string{html}, "{nonce}", nonce);
  boost::replace_first(page, "{css}", style);
  boost::replace_first(page, "{js}", script);
  return {200,
          {{"Content-Type", "text/html; charset=utf-8"},
           {"Content-Security-Policy",
            fmt::format("default-src 'none'; script-src 'nonce-{0}'; style-src 'nonce-{0}'; "
                        "connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; "
                        "frame-ancestors 'none'",
                        nonce)}},
          std::move(page)};
}

json catalog_of(const admin_view& server) {
  json seen{{"mode", ""},
            {"revisions", json::array()},
            {"audit", list_committed_audit(server.grants(), listed_audit_events)}};
  seen.update(server.summary());
  return seen;
}

void act_on_job(const exchange_ptr& exchange, admin_view& server) {
  const auto asked = json::parse(exchange->request.body, nullptr, false);
  const auto& tenant = member(asked, "tenant");
  const auto& tool = member(asked, "tool");
  if (tenant.is_string() && (tool == "job_output" || tool == "job_cancel") &&
      server.call_as_operator(exchange, tenant, tool, member(asked, "arguments")))
    return;
  exchange->respond(
      http::refusal(400, R"(Send "tenant", "tool" (job_output or job_cancel) and "arguments".)"));
}

void answer(const exchange_ptr& exchange, admin_view& server) {
  const auto send = [exchange](const json& seen) {
    exchange->respond(http::json_response(200, to_line(seen)));
  };
  const auto route = exchange->request.method + ' ' + std::string{exchange->request.path()};
  if (route == "GET /console/state") return server.describe(send);
  if (route == "GET /console/catalog") return send(catalog_of(server));
  if (route != "POST /console/job")
    return exchange->respond(http::refusal(404, "There is nothing here."));
  exchange->read_body(
      [](std::uint64_t bytes) {
        return bytes > max_body_bytes ? std::optional{http::refusal(413, "The body is too large.")}
                                      : std::nullopt;
      },
      [exchange, &server] { act_on_job(exchange, server); });
}

constexpr admin_page page{"/console", front, answer};

}  // namespace

constexpr part console_part{.page = &page};

}  // namespace bulkhead::cli
