#include "features/host/api/file_routes.hpp"

#include "base/names.hpp"
#include "base/subordinate_ids.hpp"
#include "features/host/api/statuses.hpp"
#include "features/host/api/transfers.hpp"
#include "tools/files/file_request.hpp"

namespace bulkhead {
namespace {

using transfer_work = void (*)(const transfer_order&);

/// Once a body has begun, only its early end can tell of a failure.
std::optional<failure> carry_out(transfer_work work, const transfer_order& order) {
  auto& peer = order.peer;
  std::optional<failure> failed;
  try {
    const os::acting_as tenant{order.place.ids};
    work(order);
  } catch (const failure& refused) {
    failed = refused;
  } catch (const http_transfer::broken& error) {
    failed = {error_class::invalid_argument, error.what()};
  } catch (const std::system_error& error) {
    failed = file_failure(error);
  }
  try {
    if (failed && !peer.has_begun()) peer.respond(refusal_for(*failed));
  } catch (const http_transfer::broken&) {
    // Nobody is left to tell.
  }
  return failed;
}

}  // namespace

void file_routes::answer(const exchange_ptr& exchange, hosted_tenant& tenant,
                         std::string_view path) {
  const auto& request = exchange->request;
  const bool is_upload = request.method == "PUT";
  if (!is_upload && request.method != "GET") return exchange->respond(wrong_method("GET, PUT"));
  const auto format = request.query("format");
  if (format && format != "tar")
    return exchange->respond(http::refusal(400, "The only `format` is tar."));
  const auto decoded = http::percent_decoded(path);
  if (!decoded || decoded->find('\0') != std::string::npos)
    return exchange->respond(http::refusal(400, "The path is not well encoded."));
  if (is_upload && !tenant.settings().profile.writes_files)
    return exchange->respond(http::refusal(403, "This tenant's profile only reads."));
  // To pass over one of these would store something else than was meant.
  for (const char* name : {"Content-Range", "Content-Encoding", "If-Match", "If-None-Match"}) {
    if (is_upload && request.headers.get(name))
      return exchange->respond(http::refusal(400, std::string{"An upload takes no "} + name + '.'));
  }
  if (host_.transfers >= host_commons::max_transfers)
    return exchange->respond(
        http::refusal(429, "The host has too many transfers open.", {{"Retry-After", "1"}}));
  const auto work = format ? (is_upload ? upload_archive : download_archive)
                           : (is_upload ? upload_file : download_file);
  const auto written = decoded->empty() ? "." : os::shown_name(*decoded);
  tenant.take_over(
      exchange, hosted_tenant::stream_kind::transfer,
      [this, &tenant, work, written](hosted_tenant::taken_request taken) {
        const auto& asked = *taken.place;
        ++host_.transfers;
        transfers_.run(
            [work, written, unnamed = tenant.unnamed_bytes, context = tenant.wake().context,
             socket = taken.socket, received = std::move(taken.received), head = asked.request,
             added = asked.added_headers, patience = home_.rules.connections.read_timeout] {
              http_transfer peer{*socket, head, received, added, patience};
              return carry_out(work, {peer, head.headers, written, context->place, *unnamed});
            },
            [this, place = taken.place, name = tenant.identity().name,
             began = steady_clock::now()](auto outcome) {
              --host_.transfers;
              json fields{{"tenant", name},
                          {"method", place->request.method},
                          {"duration_ms", elapsed_since(began).count()}};
              try {
                if (const auto failed = outcome.get()) fields["error"] = name_of(failed->kind);
              } catch (const std::exception& error) {
                fields["cause"] = error.what();
              }
              host_.actors.log.write("transfer", fields);
            });
      });
}

}  // namespace bulkhead
