#include "transport/http/client.hpp"

#include <fmt/core.h>

#include <boost/asio/connect.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>

#include "base/descriptor.hpp"

namespace bulkhead::os {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
using asio::ip::tcp;
using boost::system::error_code;

constexpr std::uint32_t max_header_bytes = 64 * 1024;

std::string head_of(const http::request& request, const http::authority& host) {
  auto text = fmt::format("{} {} HTTP/1.1\r\n", request.method, request.target);
  auto headers = request.headers;
  if (!headers.get("Host")) headers.emplace_back("Host", host.text());
  if (request.method == "POST")
    headers.emplace_back("Content-Length", std::to_string(request.body.size()));
  for (const auto& [name, value] : headers) {
    if (value.find_first_of("\r\n") != std::string::npos) {
      throw std::runtime_error{fmt::format("the header {} has a line end in it", name)};
    }
    text += fmt::format("{}: {}\r\n", name, value);
  }
  return text + "\r\n";
}

asio::ssl::context& trusted_authorities() {
  static auto context = [] {
    asio::ssl::context made{asio::ssl::context::tls_client};
    made.set_default_verify_paths();
    made.set_verify_mode(asio::ssl::verify_peer);
    return made;
  }();
  return context;
}

}  // namespace

class http_client::link {
 public:
  /// A server that has closed an idle connection has made it readable.
  bool is_usable() { return is_reusable_ && !is_readable(socket_.native_handle()); }

  http::response exchange(const http::url& origin, const http::request& request,
                          const bounds& limits, const body_reader& reader) {
    limits_ = limits;
    deadline_ = steady_clock::now() + limits.time;
    is_reusable_ = false;
    const std::stop_callback on_stop{limits.stop, [this] { context_.stop(); }};
    if (!socket_.is_open()) connect(origin);
    const auto bytes = head_of(request, origin.authority) + request.body;
    require(await([&](const completion& done) {
      tls_ ? asio::async_write(*tls_, asio::buffer(bytes), done)
           : asio::async_write(socket_, asio::buffer(bytes), done);
    }));
    for (;;) {
      if (auto response = read_response(reader)) return std::move(*response);
    }
  }

 private:
  using completion = std::function<void(const error_code&, std::size_t)>;
  using parser = beast::http::response_parser<beast::http::string_body>;

  static void require(const error_code& error) {
    if (error) throw std::runtime_error{error.message()};
  }

  /// After this throws, the link is only destroyed, so the operation never resumes.
  error_code await(const std::function<void(const completion&)>& start) {
    std::optional<error_code> outcome;
    start([&](const error_code& error, std::size_t size) {
      outcome = error;
      transferred_ = size;
    });
    context_.restart();
    if (!limits_.stop.stop_requested()) context_.run_until(deadline_);
    if (outcome) return *outcome;
    throw std::runtime_error{
        limits_.stop.stop_requested() ? "stopped" : "no answer within " + readable(limits_.time)};
  }

  void connect(const http::url& origin) {
    const auto& host = origin.authority.host;
    const auto port = std::to_string(origin.authority.port.value_or(origin.is_secure ? 443 : 80));
    error_code unknown;
    const auto addresses =
        tcp::resolver{context_}.resolve(host, port, tcp::resolver::numeric_service, unknown);
    require(unknown);
    require(await([&](const completion& done) {
      asio::async_connect(socket_, addresses,
                          [done](const error_code& error, const auto&) { done(error, 0); });
    }));
    socket_.set_option(tcp::no_delay{true});
    if (!origin.is_secure) return;
    tls_.emplace(socket_, trusted_authorities());
    tls_->set_verify_callback(asio::ssl::host_name_verification{host});
    if (!origin.authority.is_numeric())
      SSL_set_tlsext_host_name(tls_->native_handle(), host.c_str());
    require(await([&](const completion& done) {
      tls_->async_handshake(asio::ssl::stream_base::client,
                            [done](const error_code& error) { done(error, 0); });
    }));
  }

  /// Gives the parser what it can take, reading first if that is nothing.
  void feed(parser& incoming) {
    error_code error = beast::http::error::need_more;
    if (!unparsed_.empty()) unparsed_.erase(0, incoming.put(asio::buffer(unparsed_), error));
    if (error != beast::http::error::need_more) return require(error);
    if (unparsed_.size() > max_header_bytes) require(beast::http::error::header_limit);
    error = await([&](const completion& done) {
      tls_ ? tls_->async_read_some(asio::buffer(buffer_), done)
           : socket_.async_read_some(asio::buffer(buffer_), done);
    });
    unparsed_.append(buffer_.data(), transferred_);
    if (error == asio::error::eof && incoming.got_some()) incoming.put_eof(error);
    require(error);
  }

  /// Empty if it was an interim one, such as 103 Early Hints.
  std::optional<http::response> read_response(const body_reader& reader) {
    parser incoming;
    incoming.header_limit(max_header_bytes);
    incoming.body_limit(limits_.max_body_bytes);
    while (!incoming.is_header_done()) feed(incoming);
    if (incoming.get().result_int() / 100 == 1) return std::nullopt;
    http::response response{incoming.get().result_int()};
    for (const auto& field : incoming.get())
      response.headers.emplace_back(field.name_string(), field.value());
    auto& body = incoming.get().body();
    for (bool is_wanted = true; is_wanted && !incoming.is_done();) {
      feed(incoming);
      if (!reader || body.empty()) continue;
      is_wanted = reader(response, body);
      body.clear();
    }
    is_reusable_ = incoming.is_done() && incoming.keep_alive() && unparsed_.empty();
    response.body = std::move(body);
    return response;
  }

  asio::io_context context_{1};
  tcp::socket socket_{context_};
  std::optional<asio::ssl::stream<tcp::socket&>> tls_;
  bounds limits_;
  steady_clock::time_point deadline_;
  std::array<char, 16384> buffer_{};
  std::size_t transferred_ = 0;
  std::string unparsed_;
  bool is_reusable_ = false;
};

http_client::http_client(http::url origin) : origin_(std::move(origin)) {}

http_client::~http_client() = default;

http::response http_client::send(const http::request& request, const bounds& limits,
                                 const body_reader& reader) {
  if (!link_ || !link_->is_usable()) link_ = std::make_unique<link>();
  try {
    auto response = link_->exchange(origin_, request, limits, reader);
    if (!link_->is_usable()) link_.reset();
    return response;
  } catch (const std::runtime_error& error) {
    link_.reset();
    throw std::runtime_error{fmt::format("{}: {}", origin_.origin(), error.what())};
  }
}

}  // namespace bulkhead::os
