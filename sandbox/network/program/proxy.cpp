#include "sandbox/network/program/proxy.hpp"

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <boost/url/parse.hpp>

#include "base/base64.hpp"

namespace bulkhead::gate {
namespace {

constexpr std::uint16_t ssh_port = 22;
constexpr std::size_t max_answer_bytes = 16'384;

/// In `no_proxy`, a name stands for those below it too.
bool is_excepted(const std::string& exceptions, const os::destination& wanted) {
  std::vector<std::string> words;
  for (auto word : boost::split(words, exceptions, boost::is_any_of(", "))) {
    if (word == "*") return true;
    word.erase(0, word.find_first_not_of("*."));
    for (const auto& pattern : os::patterns_in({word, "*." + word})) {
      if (pattern.covers(wanted)) return true;
    }
  }
  return false;
}

}  // namespace

std::optional<proxy> proxy_for(const proxy_settings& settings, const os::destination& wanted) {
  auto written = wanted.port == http_port ? settings.for_http : settings.for_https;
  if (written.empty() || wanted.name == os::localhost || wanted.port == ssh_port ||
      is_excepted(settings.exceptions, wanted))
    return std::nullopt;
  if (written.find("://") == std::string::npos) written.insert(0, "http://");
  const auto url = boost::urls::parse_uri(written);
  if (!url || url->scheme_id() != boost::urls::scheme::http) {
    if (!is_of_the_web(wanted.port)) return std::nullopt;
    throw gate_failure{
        "The user's proxy, as in https_proxy or git's settings, is not of the form "
        "http://HOST:PORT. No other kind works."};
  }
  proxy found{
      {.name = url->host_address(), .port = url->has_port() ? url->port_number() : http_port}};
  if (url->has_userinfo())
    found.authorization = "Basic " + to_base64(url->user() + ':' + url->password());
  return found;
}

task<std::optional<std::string>> open_tunnel(tcp::socket& socket, proxy by,
                                             os::destination wanted) {
  auto request =
      "CONNECT " + wanted.with_port() + " HTTP/1.1\r\nHost: " + wanted.with_port() + "\r\n";
  if (!by.authorization.empty()) request += "Proxy-Authorization: " + by.authorization + "\r\n";
  co_await asio::async_write(socket, asio::buffer(request += "\r\n"), or_throw);
  // A byte at a time, since what follows is the server's and must stay in the socket.
  std::string answer;
  for (char byte = 0; !answer.ends_with("\r\n\r\n") && answer.size() < max_answer_bytes;
       answer += byte)
    co_await asio::async_read(socket, asio::buffer(&byte, 1), or_throw);
  if (!answer.ends_with("\r\n\r\n"))
    co_return "its answer has over " + std::to_string(max_answer_bytes >> 10) + " KiB of headers";
  answer.resize(std::min(answer.find('\r'), answer.size()));
  if (answer.starts_with("HTTP/1.") && answer.find(" 2") == answer.find(' '))
    co_return std::nullopt;
  co_return answer;
}

}  // namespace bulkhead::gate
