#pragma once

#include <memory>

#include "base/descriptor.hpp"
#include "base/time.hpp"
#include "messages/http.hpp"

namespace bulkhead {

/// A request whose bodies may have any size, on a connection that was taken over. It blocks, and
/// the connection ends with it.
class http_transfer {
 public:
  /// The peer has gone, is too slow or does not speak HTTP.
  struct broken : std::runtime_error {
    using runtime_error::runtime_error;
  };

  /// `socket` must outlive it. The peer may pause for `patience`, and more as its bytes move.
  http_transfer(const os::descriptor& socket, const http::request& head, std::string received,
                http::header_list added_headers, milliseconds patience);
  http_transfer(const http_transfer&) = delete;
  http_transfer& operator=(const http_transfer&) = delete;
  ~http_transfer();

  /// Empty if the body comes in chunks.
  std::optional<std::uint64_t> body_size() const;
  /// The next part of the body, which lasts until the next call. Empty at its end.
  std::string_view read();

  void respond(const http::response& response);

  /// Without `finish`, the client can tell that the body is not whole.
  void begin(const http::response& head, std::optional<std::uint64_t> size);
  void write(std::string_view bytes);
  void finish();
  bool has_begun() const;

  /// For a `poll` that is to notice a hang-up.
  int fd() const;

 private:
  struct state;
  std::unique_ptr<state> state_;
};

}  // namespace bulkhead
