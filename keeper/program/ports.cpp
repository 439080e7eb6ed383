#include "keeper/program/ports.hpp"

#include <algorithm>

#include "sandbox/network/host_list.hpp"
#include "sandbox/network/host_pattern.hpp"

namespace bulkhead::os {
namespace {

constexpr std::size_t max_ports = 16;
constexpr milliseconds review_delay{1000};
constexpr int attempts_at_any_port = 8;

int new_socket(int family) {
  return ::socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

/// A browser may try either family for `localhost`, so both must be ours. None if one is taken.
std::vector<descriptor> listen_on_loopback(std::uint16_t port) {
  std::vector<descriptor> doors;
  for (const int family : {AF_INET, AF_INET6}) {
    descriptor door{new_socket(family)};
    const int on = 1;
    ::setsockopt(door.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    if (bind_to(door.get(), endpoint{loopback_of(family), port}.for_family(family)) != 0 ||
        ::listen(door.get(), SOMAXCONN) != 0) {
      if (family == AF_INET || errno == EADDRINUSE) return {};
      continue;  // The machine has no IPv6.
    }
    port = endpoint::of_socket(door.get()).port;
    doors.push_back(std::move(door));
  }
  return doors;
}

}  // namespace

void job_ports::note_listening(const endpoint& address, ino_t socket) {
  if (entries_.size() == max_ports) review();
  if (entries_.size() == max_ports && !entries_.contains(address.port)) return;
  auto& opened = entries_[address.port];
  if (!opened.sockets.empty()) is_listened_on(address.port, opened);
  opened.address = address.address;
  opened.sockets.insert(socket);
  if (is_open_) open_doors(address.port, opened);
}

void job_ports::open() {
  is_open_ = true;
  review();
  for (auto& [port, opened] : entries_) open_doors(port, opened);
}

void job_ports::open_doors(std::uint16_t port, entry& opened) {
  if (shared_ == nullptr || !preview_url_.empty()) opened.outer_port = port;
  if (opened.outer_port != 0) return;
  auto wanted = moved_.contains(port) ? moved_[port] : port;
  for (int left = attempts_at_any_port; opened.doors.empty() && left > 0; --left, wanted = 0) {
    opened.doors = listen_on_loopback(wanted);
    if (!opened.doors.empty() &&
        is_port_of_credential(gate_.network(),
                              endpoint::of_socket(opened.doors.front().get()).port))
      opened.doors.clear();
  }
  if (opened.doors.empty()) return;
  opened.outer_port = endpoint::of_socket(opened.doors.front().get()).port;
  if (opened.outer_port != port) moved_[port] = opened.outer_port;
}

void job_ports::add_sources(std::vector<pollfd>& sources) const {
  for (const auto& [port, opened] : entries_) {
    for (const auto& door : opened.doors) sources.push_back({door.get(), POLLIN, 0});
  }
}

void job_ports::let_in(std::span<const pollfd> polled) {
  auto next = polled.begin();
  for (auto& [port, opened] : entries_) {
    for (const auto& door : opened.doors) try {
        if (next++->revents == 0) continue;
        const descriptor visitor{::accept4(door.get(), nullptr, nullptr, SOCK_CLOEXEC)};
        if (!visitor || !is_listened_on(port, opened)) continue;
        endpoint server{opened.address, port};
        if (server.address.is_unspecified()) server.address = loopback_of(server.family());
        gate_.pass_on_visit(
            visitor, shared_->open_inside([&] { return new_socket(server.family()); }), server);
      } catch (const std::runtime_error&) {
        // The visitor sees its connection end.
      }
  }
  std::erase_if(entries_, [](const auto& each) { return each.second.sockets.empty(); });
}

bool job_ports::is_listened_on(std::uint16_t port, entry& opened) try {
  if (!listening_) {
    listening_.emplace(shared_ != nullptr ? shared_->open_inside(listening_sockets::open_here)
                                          : descriptor{listening_sockets::open_here()});
  }
  const auto all = listening_->on(port);
  std::erase_if(opened.sockets, [&](ino_t each) { return std::ranges::count(all, each) == 0; });
  return !opened.sockets.empty();
} catch (const std::runtime_error&) {
  return true;  // It is looked at again.
}

void job_ports::review_soon() {
  if (is_open_ && !entries_.empty() && !review_at_) review_at_ = steady_clock::now() + review_delay;
}

void job_ports::review_if_due() {
  if (review_at_ && *review_at_ <= steady_clock::now()) review();
}

void job_ports::review() {
  review_at_.reset();
  for (auto each = entries_.begin(); each != entries_.end();)
    each = is_listened_on(each->first, each->second) ? std::next(each) : entries_.erase(each);
}

std::vector<opened_port> job_ports::list() const {
  std::vector<opened_port> ports;
  for (const auto& [port, opened] : entries_) {
    if (opened.outer_port == 0) continue;
    if (auto url = preview_url_; !url.empty()) {
      ports.push_back({port, url.replace(url.find(port_placeholder), port_placeholder.size(),
                                         std::to_string(port))});
      continue;
    }
    // With no doors it is only at its own address, for which `localhost` may not stand.
    const bool is_usual = shared_ != nullptr || opened.address.is_unspecified() ||
                          opened.address == loopback_of(AF_INET);
    const destination place{is_usual ? std::string{localhost} : "", opened.address,
                            opened.outer_port};
    ports.push_back({port, "http://" + place.with_port()});
  }
  return ports;
}

}  // namespace bulkhead::os
