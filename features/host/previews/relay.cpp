#include "features/host/previews/relay.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/predicate.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/write.hpp>

#include "transport/http/wire.hpp"

namespace bulkhead {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

constexpr std::size_t block_bytes = 16'384;

void set_connection(http::header_list& headers, bool is_upgrade) {
  std::erase_if(headers, [](const auto& each) {
    // The last are orders to nginx.
    return boost::iequals(each.first, "Connection") || boost::iequals(each.first, "Keep-Alive") ||
           boost::istarts_with(each.first, "X-Accel-");
  });
  headers.emplace_back("Connection", is_upgrade ? "Upgrade" : "close");
}

std::string bad_gateway(std::string_view cause) {
  auto answer = http::refusal(502, cause, {{"Connection", "close"}});
  answer.headers.emplace_back("Content-Length", std::to_string(answer.body.size()));
  return response_head_text(answer) + answer.body;
}

class relayed_visit : public std::enable_shared_from_this<relayed_visit> {
 public:
  relayed_visit(os::event_loop& loop, os::descriptor visitor, std::function<void()> on_end)
      : loop_(loop),
        visitor_(loop.context(), tcp::v4(), visitor.release()),
        server_(loop.context()),
        on_end_(std::move(on_end)) {}

  void start(os::descriptor server, http::request request, const std::string& received) {
    if (server) server_.assign(tcp::v4(), server.release());
    asks_upgrade_ = request.headers.get("Upgrade").has_value();
    set_connection(request.headers, asks_upgrade_);
    upward_ =
        head_text(fmt::format("{} {} HTTP/1.1", request.method, request.target), request.headers) +
        received;
    send_up();
    read_server();
    // While the server neither reads nor answers, nothing else would notice that we were cut off.
    visitor_.async_wait(tcp::socket::wait_error,
                        [self = shared_from_this()](const error_code&) { self->close(); });
  }

  void drop() {
    on_end_ = {};
    close();
    timer_.reset();
  }

 private:
  /// If the server takes no more, the visitor is still read, to notice its end.
  void send_up() {
    asio::async_write(
        server_, asio::buffer(upward_),
        [self = shared_from_this()](const error_code&, std::size_t) { self->read_visitor(); });
  }

  void read_visitor() {
    upward_.resize(block_bytes);
    visitor_.async_read_some(asio::buffer(upward_), [self = shared_from_this()](
                                                        const error_code& error, std::size_t size) {
      self->upward_.resize(size);
      error ? self->close() : self->send_up();
    });
  }

  void read_server() {
    server_.async_read_some(asio::buffer(block_),
                            [self = shared_from_this()](const error_code& error, std::size_t size) {
                              if (error && self->has_answered_) return self->linger();
                              if (error)
                                return self->fail("No job of this tenant answers on that port.");
                              self->pass_down({self->block_.data(), size});
                            });
  }

  void pass_down(std::string_view bytes) try {
    unparsed_ += bytes;
    downward_.clear();
    while (auto head = has_answered_ ? std::nullopt : take_response_head(unparsed_)) {
      if (head->status == 101 && !asks_upgrade_)
        throw std::runtime_error{"no upgrade was asked for"};
      if (head->status < 200 && head->status != 101 && head->status != 100) continue;
      has_answered_ = head->status != 100;
      if (has_answered_) set_connection(head->headers, head->status == 101);
      downward_ += response_head_text(has_answered_ ? *head : http::response{100});
    }
    if (has_answered_) downward_ += std::exchange(unparsed_, {});
    asio::async_write(visitor_, asio::buffer(downward_),
                      [self = shared_from_this()](const error_code& error, std::size_t) {
                        error ? self->close() : self->read_server();
                      });
  } catch (const std::runtime_error& error) {
    fail(fmt::format("The job's answer is not HTTP: {}.", error.what()));
  }

  void fail(std::string_view cause) {
    downward_ = bad_gateway(cause);
    asio::async_write(
        visitor_, asio::buffer(downward_),
        [self = shared_from_this()](const error_code&, std::size_t) { self->linger(); });
  }

  void linger() {
    if (!visitor_.is_open()) return;
    error_code ignored;
    server_.close(ignored);
    visitor_.shutdown(tcp::socket::shutdown_send, ignored);
    timer_ = loop_.after(lingering_time, [weak = weak_from_this()] {
      if (const auto self = weak.lock()) self->close();
    });
  }

  void close() {
    error_code ignored;
    visitor_.close(ignored);
    server_.close(ignored);
    if (on_end_) std::exchange(on_end_, {})();
  }

  os::event_loop& loop_;
  tcp::socket visitor_;
  tcp::socket server_;
  std::function<void()> on_end_;
  os::subscription timer_;
  bool asks_upgrade_ = false;
  bool has_answered_ = false;
  std::string upward_;
  std::string downward_;
  std::string unparsed_;
  std::array<char, block_bytes> block_{};
};

}  // namespace

os::subscription relay(os::event_loop& loop, os::descriptor visitor, os::descriptor server,
                       http::request request, const std::string& received,
                       std::function<void()> on_end) {
  const auto visit = std::make_shared<relayed_visit>(loop, std::move(visitor), std::move(on_end));
  visit->start(std::move(server), std::move(request), received);
  return {visit.get(), [visit](void*) { visit->drop(); }};
}

}  // namespace bulkhead
