// Host rules, and what the gate reads of a command's traffic. Nothing is looked up or connected to.
#include "sandbox/network/program/websocket_frames.hpp"
#include "tests/fuzz/input.hpp"

// The gate is a program, so no library has these. GCC takes them for headers.
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wsubobject-linkage"
#endif
#include "sandbox/network/program/names.cpp"      // NOLINT(bugprone-suspicious-include)
#include "sandbox/network/program/proxy.cpp"      // NOLINT(bugprone-suspicious-include)
#include "sandbox/network/program/rules.cpp"      // NOLINT(bugprone-suspicious-include)
#include "sandbox/network/program/secrets.cpp"    // NOLINT(bugprone-suspicious-include)
#include "sandbox/network/program/ssh_agent.cpp"  // NOLINT(bugprone-suspicious-include)

using namespace bulkhead;

namespace {

/// A rule is stored as its text, so that must allow what the user was shown.
void check_host_pattern(fuzz_input input) {
  for (const auto& pattern : os::patterns_in({std::string{input.rest()}})) {
    const os::host_pattern stored{pattern.text()};
    assert(stored.text() == pattern.text());
    assert(stored.covers_part_of(pattern) && pattern.covers_part_of(stored));
  }
}

void check_socket_address(fuzz_input input) {
  const auto given = os::endpoint::in(input.rest());
  if (!given) return;
  const auto again = os::endpoint::in(given->for_family(given->family())).value();
  assert(again.address == given->address && again.port == given->port);
  assert(os::ip_address::parse(given->address.text()) == given->address);
  assert(!given->address.is_public() || !given->address.is_loopback());
  const auto wanted = os::destination::at(*given);
  assert(given->port == 0 || os::host_pattern{wanted.with_port()}.covers(wanted));
}

void check_dns_question(fuzz_input input) {
  const auto asked = gate::question_in(std::string{input.rest()});
  if (!asked) return;
  assert(input.rest().starts_with(asked->bytes));
  const auto reply = gate::reply_to(*asked, ns_r_noerror, os::loopback_of(AF_INET));
  ns_msg message{};
  assert(::ns_initparse(reinterpret_cast<const unsigned char*>(reply.data()),
                        static_cast<int>(reply.size()), &message) == 0);
  assert(reply.size() <= NS_PACKETSZ && !gate::question_in(reply));
}

void check_agent_request(fuzz_input input) {
  const auto request = input.rest();
  assert(request.find(gate::session_to_log_in_to(request)) != std::string_view::npos);
  if (const auto bound = gate::binding_in(request))
    assert(bound->id.size() + bound->signature.size() < request.size());
}

void check_websocket_frames(fuzz_input input) {
  const auto step = input.take_number() + 1;
  gate::websocket_frames in_parts;
  gate::websocket_frames in_bytes;
  for (std::size_t at = 0; at < input.rest().size(); at += step) {
    const auto part = input.rest().substr(at, step);
    for (const char& byte : part) in_bytes.end_with({&byte, 1});
    assert(in_parts.end_with(part) == in_bytes.end_with({}));
  }
}

void check_secret_swap(fuzz_input input) {
  const credential known{.stand_in = "stand-in-000", .value = "s3cr/et+KEY9"};
  const auto step = input.take_number() + 1;
  gate::secret_swap swap{{known}};
  // A server may well repeat the header that it was sent.
  const auto answer = swap.with_secrets(std::string{input.take_line()}).append(input.rest());
  std::string passed;
  for (std::size_t at = 0; at < answer.size(); at += step)
    passed += swap.without_secrets(std::string_view{answer}.substr(at, step));
  passed += swap.end_of_stream();
  assert(passed.size() == answer.size() && passed.find(known.value) == std::string::npos);
}

void check_proxy_settings(fuzz_input input) try {
  const std::string written{input.take_line()};
  const auto found = gate::proxy_for({written, written, std::string{input.rest()}},
                                     {.name = "example.org", .port = os::https_port});
  assert(!found || found->authorization.find_first_of("\r\n") == std::string::npos);
} catch (const gate::gate_failure&) {
  // It is of no form that works.
}

void check_proxy_answer(fuzz_input input) {
  gate::asio::io_context loop;
  auto [ours, theirs] = os::make_socket_pair();
  const auto answer = std::string{input.rest().substr(0, 200)} + "\r\n\r\n";
  os::write_all(theirs.get(), answer);
  gate::tcp::socket socket{loop, gate::tcp::v4(), ours.release()};
  gate::asio::co_spawn(
      loop, gate::open_tunnel(socket, {}, {}),
      [&](const std::exception_ptr& error, const std::optional<std::string>& refusal) {
        assert(!error && answer.starts_with(refusal.value_or("HTTP/1.")));
      });
  loop.run();
  // What follows the head is the server's.
  assert(socket.available() == answer.size() - answer.find("\r\n\r\n") - 4);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  check_one_of({data, size}, {check_host_pattern, check_socket_address, check_dns_question,
                              check_agent_request, check_websocket_frames, check_secret_swap,
                              check_proxy_settings, check_proxy_answer});
  return 0;
}
