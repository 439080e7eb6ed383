#include "transport/http/transfer.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>

#include <boost/beast/http/buffer_body.hpp>
#include <boost/beast/http/parser.hpp>

#include "transport/http/wire.hpp"

namespace bulkhead {
namespace {

namespace beast = boost::beast;

constexpr std::size_t block_bytes = 128 * kib;

}  // namespace

struct http_transfer::state {
  /// Only the time spent waiting for the peer counts against it.
  void await(short event) {
    const auto start = steady_clock::now();
    pollfd source{socket, event, 0};
    const auto wait = std::chrono::ceil<milliseconds>(std::max(credit, {}));
    if (::poll(&source, 1, static_cast<int>(wait.count())) == 0)
      throw broken{"The peer was too slow (read_timeout_ms)."};
    credit -= steady_clock::now() - start;
  }

  std::size_t note_moved(ssize_t count, short event) {
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) {
      await(event);
      return 0;
    }
    if (count <= 0) throw broken{"The connection ended too soon."};
    credit = std::min<steady_clock::duration>(credit + time_per_byte * count, patience);
    return static_cast<std::size_t>(count);
  }

  void send(std::string_view bytes) {
    while (!bytes.empty())
      bytes.remove_prefix(note_moved(
          ::send(socket, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL), POLLOUT));
  }

  void receive() {
    unparsed.append(block.data(),
                    note_moved(::recv(socket, block.data(), block.size(), MSG_DONTWAIT), POLLIN));
  }

  void send_head(unsigned status, http::header_list headers, std::optional<std::uint64_t> size) {
    has_begun = true;
    is_chunked = !size;
    headers.insert(headers.end(), added_headers.begin(), added_headers.end());
    headers.insert(headers.end(), {{"Cache-Control", "no-store"},
                                   {"X-Content-Type-Options", "nosniff"},
                                   {"Connection", "close"}});
    headers.emplace_back(size ? "Content-Length" : "Transfer-Encoding",
                         size ? std::to_string(*size) : "chunked");
    send(response_head_text({status, std::move(headers)}));
  }

  int socket;
  std::string unparsed;
  http::header_list added_headers;
  milliseconds patience;
  bool awaits_leave;
  steady_clock::duration credit = patience;
  beast::http::request_parser<beast::http::buffer_body> parser;
  std::vector<char> block = std::vector<char>(block_bytes);
  bool has_begun = false;
  bool is_chunked = false;
};

http_transfer::http_transfer(const os::descriptor& socket, const http::request& head,
                             std::string received, http::header_list added_headers,
                             milliseconds patience)
    : state_(new state{socket.get(), std::move(received), std::move(added_headers), patience,
                       beast::iequals(head.headers.get("Expect").value_or(""), "100-continue")}) {
  auto& parser = state_->parser;
  parser.header_limit(max_head_bytes);
  parser.body_limit(std::numeric_limits<std::uint64_t>::max());
  beast::error_code parsed_before;
  parser.put(boost::asio::buffer(head_text(head.method + " / HTTP/1.1", head.headers)),
             parsed_before);
  parser.eager(true);
}

http_transfer::~http_transfer() {
  auto& own = *state_;
  ::shutdown(own.socket, SHUT_WR);
  for (const auto start = steady_clock::now();
       !own.parser.is_done() && elapsed_since(start) < lingering_time;) {
    if (!os::is_readable(own.socket, lingering_time) ||
        ::recv(own.socket, own.block.data(), own.block.size(), MSG_DONTWAIT) <= 0)
      break;
  }
}

std::optional<std::uint64_t> http_transfer::body_size() const {
  if (state_->parser.chunked()) return std::nullopt;
  return state_->parser.content_length().value_or(0);
}

std::string_view http_transfer::read() {
  auto& own = *state_;
  if (std::exchange(own.awaits_leave, false)) own.send("HTTP/1.1 100 Continue\r\n\r\n");
  while (!own.parser.is_done()) {
    auto& body = own.parser.get().body() = {own.block.data(), own.block.size()};
    beast::error_code error = beast::http::error::need_more;
    if (!own.unparsed.empty())
      own.unparsed.erase(0, own.parser.put(boost::asio::buffer(own.unparsed), error));
    if (body.size < own.block.size()) return {own.block.data(), own.block.size() - body.size};
    if (error == beast::http::error::need_more && own.unparsed.size() < max_head_bytes) {
      own.receive();
    } else if (error) {
      throw broken{fmt::format("This is not valid HTTP/1.1: {}.", error.message())};
    }
  }
  return {};
}

void http_transfer::respond(const http::response& response) {
  state_->send_head(response.status, response.headers, response.body.size());
  state_->send(response.body);
}

void http_transfer::begin(const http::response& head, std::optional<std::uint64_t> size) {
  state_->send_head(head.status, head.headers, size);
}

void http_transfer::write(std::string_view bytes) {
  if (bytes.empty()) return;
  state_->is_chunked ? state_->send(fmt::format("{:x}\r\n{}\r\n", bytes.size(), bytes))
                     : state_->send(bytes);
}

void http_transfer::finish() {
  if (state_->is_chunked) state_->send("0\r\n\r\n");
}

bool http_transfer::has_begun() const {
  return state_->has_begun;
}

int http_transfer::fd() const {
  return state_->socket;
}

}  // namespace bulkhead
