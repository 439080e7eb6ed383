#include "sandbox/network/program/exchange.hpp"

#include <boost/algorithm/string/predicate.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/buffer_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <deque>
#include <sstream>

#include "base/time.hpp"
#include "sandbox/network/program/secrets.hpp"
#include "sandbox/network/program/websocket_frames.hpp"
#include "sandbox/network/program/wire.hpp"

namespace bulkhead::gate {
namespace {

namespace http = boost::beast::http;
namespace ssl = asio::ssl;

constexpr std::uint32_t max_header_bytes = 64 << 10;
constexpr std::size_t block_bytes = 64 << 10;
constexpr std::size_t max_open_requests = 64;
constexpr milliseconds handshake_patience{30'000};

template <bool IsRequest>
struct message_reader : http::parser<IsRequest, http::buffer_body> {
  message_reader() {
    this->header_limit(max_header_bytes);
    this->body_limit(UINT64_MAX);
  }
};

struct side {
  explicit side(tcp::socket& socket) : stream(socket), unread(4 * block_bytes) {
    unread.reserve(block_bytes);
  }

  task<> write(std::string bytes) {
    co_await asio::async_write(stream, asio::buffer(bytes), or_throw);
  }
  /// False at the end.
  task<bool> await_bytes() {
    if (unread.size() > 0) co_return true;
    const auto [error, size] =
        co_await stream.async_read_some(unread.prepare(block_bytes), or_error);
    unread.commit(size);
    co_return !error;
  }

  wire stream;
  boost::beast::flat_buffer unread;
};

std::string text_of(const http::fields& fields) {
  std::string text;
  for (const auto& each : fields)
    text.append(each.name_string()).append(": ").append(each.value()).append("\r\n");
  return text + "\r\n";
}

std::string version_of(unsigned version) {
  return version == 10 ? "HTTP/1.0" : "HTTP/1.1";
}

std::string framed(const std::string& part, bool is_chunked) {
  if (!is_chunked || part.empty()) return part;
  std::ostringstream size;
  size << std::hex << part.size();
  return size.str() + "\r\n" + part + "\r\n";
}

bool has_other_coding(const http::fields& fields, http::field name, std::string_view plain) {
  const auto [first, end] = fields.equal_range(name);
  return std::any_of(first, end,
                     [&](const auto& each) { return !boost::iequals(each.value(), plain); });
}

/// A server may store the others, such as `Content-Type`, and show them in ways that we do not see.
bool may_carry_token(const http::fields::value_type& header) {
  if (header.name() == http::field::unknown)
    return !boost::icontains(header.name_string(), "-meta");
  return header.name() == http::field::authorization || header.name() == http::field::cookie;
}

template <bool IsRequest>
task<> copy_body(side& from, message_reader<IsRequest>& reader, side& to, secret_swap& swap) {
  const bool is_chunked = reader.chunked() && !reader.is_done();
  std::string block(reader.is_done() ? 0 : block_bytes, '\0');
  while (!reader.is_done()) {
    auto& body = reader.get().body();
    body.data = block.data();
    body.size = block.size();
    auto [error, size] = co_await http::async_read_some(from.stream, from.unread, reader, or_error);
    if (error == ssl::error::stream_truncated && reader.need_eof()) reader.put_eof(error);
    if (error && error != http::error::need_buffer) throw boost::system::system_error{error};
    const std::string_view part{block.data(), block.size() - body.size};
    co_await to.write(framed(swap.without_secrets(part), is_chunked));
  }
  auto rest = framed(swap.end_of_stream(), is_chunked);
  if (is_chunked) rest += "0\r\n\r\n";
  co_await to.write(std::move(rest));
}

task<> copy_frames(side& from, side& to, secret_swap& swap) {
  websocket_frames frames;
  while (co_await from.await_bytes()) {
    const std::string_view part{static_cast<const char*>(from.unread.data().data()),
                                from.unread.size()};
    auto ready = swap.without_secrets(part);
    if (frames.end_with(part)) ready += swap.end_of_stream();  // The next may be long in coming.
    from.unread.clear();
    co_await to.write(std::move(ready));
  }
}

/// The two directions run apart, since a server may answer before it has read all, or hang up.
class conversation {
 public:
  conversation(tcp::socket& inside, tcp::socket& outside, exchange_terms terms)
      : command_(inside),
        server_(outside),
        terms_(std::move(terms)),
        secrets_(terms_.credentials),
        changed_(inside.get_executor()) {}

  task<> run() {
    if (terms_.tls != nullptr) co_await open_tls();
    if (trouble_) {
      message_reader<true> unanswerable;
      co_await http::async_read_header(command_.stream, command_.unread, unanswerable, or_error);
      co_await end();
    } else {
      co_await (pass_requests() && pass_responses());
    }
  }

 private:
  task<> open_tls() {
    const alarm patience{server_.stream.get_executor(), handshake_patience,
                         [this] { server_.stream.interrupt(); }};
    auto name = terms_.server.without_port();
    auto toward_command = terms_.tls->toward_command(name);
    auto& near = command_.stream.add_tls(toward_command);
    if (const auto [error] = co_await near.async_handshake(ssl::stream_base::server, or_error);
        error) {
      throw gate_failure{
          "The gate opens TLS to this host to add a credential, and the program did "
          "not go on (" +
          error.message() + "). It must speak HTTP/1 and trust $SSL_CERT_FILE."};
    }
    const bool is_by_name =
        ::SSL_get_servername(near.native_handle(), TLSEXT_NAMETYPE_host_name) != nullptr;
    if (name == os::localhost && !is_by_name) name = terms_.server.address.text();
    auto& far = server_.stream.add_tls(terms_.tls->toward_servers());
    if (!os::ip_address::parse(name)) ::SSL_set_tlsext_host_name(far.native_handle(), name.c_str());
    if (::SSL_set1_host(far.native_handle(), name.c_str()) != 1)
      throw gate_failure{"It has no usable name."};
    const auto [error] = co_await far.async_handshake(ssl::stream_base::client, or_error);
    if (!error) co_return;
    const auto verified = ::SSL_get_verify_result(far.native_handle());
    trouble_ =
        "The server could not be verified, so it was sent nothing: " +
        (verified != X509_V_OK ? ::X509_verify_cert_error_string(verified) : error.message()) + '.';
  }

  /// Servers that share an address choose by this header, and would hand the secret to a stranger.
  bool is_for_server(const http::request_header<>& request) const {
    if (request.count(http::field::host) != 1 || request.method() == http::verb::connect ||
        request.method() == http::verb::trace ||
        !(request.target().starts_with('/') || request.target() == "*"))
      return false;
    std::string named{request[http::field::host]};
    if (named.find(':', named.rfind(']') + 1) == std::string::npos)
      named += ':' + std::to_string(terms_.server.port);
    const auto as_pattern = os::patterns_in({named});
    return !as_pattern.empty() && as_pattern.front().text() == terms_.server.with_port();
  }

  std::string header_for_server(const http::request_header<>& request) {
    http::fields fields;
    for (const auto& each : request) {
      const std::string value{each.value()};
      fields.insert(each.name_string(),
                    may_carry_token(each) ? secrets_.with_secrets(value) : value);
    }
    if (!boost::iequals(fields[http::field::upgrade], "websocket"))
      fields.erase(http::field::upgrade);
    if (!secrets_.empty()) {  // What is compressed cannot be searched.
      fields.set(http::field::accept_encoding, "identity");
      fields.erase(http::field::sec_websocket_extensions);
    }
    if (terms_.by && !terms_.by->authorization.empty())
      fields.set(http::field::proxy_authorization, terms_.by->authorization);
    is_upgrading_ = fields.count(http::field::upgrade) > 0;
    const auto origin = terms_.by ? "http://" + std::string{request[http::field::host]} : "";
    return std::string{request.method_string()} + ' ' + origin + std::string{request.target()} +
           ' ' + version_of(request.version()) + "\r\n" + text_of(fields);
  }

  /// False if it is too large.
  template <bool IsRequest>
  task<bool> read_header(side& from, message_reader<IsRequest>& reader) {
    const auto [error, size] =
        co_await http::async_read_header(from.stream, from.unread, reader, or_error);
    if (!error) co_return true;
    if (error != http::error::header_limit) throw boost::system::system_error{error};
    trouble_ = std::string{IsRequest ? "A request" : "The response"} + " has over " +
               std::to_string(max_header_bytes >> 10) + " KiB of headers.";
    co_return false;
  }

  task<> pass_requests() {
    secret_swap nothing{{}};
    try {
      while (!is_over_ && !is_upgraded_) {
        message_reader<true> reader;
        if (!co_await read_header(command_, reader)) break;
        if (!is_for_server(reader.get()) ||
            has_other_coding(reader.get(), http::field::transfer_encoding, "chunked")) {
          trouble_ =
              "A request on this connection was not plainly for this host, so it was not sent.";
          break;
        }
        open_requests_.push_back(reader.get().method());
        co_await server_.write(header_for_server(reader.get()));
        co_await copy_body(command_, reader, server_, nothing);
        while (!is_over_ && open_requests_.size() >= (is_upgrading_ ? 1 : max_open_requests))
          co_await changed_.wait();
      }
      if (is_upgraded_) co_await copy_frames(command_, server_, nothing);
    } catch (const boost::system::system_error& error) {
      // After a whole request a client may close its half, and after a part the server may answer.
      const bool is_answer_due = error.code() == http::error::end_of_stream ||
                                 error.code() == asio::error::broken_pipe ||
                                 error.code() == asio::error::connection_reset;
      if (!is_answer_due) open_requests_.clear();
    }
    has_last_request_ = true;
    if (open_requests_.empty()) server_.stream.interrupt();
  }

  task<> pass_responses() {
    bool is_whole = true;
    try {
      while (co_await server_.await_bytes()) {
        if (open_requests_.empty() || !co_await pass_response()) break;
      }
    } catch (const boost::system::system_error&) {
      is_whole = false;
    }
    is_over_ = true;
    changed_.notify();
    if (is_whole) co_await end();
    command_.stream.interrupt();
    server_.stream.interrupt();
  }

  /// Whether another may follow.
  task<bool> pass_response() {
    message_reader<false> reader;
    reader.skip(open_requests_.front() == http::verb::head);
    if (!co_await read_header(server_, reader)) co_return false;
    const auto& response = reader.get();
    if (!secrets_.empty() && !reader.is_done() &&
        (has_other_coding(response, http::field::content_encoding, "identity") ||
         has_other_coding(response, http::field::transfer_encoding, "chunked"))) {
      trouble_ =
          "The server compressed its response though asked not to, so it could hide a secret.";
      co_return false;
    }
    auto header = secrets_.without_secrets(
        version_of(response.version()) + ' ' + std::to_string(response.result_int()) + ' ' +
        std::string{response.reason()} + "\r\n" + text_of(response));
    co_await command_.write(header + secrets_.end_of_stream());
    is_upgraded_ = is_upgrading_ && response.result() == http::status::switching_protocols;
    if (response.result_int() < 200 && !is_upgraded_) co_return true;
    co_await copy_body(server_, reader, command_, secrets_);
    if (!open_requests_.empty()) open_requests_.pop_front();
    changed_.notify();
    if (is_upgraded_) co_await copy_frames(server_, command_, secrets_);
    co_return !is_upgraded_ && !reader.need_eof() && !(has_last_request_ && open_requests_.empty());
  }

  task<> end() {
    if (trouble_) {
      terms_.tell_trouble(*trouble_);
      const auto text = "Bulkhead's network gate: " + *trouble_ + '\n';
      const auto response = "HTTP/1.1 502 Not Passed On\r\nConnection: close\r\nContent-Length: " +
                            std::to_string(text.size()) + "\r\n\r\n" + text;
      co_await asio::async_write(command_.stream, asio::buffer(response), or_error);
    }
    co_await command_.stream.finish();
  }

  side command_;
  side server_;
  const exchange_terms terms_;
  secret_swap secrets_;
  change_signal changed_;
  std::deque<http::verb> open_requests_;
  std::optional<std::string> trouble_;
  bool is_upgrading_ = false;
  bool is_upgraded_ = false;
  bool has_last_request_ = false;
  bool is_over_ = false;
};

}  // namespace

tls_opener::tls_opener(const std::string& folder, std::vector<std::string> authorities)
    : authority_(folder), authorities_(std::move(authorities)) {}

tls_opener::~tls_opener() = default;

ssl::context tls_opener::toward_command(const std::string& server) const {
  ssl::context context{ssl::context::tls_server};
  ::SSL_CTX_use_certificate(context.native_handle(), authority_.certify(server).get());
  ::SSL_CTX_use_PrivateKey(context.native_handle(), authority_.servers_key().get());
  return context;
}

ssl::context& tls_opener::toward_servers() {
  if (toward_servers_) return *toward_servers_;
  auto made = std::make_unique<ssl::context>(ssl::context::tls_client);
  ::SSL_CTX_set_min_proto_version(made->native_handle(), TLS1_2_VERSION);
  made->set_verify_mode(ssl::verify_peer);
  made->set_default_verify_paths();
  for (error_code unreadable; const auto& path : authorities_)
    made->load_verify_file(path, unreadable);
  return *(toward_servers_ = std::move(made));
}

task<> exchange(tcp::socket& inside, tcp::socket& outside, exchange_terms terms) {
  conversation talk{inside, outside, std::move(terms)};
  co_await talk.run();
}

}  // namespace bulkhead::gate
