#include "sandbox/network/listening.hpp"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include <array>

namespace bulkhead::os {
namespace {

/// False at the end of the list.
bool read_part(int source, std::vector<ino_t>& found) {
  alignas(nlmsghdr) std::array<char, 8192> buffer;
  auto left = checked(TEMP_FAILURE_RETRY(::recv(source, buffer.data(), buffer.size(), 0)), "recv");
  for (auto* next = reinterpret_cast<nlmsghdr*>(buffer.data()); NLMSG_OK(next, left);
       next = NLMSG_NEXT(next, left)) {
    if (next->nlmsg_type != SOCK_DIAG_BY_FAMILY) return false;
    found.push_back(static_cast<inet_diag_msg*>(NLMSG_DATA(next))->idiag_inode);
  }
  return true;
}

}  // namespace

int listening_sockets::open_here() {
  return ::socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
}

std::vector<ino_t> listening_sockets::on(std::uint16_t port) const {
  std::vector<ino_t> found;
  if (port == 0) return found;  // To the kernel it would mean any.
  for (const std::uint8_t family : {std::uint8_t{AF_INET}, std::uint8_t{AF_INET6}}) {
    const struct {
      nlmsghdr header;
      inet_diag_req_v2 wanted;
    } request{{sizeof request, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST | NLM_F_DUMP},
              {.sdiag_family = family,
               .sdiag_protocol = IPPROTO_TCP,
               .idiag_states = 1U << TCP_LISTEN,
               .id = {.idiag_sport = htons(port)}}};
    checked(::send(source_.get(), &request, sizeof request, 0), "sock_diag");
    while (read_part(source_.get(), found)) {
    }
  }
  return found;
}

}  // namespace bulkhead::os
