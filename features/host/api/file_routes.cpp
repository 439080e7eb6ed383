#include "features/host/api/file_routes.hpp"

#include "base/names.hpp"
#include "features/host/api/statuses.hpp"
#include "features/host/api/transfers.hpp"
#include "tools/files/file_request.hpp"

namespace bulkhead {
namespace {

using transfer_work = void (*)(http_transfer&, const std::string& path, const workspace&);

/// Once a body has begun, only its early end can tell of a failure.
std::optional<failure> carry_out(transfer_work work, http_transfer& peer, const std::string& path,
                                 const workspace& place) {
  std::optional<failure> failed;
  try {
    work(peer, path, place);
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
  const auto work = format ? (is_upload ? upload_archive : download_archive)
                           : (is_upload ? upload_file : download_file);
  const auto written = decoded->empty() ? "." : os::shown_name(*decoded);
  tenant.take_over(
      exchange, hosted_tenant::stream_kind::transfer,
      [this, &tenant, work, written](hosted_tenant::taken_request taken) {
        const auto& asked = *taken.place;
        transfers_.run(
            [work, written, context = tenant.wake().context, socket = taken.socket,
             received = std::move(taken.received), head = asked.request,
             added = asked.added_headers, patience = host_.rules.connections.read_timeout] {
              http_transfer peer{*socket, head, received, added, patience};
              return carry_out(work, peer, written, context->place);
            },
            [this, place = taken.place, name = tenant.identity().name,
             began = steady_clock::now()](auto outcome) {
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
