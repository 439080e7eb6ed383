#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/descriptor.hpp"
#include "base/record.hpp"

namespace bulkhead::os {

/// Records over a socket or a FIFO.
class record_channel {
 public:
  record_channel() = default;
  explicit record_channel(descriptor fd) : fd_(std::move(fd)) {}

  int fd() const { return fd_.get(); }
  explicit operator bool() const { return static_cast<bool>(fd_); }

  /// Sockets only. False if the other side is gone.
  bool send(const record& message, const std::vector<int>& descriptors = {}) const;

  /// Reads once. False if the other side is gone.
  bool fill();

  /// Blocks for the start of the next record, and gives the descriptors that were sent with it.
  std::vector<descriptor> receive_descriptors();

  /// The next record among those read.
  std::optional<record> take();

  /// Blocks for the next record. Empty if the other side is gone.
  std::optional<record> receive();

 private:
  descriptor fd_;
  std::string buffer_;
};

/// A record by itself, with its descriptors. Several threads or processes can send on one socket.
struct packet {
  record message;
  std::vector<descriptor> descriptors;
};

std::pair<descriptor, descriptor> make_packet_pair();
/// These take the flags of `send` and `recv`. They give nothing if the other side is gone.
bool send_packet(int socket, const record& message, const std::vector<int>& descriptors = {},
                 int flags = 0);
std::optional<packet> receive_packet(int socket, int flags = 0);

}  // namespace bulkhead::os
