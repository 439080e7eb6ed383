#include "keeper/program/typists.hpp"

#include <sys/socket.h>

namespace bulkhead::os {
namespace {

constexpr std::size_t max_connected = 8;

void read_from(record_channel& typist, const typists::answerer& answer) try {
  const bool open = typist.fill();
  const auto message = typist.take();
  if (message) typist.send(answer(*message));
  if (message || !open) typist = {};
} catch (const std::runtime_error&) {
  typist = {};  // Nonsense on the socket is not worth the job.
}

}  // namespace

void typists::add_sources(int listener, std::vector<pollfd>& sources) const {
  for (const auto& each : connected_) sources.push_back({each.fd(), POLLIN, 0});
  sources.push_back({connected_.size() < max_connected ? listener : -1, POLLIN, 0});
}

void typists::serve(std::span<const pollfd> polled, const answerer& answer) {
  for (std::size_t index = 0; index < connected_.size(); ++index) {
    if (polled[index].revents != 0) read_from(connected_[index], answer);
  }
  std::erase_if(connected_, [](const record_channel& each) { return !each; });
  if (polled.back().revents != 0) accept(polled.back().fd);
}

void typists::accept(int listener) {
  descriptor typist{::accept4(listener, nullptr, nullptr, SOCK_CLOEXEC)};
  if (!typist) return;
  // It is read only when it is ready. A large screen may have to wait for room, but not for long.
  constexpr timeval patience{.tv_sec = 1};
  ::setsockopt(typist.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  connected_.emplace_back(std::move(typist));
}

}  // namespace bulkhead::os
