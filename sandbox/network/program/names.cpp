#include "sandbox/network/program/names.hpp"

#include <netdb.h>
#include <resolv.h>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/asio/ip/udp.hpp>

namespace bulkhead::gate {
namespace {

/// 198.18.0.0/15, which is set aside for tests of networks and is nowhere public.
constexpr std::uint32_t first_stand_in = 0xC612'0000;
constexpr std::uint32_t stand_in_count = 1 << 17;
constexpr std::size_t max_names = 16'384;
constexpr std::size_t max_open_questions = 256;
constexpr std::size_t max_addresses = 8;
constexpr std::size_t worker_count = 4;
constexpr milliseconds lookup_life{10'000};

/// The others could give a command real addresses, which it has no use for.
constexpr std::array passed_types{ns_t_cname, ns_t_mx, ns_t_ns, ns_t_srv, ns_t_txt};

struct question {
  std::string name;
  int type;
  std::string bytes;  // With the header.
};

std::optional<question> question_in(const std::string& query) {
  const auto* start = reinterpret_cast<const unsigned char*>(query.data());
  ns_msg message{};
  ns_rr first{};
  if (::ns_initparse(start, static_cast<int>(query.size()), &message) != 0 ||
      ::ns_msg_getflag(message, ns_f_qr) != 0 || ns_msg_count(message, ns_s_qd) != 1 ||
      ::ns_parserr(&message, ns_s_qd, 0, &first) != 0)
    return std::nullopt;
  const auto size =
      NS_HFIXEDSZ + ::dn_skipname(start + NS_HFIXEDSZ, start + query.size()) + NS_QFIXEDSZ;
  return question{boost::to_lower_copy(std::string{ns_rr_name(first)}), ns_rr_type(first),
                  query.substr(0, static_cast<std::size_t>(size))};
}

HEADER& header_of(std::string& message) {
  return *reinterpret_cast<HEADER*>(message.data());
}

std::string reply_to(const question& asked, ns_rcode code,
                     const std::optional<os::ip_address>& address = {}) {
  auto reply = asked.bytes;
  auto& header = header_of(reply);
  header.qr = header.ra = 1;
  header.ad = 0;
  header.nscount = header.arcount = 0;
  header.rcode = code & 0xF;
  header.ancount = htons(address ? 1 : 0);
  if (!address) return reply;
  // The name of the question, type A, class IN, ten seconds to live, and four bytes.
  constexpr std::array<char, 12> lead{'\xC0', NS_HFIXEDSZ, 0, ns_t_a, 0, ns_c_in,
                                      0,      0,           0, 10,     0, 4};
  return reply.append(lead.begin(), lead.end())
      .append(address->bytes.end() - 4, address->bytes.end());
}

task<names::lookup> ask_machine(std::string name) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  names::lookup found{.error = ::getaddrinfo(name.c_str(), nullptr, &hints, &first),
                      .made_at = steady_clock::now()};
  for (const auto* each = first; each != nullptr; each = each->ai_next) {
    const auto place = os::endpoint::in({reinterpret_cast<char*>(each->ai_addr), each->ai_addrlen});
    if (place) found.addresses.push_back(place->address);
  }
  if (first != nullptr) ::freeaddrinfo(first);
  // If one family does not work, the other is tried second.
  auto& all = found.addresses;
  const auto other =
      std::ranges::find_if(all, [&](auto& each) { return each.is_v4() != all[0].is_v4(); });
  if (other != all.end()) std::rotate(all.begin() + 1, other, other + 1);
  all.resize(std::min(all.size(), max_addresses));
  co_return found;
}

task<std::string> pass_on(question asked) {
  std::string reply(NS_MAXMSG, '\0');
  const int size = ::res_query(asked.name.c_str(), ns_c_in, asked.type,
                               reinterpret_cast<unsigned char*>(reply.data()), NS_MAXMSG);
  if (size < NS_HFIXEDSZ) {
    co_return reply_to(asked, h_errno == HOST_NOT_FOUND ? ns_r_nxdomain
                              : h_errno == NO_DATA      ? ns_r_noerror
                                                        : ns_r_servfail);
  }
  reply.resize(static_cast<std::size_t>(size));
  header_of(reply).id = header_of(asked.bytes).id;
  co_return reply;
}

}  // namespace

os::destination names::destination_at(const os::endpoint& given) const {
  const auto known = stand_ins_.find(given.address);
  if (known == stand_ins_.end()) return os::destination::at(given);
  return {.name = known->second.name, .port = given.port};
}

executor names::workers() {
  return (workers_ ? *workers_ : workers_.emplace(worker_count)).get_executor();
}

task<names::lookup> names::look_up(std::string name) {
  const auto known = lookups_.find(name);
  if (known != lookups_.end() && elapsed_since(known->second.made_at) < lookup_life)
    co_return known->second;
  auto found = co_await asio::co_spawn(workers(), ask_machine(name), or_throw);
  if (lookups_.size() >= max_names) lookups_.clear();
  if (found.error != EAI_AGAIN || has_proxy_) lookups_[name] = found;
  co_return found;
}

/// By a hash, so that every gate gives a name the same one.
os::ip_address names::stand_in_for(const std::string& name) {
  // Those that were given lately may be about to be used.
  if (stand_ins_.size() >= max_names) {
    std::erase_if(stand_ins_, [&](const auto& each) {
      return each.second.last_turn + max_names / 2 < stand_ins_given_;
    });
  }
  for (auto number = std::hash<std::string>{}(name);; ++number) {
    const auto address =
        os::ip_address::v4(first_stand_in + static_cast<std::uint32_t>(number % stand_in_count));
    auto& given = stand_ins_.try_emplace(address, given_name{name}).first->second;
    if (given.name != name) continue;
    given.last_turn = ++stand_ins_given_;
    return address;
  }
}

task<std::string> names::answer(std::string query, std::size_t max_bytes) {
  const auto asked = question_in(query);
  if (!asked) co_return "";
  const auto& name = asked->name;
  if (!os::is_host_name(name) || name == os::ssh_agent_host || name.ends_with(".arpa"))
    co_return reply_to(*asked, ns_r_nxdomain);
  const bool is_inside = name == os::localhost || name.ends_with(".localhost");
  const bool may_look = !is_inside && rules_.allows_looking_up(name);
  if (may_look && std::ranges::count(passed_types, asked->type) > 0) {
    auto reply = co_await asio::co_spawn(workers(), pass_on(*asked), or_throw);
    if (reply.size() <= max_bytes) co_return reply;
    reply = reply_to(*asked, ns_r_noerror);
    header_of(reply).tc = 1;
    co_return reply;
  }
  if (asked->type != ns_t_a) co_return reply_to(*asked, ns_r_noerror);
  if (is_inside) co_return reply_to(*asked, ns_r_noerror, os::loopback_of(AF_INET));
  if (may_look && !has_proxy_) {
    const auto found = co_await look_up(name);
    if (found.addresses.empty())
      co_return reply_to(*asked, found.error == EAI_AGAIN ? ns_r_servfail : ns_r_nxdomain);
  }
  co_return reply_to(*asked, ns_r_noerror, stand_in_for(name));
}

task<> names::serve_datagrams(os::descriptor socket) {
  using asio::ip::udp;
  udp::socket all{executor_, udp::v4(), socket.release()};
  const auto reply_later = [&](std::string query, const udp::endpoint& sender) {
    ++open_questions_;
    asio::co_spawn(all.get_executor(), answer(std::move(query), NS_PACKETSZ),
                   [&, sender](const std::exception_ptr&, const std::string& reply) {
                     --open_questions_;
                     error_code gone;
                     if (!reply.empty()) all.send_to(asio::buffer(reply), sender, 0, gone);
                   });
  };
  for (std::array<char, NS_PACKETSZ> query{};;) {
    udp::endpoint sender;
    const auto size = co_await all.async_receive_from(asio::buffer(query), sender, or_throw);
    if (open_questions_ < max_open_questions) reply_later({query.data(), size}, sender);
  }
}

task<> names::serve_packets(os::descriptor socket) {
  stream client{executor_, socket.release()};
  for (std::array<char, NS_PACKETSZ> query{};;) {
    const auto size = co_await client.async_read_some(asio::buffer(query), or_throw);
    const auto reply = co_await answer(std::string(query.data(), size), NS_PACKETSZ);
    if (!reply.empty()) co_await client.async_write_some(asio::buffer(reply), or_throw);
  }
}

task<> names::serve_stream(tcp::socket socket) {
  for (std::uint16_t size = 0;;) {
    co_await asio::async_read(socket, asio::buffer(&size, sizeof size), or_throw);
    std::string query(ntohs(size), '\0');
    co_await asio::async_read(socket, asio::buffer(query), or_throw);
    auto reply = co_await answer(std::move(query), NS_MAXMSG);
    if (reply.empty()) co_return;
    size = htons(static_cast<std::uint16_t>(reply.size()));
    reply.insert(0, reinterpret_cast<const char*>(&size), sizeof size);
    co_await asio::async_write(socket, asio::buffer(reply), or_throw);
  }
}

}  // namespace bulkhead::gate
