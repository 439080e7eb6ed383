#include "sandbox/network/program/passage.hpp"

#include <netdb.h>

#include <span>

#include "sandbox/network/closed_port.hpp"
#include "sandbox/network/gate_protocol.hpp"
#include "sandbox/network/program/relay.hpp"

namespace bulkhead::gate {
namespace {

using cause = os::refused_change::cause;

constexpr char tls_handshake = 0x16;
constexpr milliseconds patience_with_more_to_try{2000};
constexpr milliseconds patience_at_last{60'000};

[[noreturn]] void fail_with(int error) {
  throw boost::system::system_error{error, boost::system::system_category()};
}

void require_open_port(std::span<const os::ip_address> addresses, std::uint16_t port) {
  if (std::ranges::any_of(addresses, &os::ip_address::is_loopback) &&
      os::is_closed_to_sandboxes(port))
    throw gate_failure{"It is Bulkhead's own, and cannot be allowed."};
}

}  // namespace

passage::passage(const executor& on, services with, os::packet request)
    : with_(with),
      coupling_(on, std::move(request)),
      wanted_(with.names.destination_at(coupling_.wanted())),
      inside_(on),
      outside_(on) {}

task<> passage::run() try {
  if (wanted_.port == os::dns_port)
    co_return co_await with_.names.serve_stream(co_await coupling_.complete());
  require_open_port(std::span{&wanted_.address, 1},
                    wanted_.port);  // Before the user is told how to allow it.
  bool may_go = co_await with_.permits.obtain(wanted_);
  if (may_go) may_go = co_await find_addresses();
  if (may_go) require_open_port(addresses_, wanted_.port);
  if (may_go) co_await connect();
  if (!may_go || !is_allowed())
    co_return co_await coupling_.refuse(wanted_.name == os::localhost ? ECONNREFUSED : ENETUNREACH);
  with_.permits.tell_contacted(wanted_, addresses_);
  is_open_ = true;
  inside_ = co_await coupling_.complete();
  co_await carry();
} catch (const gate_failure& failed) {
  with_.permits.tell_refused(wanted_.label(), cause::host_failed, failed.what());
  coupling_.fail(ENETUNREACH);
} catch (const boost::system::system_error& error) {
  const bool is_errno = error.code().category() == boost::system::system_category();
  coupling_.fail(is_errno ? error.code().value() : ECONNRESET);
}

/// They are checked once and then used, so a name cannot change in between. A proxy looks it up
/// again and may choose any, so for that all must pass.
task<bool> passage::find_addresses() {
  if (!wanted_.is_named()) {
    addresses_ = {wanted_.address};
    co_return true;
  }
  const auto found = co_await with_.names.look_up(wanted_.name);
  std::vector<os::ip_address> closed;
  for (const auto& each : found.addresses)
    (with_.rules.allows_address({each, wanted_.port}) ? addresses_ : closed).push_back(each);
  const bool has_proxy = proxy_for(with_.network.proxy, wanted_).has_value();
  if (has_proxy ? closed.empty() : !addresses_.empty()) co_return true;
  if (closed.empty())
    throw gate_failure{
        "It is allowed, but was not found: " + std::string{::gai_strerror(found.error)} + '.'};
  with_.permits.tell_refused(os::destination::at({closed.front(), wanted_.port}).label(),
                             cause::private_address, wanted_.name);
  co_return false;
}

task<> passage::connect() {
  if (const auto by = proxy_for(with_.network.proxy, wanted_)) {
    const auto found = co_await with_.names.look_up(by->place.name);
    std::optional<std::string> refusal;
    try {
      co_await dial(found.addresses, by->place.port);
      if (wanted_.port == http_port) proxy_ = by;
      const alarm patience{outside_.get_executor(), patience_at_last, [this] { reset(outside_); }};
      if (!proxy_) refusal = co_await open_tunnel(outside_, *by, wanted_);
    } catch (const boost::system::system_error& error) {
      refusal = error.code().message();
    }
    if (!refusal) co_return;
    if (is_of_the_web(wanted_.port) || addresses_.empty())
      throw gate_failure{"It is allowed, but the user's proxy did not connect: " + *refusal + '.'};
  }
  co_await dial(addresses_, wanted_.port);
  const auto peer = outside_.remote_endpoint();
  addresses_ = {
      os::endpoint::in({reinterpret_cast<const char*>(peer.data()), peer.size()})->address};
}

task<> passage::dial(std::vector<os::ip_address> addresses, std::uint16_t port) {
  int last_error = EHOSTUNREACH;
  for (const auto& address : addresses) {
    outside_ = tcp::socket{outside_.get_executor()};
    const alarm patience{
        outside_.get_executor(),
        &address == &addresses.back() ? patience_at_last : patience_with_more_to_try,
        [this] { reset(outside_); }};
    const auto place = asio_endpoint({address, port});
    const auto [error] = co_await outside_.async_connect(place, or_error);
    if (!error) {
      outside_.set_option(tcp::no_delay{true});
      outside_.set_option(tcp::socket::keep_alive{true});  // The command's own ends with us.
      co_return;
    }
    last_error = error == asio::error::operation_aborted ? ETIMEDOUT : error.value();
  }
  fail_with(last_error);
}

task<> passage::carry() {
  exchange_terms terms{wanted_, with_.rules.credentials_for(wanted_, true), nullptr,
                       [this](const std::string& trouble) {
                         with_.permits.tell_refused(wanted_.label(), cause::host_failed, trouble);
                       },
                       proxy_};
  if (terms.credentials.empty() && !proxy_)
    co_return co_await relay(inside_, outside_, &ssh_greeting_);
  // Whoever speaks first tells what this is. In HTTP and TLS it is the client.
  co_await (inside_.async_wait(tcp::socket::wait_read, or_throw) ||
            outside_.async_wait(tcp::socket::wait_read, or_throw));
  std::array<char, 4> start{};
  ::recv(inside_.native_handle(), start.data(), start.size(), MSG_PEEK | MSG_DONTWAIT);
  if (start[0] == tls_handshake && !proxy_) {
    terms.tls = with_.tls;
  } else {
    terms.credentials = with_.rules.credentials_for(wanted_, false);
    const bool may_be_http = start[0] >= 'A' && start[0] <= 'Z' && start[3] != '-';  // Not `SSH-`.
    if (!proxy_ && (terms.credentials.empty() || !may_be_http))
      co_return co_await relay(inside_, outside_, &ssh_greeting_);
  }
  co_await exchange(inside_, outside_, std::move(terms));
}

bool passage::is_allowed() {
  if (!with_.rules.allows(wanted_)) {
    with_.permits.tell_unnamed(wanted_);
    return false;
  }
  return std::ranges::all_of(addresses_, [&](const os::ip_address& each) {
    return with_.rules.allows_address({each, wanted_.port});
  });
}

void passage::review() {
  if (is_open_ && !is_allowed()) cut();
}

void passage::cut() {
  is_open_ = false;
  reset(inside_);
  reset(outside_);
}

}  // namespace bulkhead::gate
