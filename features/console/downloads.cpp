#include "features/console/downloads.hpp"

#include <fmt/core.h>
#include <sys/socket.h>

#include "base/path.hpp"
#include "base/random_id.hpp"
#include "base/sizes.hpp"
#include "transport/http/transfer.hpp"

namespace bulkhead::console {
namespace {

constexpr milliseconds ticket_life{60'000};
constexpr milliseconds reader_patience{60'000};

void send_log(const os::descriptor& socket, const http::request& head,
              const std::string& folder) try {
  const os::log_reader log{folder};
  http_transfer transfer{socket, head, {}, {}, reader_patience};
  transfer.begin({200,
                  {{"Content-Type", "application/octet-stream"},
                   {"Content-Disposition",
                    fmt::format("attachment; filename={}.log", os::name_in_folder(folder))}}},
                 std::nullopt);
  for (std::uint64_t position = 0; position < log.end();) {
    const auto [offset, bytes] = log.read(position, 256 * kib);
    if (const auto gap = (bytes.empty() ? log.end() : offset) - position; gap > 0)
      transfer.write(fmt::format("{}[{} bytes are not kept]\n", position == 0 ? "" : "\n", gap));
    if (bytes.empty()) break;
    transfer.write(bytes);
    position = offset + bytes.size();
  }
  transfer.finish();
} catch (const std::runtime_error&) {
  // The browser can tell that the body is not whole.
}

}  // namespace

downloads::~downloads() {
  for (const auto& each : sockets_) {
    if (const auto socket = each.lock()) ::shutdown(socket->get(), SHUT_RDWR);
  }
}

std::string downloads::ticket_for(const os::job_folder& job) {
  std::erase_if(offers_,
                [](const auto& each) { return elapsed_since(each.second.made_at) > ticket_life; });
  return offers_.emplace(os::random_token(32), offer{job.path(), steady_clock::now()}).first->first;
}

void downloads::answer(const exchange_ptr& exchange, const std::string& ticket) {
  const auto offered = offers_.extract(ticket);
  if (offered.empty() || elapsed_since(offered.mapped().made_at) > ticket_life)
    return exchange->respond(http::refusal(404, "This link has been used, or is too old."));
  std::erase_if(sockets_, [](const auto& each) { return each.expired(); });
  if (sockets_.size() >= most_at_once)
    return exchange->respond(http::refusal(429, "Too many downloads are under way."));
  exchange->take_over([this, alive = std::weak_ptr{alive_}, head = exchange->request,
                       folder = offered.mapped().folder](os::descriptor taken, const std::string&) {
    if (alive.expired()) return;
    const auto socket = std::make_shared<const os::descriptor>(std::move(taken));
    sockets_.push_back(socket);
    threads_.run([socket, head, folder] { send_log(*socket, head, folder); });
  });
}

}  // namespace bulkhead::console
