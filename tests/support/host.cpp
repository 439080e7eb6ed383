#include "support/host.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>

#include "messages/line_framer.hpp"
#include "messages/mcp_http.hpp"

namespace bulkhead::testing {
namespace {

constexpr milliseconds patience{60'000};
constexpr std::uint64_t any_size = std::uint64_t{1} << 30;

pid_t start_host(const scratch& place, program_options options) {
  // This keeps it from the account's subordinate ids, whose files a test could not remove.
  options.program.insert(options.program.begin(), {"setpriv", "--no-new-privs"});
  const auto nowhere = os::open_file("/dev/null", O_RDWR);
  const auto errors = os::open_file(place.base / "host.err", O_WRONLY | O_CREAT | O_TRUNC);
  return start_program(place, {"host", "--listen", "127.0.0.1:0"}, options,
                       {nowhere.get(), nowhere.get(), errors.get()});
}

std::vector<json> reloads_in(const scratch& place) {
  auto events = place.events();
  std::erase_if(events, [](const json& each) {
    return each["event"] != "reload" && each["event"] != "reload_failed";
  });
  return events;
}

}  // namespace

std::string tenant_table(const scratch& place, const std::string& name, const std::string& more) {
  fs::create_directories(place.base / name);
  return fmt::format("[tenants.{0}]\nroots = ['{0}']\n{1}\n", name, more);
}

hosted::hosted(const scratch& place, const program_options& options)
    : place_(place), pid_(start_host(place, options)) {
  std::string said;
  eventually([&] {
    said = read_file(place.base / "host.err");
    while (said.find('\n') != std::string::npos && said.find("tenant_trouble") < said.find('\n'))
      said.erase(0, said.find('\n') + 1);
    return said.find('\n') != std::string::npos;
  });
  const auto started = json::parse(said.substr(0, said.find('\n')), nullptr, false);
  if (!started.contains("listen")) throw std::runtime_error{"the host did not start: " + said};
  url_.authority = http::authority::parse(started["listen"].get<std::string>()).value();
}

hosted::~hosted() {
  if (pid_ == 0) return;
  ::kill(pid_, SIGKILL);
  await_exit();
}

const std::string& hosted::token_of(const std::string& tenant) {
  auto& token = tokens_[tenant];
  if (token.empty()) {
    token = run_program(place_, {"token", "create", tenant}).out;
    token.resize(token.find('\n'));
  }
  return token;
}

http::response hosted::send(const http::request& request) const {
  return os::http_client{url_}.send(request, {patience, any_size});
}

http::request hosted::request_for(const std::string& tenant, const json& message,
                                  http::header_list headers) {
  if (!headers.get("Authorization"))
    headers.emplace_back("Authorization", "Bearer " + token_of(tenant));
  if (!headers.get("Content-Type")) headers.emplace_back("Content-Type", "application/json");
  return {"POST", "/t/" + tenant + "/mcp", std::move(headers), message.dump()};
}

tool_reply hosted::call(const std::string& tenant, const std::string& tool, json arguments) {
  return tool_reply{json::parse(post(tenant, call_request(1, tool, std::move(arguments))).body)};
}

std::string hosted::begin_session(const std::string& tenant) {
  const auto response = post(tenant, request(0, "initialize", {{"protocolVersion", "2025-11-25"}}));
  return std::string{response.headers.get(mcp::session_header).value()};
}

http::response hosted::get_as_admin(const std::string& path) {
  return send({"GET", path, {{"Authorization", "Bearer " + token_of("--admin")}}});
}

http::response hosted::ask_api(const std::string& method, const std::string& rest,
                               const json& body) {
  return send({method,
               "/v1/tenants" + rest,
               {{"Authorization", "Bearer " + token_of("--admin")}},
               body.is_null() ? "" : body.dump()});
}

json hosted::make_tenant(const std::string& name, json more) {
  more["name"] = name;
  const auto response = ask_api("POST", "", more);
  if (response.status != 201) throw std::runtime_error{response.body};
  auto fields = json::parse(response.body);
  tokens_[name] = fields["token"];
  return fields;
}

http::response hosted::ask_as(const std::string& tenant, const std::string& method,
                              const std::string& rest, std::string body) {
  return send({method,
               "/t/" + tenant + '/' + rest,
               {{"Authorization", "Bearer " + token_of(tenant)}},
               std::move(body)});
}

json hosted::reload() const {
  const auto earlier = reloads_in(place_).size();
  ::kill(pid_, SIGHUP);
  eventually([&] { return reloads_in(place_).size() > earlier; });
  return reloads_in(place_).at(earlier);
}

http_session::http_session(hosted& host, const std::string& tenant)
    : url_(host.url()),
      form_(host.request_for(tenant, {}, {{mcp::session_header, host.begin_session(tenant)}})),
      relay_([this] { relay(); }) {}

http_session::~http_session() {
  stop_.request_stop();
  client_.close_input();
  client_.close_output();
  relay_.join();
}

void http_session::relay() {
  line_framer lines{any_size};
  std::array<char, 65536> block{};
  for (ssize_t size = 0; (size = ::read(requests_.read.get(), block.data(), block.size())) > 0;) {
    for (std::string_view rest{block.data(), static_cast<std::size_t>(size)};
         auto line = lines.take(rest);) {
      const std::lock_guard lock{mutex_};
      ++open_;
      std::thread{[this, text = std::move(line->text)] { post(text); }}.detach();
    }
  }
  std::unique_lock lock{mutex_};
  all_answered_.wait(lock, [&] { return open_ == 0; });
  replies_.write = {};
}

void http_session::post(const std::string& line) {
  auto request = form_;
  request.body = line;
  try {
    const auto reply =
        os::http_client{url_}.send(request, {patience, any_size, stop_.get_token()}).body;
    const std::lock_guard lock{writing_};
    if (!reply.empty()) os::write_all(replies_.write.get(), reply + '\n');
  } catch (const std::runtime_error&) {
    // The host was killed, or the test is over. Whoever still awaits this reply fails.
  }
  const std::lock_guard lock{mutex_};
  --open_;
  all_answered_.notify_all();
}

raw_peer::raw_peer(const http::url& to)
    : socket_(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  const sockaddr_in address{AF_INET, htons(to.authority.port.value()), {htonl(INADDR_LOOPBACK)}};
  os::checked(::connect(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
              "connect");
}

void raw_peer::send(std::string_view bytes) const {
  os::write_all(socket_.get(), bytes);
}

void raw_peer::send(const http::request& request) const {
  auto head = fmt::format("{} {} HTTP/1.1\r\nHost: localhost\r\n", request.method, request.target);
  for (const auto& [name, value] : request.headers) head += fmt::format("{}: {}\r\n", name, value);
  if (!request.headers.get("Content-Length") && !request.headers.get("Transfer-Encoding")) {
    head += fmt::format("Content-Length: {}\r\n", request.body.size());
  }
  send(head + "\r\n" + request.body);
}

void raw_peer::send_until_blocked() const {
  const std::string filler(65536, 'x');
  for (pollfd room{socket_.get(), POLLOUT, 0};
       ::poll(&room, 1, 200) > 0 && room.revents == POLLOUT;)
    ::send(socket_.get(), filler.data(), filler.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
}

void raw_peer::finish_sending() const {
  ::shutdown(socket_.get(), SHUT_WR);
}

const std::string& raw_peer::await(std::string_view wanted) {
  while (received_.find(wanted) == std::string::npos) {
    if (!os::is_readable(socket_.get(), patience))
      throw std::runtime_error{"nothing came after " + received_};
    std::array<char, 65536> block{};
    const auto size = ::read(socket_.get(), block.data(), block.size());
    if (size <= 0) break;
    received_.append(block.data(), static_cast<std::size_t>(size));
  }
  return received_;
}

json stateless(json message) {
  message["params"]["_meta"][mcp::revision_key] = mcp::stateless_revision;
  message["params"]["_meta"][mcp::capabilities_key] = json::object();
  return message;
}

http::header_list mirrored_headers(const json& message) {
  http::header_list headers{{mcp::revision_header, std::string{mcp::stateless_revision}},
                            {"Mcp-Method", message["method"]}};
  if (message["params"].contains("name"))
    headers.emplace_back("Mcp-Name", message["params"]["name"]);
  return headers;
}

}  // namespace bulkhead::testing
