#include "transport/http/client_socket.hpp"

#include <fmt/format.h>

#include <boost/asio/io_context.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <span>

#include "transport/http/wire.hpp"

namespace bulkhead {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
using asio::ip::tcp;
using boost::system::error_code;

constexpr std::uint32_t max_header_bytes = 16 * 1024;
/// A body that nobody asked for is read and dropped up to this size, to keep the connection.
constexpr std::uint64_t max_skipped_bytes = std::uint64_t{64} * 1024;
constexpr std::size_t max_unsent_event_bytes = std::size_t{256} * 1024;
/// Proxies close a connection that has been silent for a while, commonly for a minute.
constexpr milliseconds longest_stream_silence{15'000};

/// Any thread may call it.
void send_to(socket_pool& pool, os::descriptor socket, std::string received) {
  ++pool.arriving_count;
  pool.loop.post([weak = pool.weak_from_this(), received = std::move(received),
                  held = std::make_shared<os::descriptor>(std::move(socket))]() mutable {
    const auto there = weak.lock();
    if (!there || !there->handle) return;
    --there->arriving_count;
    tcp::socket arrived{there->loop.context()};
    error_code error;
    arrived.assign(there->protocol, held->get(), error);
    if (error) return;
    held->release();
    serve_socket(*there, std::move(arrived), std::move(received));
  });
}

/// A read is out even while a request is being handled, to notice a hang-up.
class beast_socket final : public client_socket, public std::enable_shared_from_this<beast_socket> {
 public:
  beast_socket(socket_pool& pool, tcp::socket socket) : pool_(pool), socket_(std::move(socket)) {}

  void start(std::string received) {
    unparsed_ = std::move(received);
    error_code gone;
    is_from_loopback_ = socket_.remote_endpoint(gone).address().is_loopback();
    place_ = pool_.idle.insert(pool_.idle.end(), shared_from_this());
    pool_.publish();
    await_request(pool_.limits.read_timeout);
    proceed();
  }

  void close() override {
    if (std::exchange(phase_, phase::closed) == phase::closed) return;
    const auto self = shared_from_this();
    error_code ignored;
    socket_.close(ignored);
    timer_.reset();
    (is_busy_ ? pool_.busy : pool_.idle).erase(place_);
    pool_.publish();
    const auto tell = std::exchange(on_hang_up_, {});
    const auto ended = forget_exchange();
    if (tell) tell();
  }

 private:
  enum class phase { head, handling, body, flushing, skipping, lingering, closed };

  class exchange final : public http_exchange {
   public:
    explicit exchange(beast_socket& way) : way(&way) {}

    void read_body(body_guard guard, std::function<void()> then) override {
      if (way != nullptr) way->shared_from_this()->read_body(std::move(guard), std::move(then));
    }
    void respond(http::response response) override {
      if (way != nullptr) way->shared_from_this()->respond(response);
    }
    bool send_event(std::string_view data) override {
      const bool has_room = way != nullptr && way->unsent_.size() < max_unsent_event_bytes;
      if (has_room) way->shared_from_this()->stream(std::span{&data, 1}, false);
      return has_room;
    }
    void end_stream(const std::vector<std::string>& events) override {
      const std::vector<std::string_view> views{events.begin(), events.end()};
      if (way != nullptr) way->shared_from_this()->stream(views, true);
    }
    void on_hang_up(std::function<void()> then) override {
      if (way != nullptr) way->on_hang_up_ = std::move(then);
    }
    void take_over(taker then) override {
      if (way != nullptr) way->shared_from_this()->hand_over(std::move(then));
    }
    void pass_to(socket_pool& other) override {
      if (way == nullptr) return;
      take_over([&other, head = way->head_](os::descriptor socket, const std::string& rest) {
        send_to(other, std::move(socket), head + rest);
      });
    }

    beast_socket* way;  // Null once it is answered.
  };

  // Reading.

  void await_request(milliseconds patience) {
    phase_ = phase::head;
    parser_.emplace();
    head_.clear();
    parser_->header_limit(max_header_bytes);
    parser_->body_limit(std::numeric_limits<std::uint64_t>::max());  // The guard decides.
    expire_in(patience);
  }

  /// Does whatever the last event has made possible.
  void proceed() {
    if (std::exchange(is_proceeding_, true)) return;
    try {
      while (step()) {
      }
    } catch (const std::exception&) {
      refuse(500, "The server failed on this request.");
    }
    is_proceeding_ = false;
    write();
    if (phase_ != phase::closed && unparsed_.size() <= max_header_bytes) read();
  }

  bool step() {
    if (phase_ == phase::lingering) unparsed_.clear();
    if (phase_ == phase::flushing && sending_.empty() && unsent_.empty()) return end_exchange();
    if (phase_ != phase::head && phase_ != phase::body && phase_ != phase::skipping) return false;
    if (phase_ == phase::head ? parser_->is_header_done() : parser_->is_done())
      return finish_reading();
    if (phase_ == phase::head && !parser_->got_some()) {
      unparsed_.erase(0, unparsed_.find_first_not_of("\r\n"));  // Some clients end a body with one.
      if (!unparsed_.empty()) expire_in(pool_.limits.read_timeout);
    }
    return !unparsed_.empty() && parse();
  }

  bool parse() {
    error_code error;
    const auto taken = parser_->put(asio::buffer(unparsed_), error);
    if (phase_ == phase::head) head_.append(unparsed_, 0, taken);
    unparsed_.erase(0, taken);
    // Beast applies its limit only to what it is given at once.
    const bool is_head_too_large = head_.size() > max_header_bytes;
    const bool needs_more = error == beast::http::error::need_more;
    if (needs_more && !is_head_too_large && unparsed_.size() <= max_header_bytes) return false;
    if (needs_more || is_head_too_large || error == beast::http::error::header_limit) {
      refuse(431, fmt::format("The headers are over the limit of {} bytes.", max_header_bytes));
    } else if (error) {
      refuse(400, fmt::format("This is not valid HTTP/1.1: {}.", error.message()));
    } else if (phase_ == phase::body) {
      if (const auto refusal = guard_(parser_->get().body().size())) respond(*refusal);
    }
    return true;
  }

  bool finish_reading() {
    if (phase_ == phase::skipping) {
      await_request(pool_.limits.idle_timeout);
      return true;
    }
    const auto ended = std::exchange(phase_, phase::handling);
    deadline_.reset();
    if (ended == phase::head) {
      begin_exchange();
    } else {
      exchange_->request.body = std::move(parser_->get().body());
      std::exchange(on_body_, {})();
    }
    return true;
  }

  void begin_exchange() {
    const auto current = exchange_ = std::make_shared<exchange>(*this);
    const auto& head = parser_->get();
    current->request = {head.method_string(), head.target()};
    current->is_from_loopback = is_from_loopback_;
    for (const auto& field : head)
      current->request.headers.emplace_back(field.name_string(), field.value());
    keeps_alive_ = head.version() == 11 && parser_->keep_alive();
    // A proxy in front could see the end of such a body elsewhere.
    if (head.count(beast::http::field::transfer_encoding) > 0 && !parser_->chunked()) {
      return refuse(400, "The only transfer encoding is chunked.");
    }
    set_busy(true);
    pool_.handle(current);
  }

  void read_body(http_exchange::body_guard guard, std::function<void()> then) {
    if (const auto refusal = guard(parser_->content_length().value_or(0))) return respond(*refusal);
    guard_ = std::move(guard);
    on_body_ = std::move(then);
    phase_ = phase::body;
    expire_in(pool_.limits.read_timeout);
    if (awaits_leave()) unsent_ += "HTTP/1.1 100 Continue\r\n\r\n";
    proceed();
  }

  bool awaits_leave() const {
    return beast::iequals(parser_->get()[beast::http::field::expect], "100-continue");
  }

  /// A read that is out may have taken bytes, so it must come back first.
  void hand_over(http_exchange::taker then) {
    error_code error;
    if (is_reading_) {
      taker_ = std::move(then);
      socket_.cancel(error);
      return;
    }
    os::descriptor taken{socket_.release(error)};
    auto received = std::exchange(unparsed_, {});
    close();
    if (!error) then(std::move(taken), std::move(received));
  }

  void read() {
    if (is_reading_) return;
    // A peer that has finished sending is still owed the reply that is on its way.
    if (has_input_ended_) return is_writing_ ? void() : close();
    is_reading_ = true;
    socket_.async_read_some(asio::buffer(buffer_),
                            [self = shared_from_this()](const error_code& error, std::size_t size) {
                              self->is_reading_ = false;
                              if (self->taker_ && self->phase_ != phase::closed) {
                                self->unparsed_.append(self->buffer_.data(), size);
                                return self->hand_over(std::exchange(self->taker_, {}));
                              }
                              self->has_input_ended_ = error == asio::error::eof;
                              if (self->has_input_ended_) return self->read();
                              if (error || self->phase_ == phase::closed) return self->close();
                              self->unparsed_.append(self->buffer_.data(), size);
                              if (self->phase_ == phase::body) self->extend_deadline(size);
                              self->proceed();
                            });
  }

  // Writing.

  void refuse(unsigned status, std::string_view message) {
    if (phase_ == phase::closed) return;
    if (exchange_ && (exchange_->is_streaming || exchange_->way == nullptr)) return close();
    keeps_alive_ = false;
    respond(http::refusal(status, message));
  }

  void write_head(unsigned status, const http::header_list& headers) {
    ++pool_.responses[status];
    const bool can_skip_body =
        parser_->is_done() ||
        (keeps_alive_ && phase_ != phase::body && !awaits_leave() &&
         parser_->content_length().value_or(max_skipped_bytes) < max_skipped_bytes);
    keeps_alive_ &= can_skip_body;
    const auto reason = beast::http::obsolete_reason(static_cast<beast::http::status>(status));
    unsent_.append("HTTP/1.1 ")
        .append(std::to_string(status))
        .append(" ")
        .append(reason)
        .append("\r\n");
    const auto add = [&](const http::header_list& list) {
      for (const auto& [name, value] : list)
        unsent_.append(name).append(": ").append(value).append("\r\n");
    };
    add(headers);
    if (exchange_) add(exchange_->added_headers);
    unsent_ += "Cache-Control: no-store\r\nX-Content-Type-Options: nosniff\r\n";
    if (!keeps_alive_) unsent_ += "Connection: close\r\n";
  }

  void respond(const http::response& response) {
    write_head(response.status, response.headers);
    if (response.status != 204)
      unsent_.append("Content-Length: ")
          .append(std::to_string(response.body.size()))
          .append("\r\n");
    unsent_ += "\r\n";
    if (!exchange_ || exchange_->request.method != "HEAD") unsent_ += response.body;
    flush();
  }

  void stream(std::span<const std::string_view> events, bool is_last) {
    const bool has_chunks = parser_->get().version() == 11;
    if (!std::exchange(exchange_->is_streaming, true)) {
      write_head(200, {{"Content-Type", "text/event-stream"}, {"X-Accel-Buffering", "no"}});
      unsent_ += has_chunks ? "Transfer-Encoding: chunked\r\n\r\n" : "\r\n";
    }
    for (const auto data : events) {
      const auto event = data.empty() ? ":\n\n" : fmt::format("data: {}\n\n", data);
      unsent_ += has_chunks ? fmt::format("{:x}\r\n{}\r\n", event.size(), event) : event;
    }
    if (!is_last) {
      expire_in(stream_silence());
      return proceed();
    }
    if (has_chunks) unsent_ += "0\r\n\r\n";
    flush();
  }

  void flush() {
    if (exchange_) exchange_->way = nullptr;
    // No budget counts such a reply, so a peer that leaves it unread must not keep others out.
    if (!exchange_ || exchange_->held.empty()) set_busy(false);
    on_hang_up_ = {};
    phase_ = phase::flushing;
    expire_in(pool_.limits.read_timeout);
    proceed();
  }

  void write() {
    if (is_writing_ || phase_ == phase::closed || (sending_.empty() && unsent_.empty())) return;
    is_writing_ = true;
    // After the other replies that are ready. Sent together, they wake a proxy once and not each.
    pool_.loop.post([self = shared_from_this()] { self->send(); });
  }

  void send() {
    if (sending_.empty()) sending_.swap(unsent_);
    socket_.async_write_some(
        asio::buffer(sending_) + sent_,
        [self = shared_from_this()](const error_code& error, std::size_t size) {
          self->is_writing_ = false;
          if (error || self->phase_ == phase::closed) return self->close();
          self->note_sent(size);
          self->proceed();
        });
  }

  void note_sent(std::size_t size) {
    // The first write only fills the kernel's buffer, which shows nothing of the peer.
    if (sent_ > 0 && phase_ == phase::flushing) extend_deadline(size);
    if ((sent_ += size) < sending_.size()) return;
    sending_.resize(sent_ = 0);
    if (sending_.capacity() > max_header_bytes) sending_.shrink_to_fit();
  }

  bool end_exchange() {
    forget_exchange();
    set_busy(false);
    expire_in(pool_.limits.read_timeout);
    // Closing with input unread would reset the connection, and might lose the response.
    phase_ = keeps_alive_ ? phase::skipping : phase::lingering;
    error_code ignored;
    if (!keeps_alive_) socket_.shutdown(tcp::socket::shutdown_send, ignored);
    return true;
  }

  std::shared_ptr<exchange> forget_exchange() {
    if (exchange_) exchange_->way = nullptr;
    on_body_ = {};
    guard_ = {};
    return std::exchange(exchange_, {});
  }

  void set_busy(bool is_busy) {
    auto& from = std::exchange(is_busy_, is_busy) ? pool_.busy : pool_.idle;
    auto& to = is_busy ? pool_.busy : pool_.idle;
    to.splice(to.end(), from, place_);
    if (!is_busy) idle_since = steady_clock::now();
    pool_.publish();
  }

  // Time. The timer is moved only when it would fire too late.

  void expire_in(milliseconds time) {
    deadline_ = steady_clock::now() + time;
    if (!timer_ || *deadline_ < timer_due_) set_timer();
  }

  milliseconds stream_silence() const {
    return std::clamp(pool_.limits.idle_timeout / 5, milliseconds{10}, longest_stream_silence);
  }

  void break_silence() {
    if (!exchange_->send_event({})) expire_in(stream_silence());
  }

  void extend_deadline(std::size_t bytes) {
    if (deadline_) *deadline_ += time_per_byte * bytes;
  }

  void set_timer() {
    timer_due_ = *deadline_;
    timer_ =
        pool_.loop.after(std::chrono::ceil<milliseconds>(timer_due_ - steady_clock::now()), [this] {
          const auto self = shared_from_this();
          timer_.reset();
          if (!deadline_) return;
          if (*deadline_ > steady_clock::now()) return set_timer();
          if (phase_ == phase::handling) return break_silence();  // Only a stream has a deadline.
          const bool is_in_request =
              phase_ == phase::body || (phase_ == phase::head && parser_->got_some());
          is_in_request ? refuse(408, "The request came too slowly (read_timeout_ms).") : close();
        });
  }

  socket_pool& pool_;
  tcp::socket socket_;
  std::list<std::shared_ptr<client_socket>>::iterator place_;
  phase phase_ = phase::head;
  bool is_from_loopback_ = false;
  bool is_busy_ = false;
  bool is_reading_ = false;
  bool has_input_ended_ = false;
  bool is_writing_ = false;
  bool is_proceeding_ = false;
  bool keeps_alive_ = false;

  std::array<char, 8192> buffer_;
  std::string unparsed_;
  std::string head_;  // As it came, for another pool to read again.
  std::optional<beast::http::request_parser<beast::http::string_body>> parser_;
  std::shared_ptr<exchange> exchange_;
  http_exchange::body_guard guard_;
  std::function<void()> on_body_;
  std::function<void()> on_hang_up_;
  http_exchange::taker taker_;

  std::string sending_;  // Asio reads this one, so new bytes gather in the next.
  std::string unsent_;
  std::size_t sent_ = 0;

  std::optional<steady_clock::time_point> deadline_;
  steady_clock::time_point timer_due_;
  os::subscription timer_;
};

}  // namespace

void serve_socket(socket_pool& pool, tcp::socket socket, std::string received) {
  std::make_shared<beast_socket>(pool, std::move(socket))->start(std::move(received));
}

}  // namespace bulkhead
