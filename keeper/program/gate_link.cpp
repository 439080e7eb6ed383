#include "keeper/program/gate_link.hpp"

#include <unistd.h>

#include <algorithm>
#include <system_error>
#include <tuple>

#include "base/path.hpp"
#include "base/process.hpp"
#include "sandbox/authorities.hpp"
#include "sandbox/network/gate_protocol.hpp"

namespace bulkhead::os {
namespace {

constexpr std::size_t max_hosts = 64;
constexpr milliseconds start_patience{10'000};

descriptor open_resolver(const shared_namespaces& shared, const ip_address& address) {
  const auto name = endpoint{address, dns_port}.for_family(AF_INET);
  return shared.open_inside([&] {
    const int socket = ::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    const int on = 1;  // The sandbox that this one replaces has the same address.
    ::setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    return bind_to(socket, name) == 0 ? socket : -1;
  });
}

/// Empty once the other side is gone.
std::string read_some(const descriptor& pipe) {
  std::array<char, 512> bytes{};
  const auto count = std::max<ssize_t>(::read(pipe.get(), bytes.data(), bytes.size()), 0);
  return {bytes.data(), static_cast<std::size_t>(count)};
}

}  // namespace

gate_link::gate_link(const confinement& cell, view& shown, const shared_namespaces* shared)
    : cell_(cell), shown_(shown) {
  std::tie(ours_, theirs_) = make_packet_pair();
  if (shared != nullptr) resolver_ = open_resolver(*shared, shown.resolver);
  const bool lacks_authority = !cell.network.credentials.empty() &&
                               ::access(joined(cell.folder, authority_file).c_str(), F_OK) != 0;
  if (lacks_authority) {
    start();
    std::tie(ours_, theirs_) = make_packet_pair();  // That gate ends, since the view is not whole.
    lifeline_ = {};
  }
  add_authorities(shown, cell);
}

void gate_link::start() {
  auto settings = record{"gate"}
                      .add("folder", cell_.folder)
                      .add("is_personal", cell_.is_personal())
                      .add("has_resolver", static_cast<bool>(resolver_))
                      .add("may_ask", may_ask_);
  const auto input = memory_file(add_network(settings, shown_.network).encode());
  auto output = make_pipe();
  std::vector descriptors{input.get(), output.write.get(), output.write.get(), theirs_.get()};
  if (resolver_) descriptors.push_back(resolver_.get());
  const auto program = joined(folder_of(link_target("/proc/self/exe").value_or("/")), gate_file);
  // What is below a keeper is taken for the command's.
  run_as_orphan([&] {
    try {
      spawn({program, {gate_file}, {}, descriptors, spawn_request::new_session});
    } catch (const std::system_error& error) {
      write_all(output.write.get(), error.what());
    }
  });
  output.write = {};
  const auto answer = is_readable(output.read.get(), start_patience) ? read_some(output.read) : "";
  if (answer != gate_is_ready) {
    throw std::runtime_error{"The network gate did not start (" +
                             (answer.empty() ? "it gave no reason" : answer) +
                             "). Install Bulkhead again."};
  }
  lifeline_ = std::move(output.read);
}

/// If it cannot start, what waits for it fails.
void gate_link::start_for_command(blocked_list& blocked) try {
  start();
} catch (const std::runtime_error& error) {
  blocked.add({"any host", refused_change::cause::host_failed, error.what()});
  while (receive_packet(theirs_.get(), MSG_DONTWAIT)) {
  }
  for (char byte = 0; ::recv(resolver_.get(), &byte, 1, 0) >= 0;) {
  }
}

void gate_link::begin_command(bool may_ask) {
  may_ask_ = may_ask;
  hosts_.clear();
  awaited_host_.clear();
  if (!lifeline_) return;
  while (receive_packet(ours_.get(), MSG_DONTWAIT)) {
  }
  send_packet(ours_.get(), record{"begin"}.add("may_ask", may_ask), {}, MSG_DONTWAIT);
}

void gate_link::pass_on_visit(const descriptor& visitor, const descriptor& inside,
                              const endpoint& server) {
  send_packet(ours_.get(), record{"visit"}.add("address", server.for_family(AF_INET6)),
              {visitor.get(), inside.get()}, MSG_DONTWAIT);
}

std::array<pollfd, gate_link::source_count> gate_link::sources() const {
  return {{{ours_.get(), POLLIN, 0},
           {lifeline_ ? lifeline_.get() : theirs_.get(), POLLIN, 0},
           {lifeline_ ? -1 : resolver_.get(), POLLIN, 0}}};
}

void gate_link::read_news(std::span<const pollfd, source_count> polled, blocked_list& blocked) {
  if (polled[0].revents != 0) {
    while (const auto news = receive_packet(ours_.get(), MSG_DONTWAIT))
      take(news->message, blocked);
  }
  if (polled[1].revents == 0 && polled[2].revents == 0) return;
  if (!lifeline_) return start_for_command(blocked);
  if (!read_some(lifeline_).empty()) return;
  lifeline_ = {};
  awaited_host_.clear();
}

void gate_link::take(const record& news, blocked_list& blocked) {
  const auto target = news.optional_text("host").value_or("");
  if (news.kind() == "awaiting") awaited_host_ = target;
  if (news.kind() == "refused")
    blocked.add(
        {target, static_cast<refused_change::cause>(news.number("why")), news.text("detail")});
  for (const auto& each : news.every("refused_as")) blocked.forget_host(each);
  if (news.kind() != "contacted") return;
  if (hosts_.size() < max_hosts && std::ranges::count(hosts_, target) == 0)
    hosts_.push_back(target);
}

}  // namespace bulkhead::os
