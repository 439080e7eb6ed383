#include "transport/http/client.hpp"

#include <curl/curl.h>
#include <fmt/core.h>
#include <openssl/ssl.h>

#include <boost/algorithm/string/trim.hpp>
#include <climits>
#include <cstring>

#include "base/shared_library.hpp"

namespace bulkhead::os {
namespace {

constexpr std::size_t max_header_bytes = std::size_t{64} * 1024;

struct curl_functions {
  shared_library library{"libcurl.so.4", "install the package libcurl4"};
  BULKHEAD_IMPORT(library, curl_global_init);
  BULKHEAD_IMPORT(library, curl_easy_init);
  BULKHEAD_IMPORT(library, curl_easy_setopt);
  BULKHEAD_IMPORT(library, curl_easy_getinfo);
  BULKHEAD_IMPORT(library, curl_easy_strerror);
  BULKHEAD_IMPORT(library, curl_easy_cleanup);
  BULKHEAD_IMPORT(library, curl_multi_init);
  BULKHEAD_IMPORT(library, curl_multi_add_handle);
  BULKHEAD_IMPORT(library, curl_multi_perform);
  BULKHEAD_IMPORT(library, curl_multi_poll);
  BULKHEAD_IMPORT(library, curl_multi_wakeup);
  BULKHEAD_IMPORT(library, curl_multi_info_read);
  BULKHEAD_IMPORT(library, curl_multi_strerror);
  BULKHEAD_IMPORT(library, curl_multi_cleanup);
  BULKHEAD_IMPORT(library, curl_slist_append);
  BULKHEAD_IMPORT(library, curl_slist_free_all);
  BULKHEAD_IMPORT(library, curl_url);
  BULKHEAD_IMPORT(library, curl_url_set);
  BULKHEAD_IMPORT(library, curl_url_get);
  BULKHEAD_IMPORT(library, curl_url_cleanup);
  BULKHEAD_IMPORT(library, curl_free);
  BULKHEAD_IMPORT(library, SSL_CTX_ctrl);
  BULKHEAD_IMPORT(library, X509_STORE_new);
  BULKHEAD_IMPORT(library, X509_STORE_set_default_paths);
  CURLcode readiness = curl_global_init(CURL_GLOBAL_DEFAULT);
};

const curl_functions& curl() {
  static const curl_functions loaded;
  return loaded;
}

/// OpenSSL's own list heeds SSL_CERT_FILE and SSL_CERT_DIR, and is read once. libcurl's heeds
/// neither, and is read again for each connection.
CURLcode trust_system_authorities(CURL* /*request*/, void* context, void* /*nothing*/) {
  static auto* const authorities = [] {
    auto* made = curl().X509_STORE_new();
    curl().X509_STORE_set_default_paths(made);
    return made;
  }();
  curl().SSL_CTX_ctrl(static_cast<SSL_CTX*>(context), SSL_CTRL_SET_VERIFY_CERT_STORE, 1,
                      authorities);
  return CURLE_OK;
}

/// One request and its response.
class transfer {
 public:
  transfer(const http::url& origin, const http::request& request, const http_client::bounds& limits,
           const http_client::body_reader& reader)
      : limits_(limits), reader_(reader) {
    set(CURLOPT_URL, origin.origin().c_str());
    set(CURLOPT_PROXY, "");  // Not even one that the environment names.
    set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_CAINFO, nullptr);
    set(CURLOPT_CAPATH, nullptr);
    set(CURLOPT_SSL_CTX_FUNCTION, trust_system_authorities);
    set(CURLOPT_MAXFILESIZE_LARGE,
        static_cast<curl_off_t>(std::min<std::uint64_t>(limits.max_body_bytes, INT64_MAX)));
    set(CURLOPT_ERRORBUFFER, cause_.data());
    set(CURLOPT_PREREQFUNCTION, before_sending);
    set(CURLOPT_HEADERFUNCTION, receive<&transfer::take_header>);
    set(CURLOPT_WRITEFUNCTION, receive<&transfer::take_body>);
    for (const auto option : {CURLOPT_PREREQDATA, CURLOPT_HEADERDATA, CURLOPT_WRITEDATA})
      set(option, this);
    describe(request);
  }

  /// `connections` keeps the connection afterwards.
  http::response run(CURLM* connections) {
    const std::stop_callback on_stop{limits_.stop, [&] { curl().curl_multi_wakeup(connections); }};
    const auto deadline = steady_clock::now() + limits_.time;
    require(curl().curl_multi_add_handle(connections, handle_.get()));
    for (int count = 0; !limits_.stop.stop_requested();) {
      require(curl().curl_multi_perform(connections, &count));
      if (const auto* ending = curl().curl_multi_info_read(connections, &count))
        return finish(ending->data.result);
      const auto left = std::chrono::ceil<milliseconds>(deadline - steady_clock::now()).count();
      if (left <= 0) throw std::runtime_error{"no answer within " + readable(limits_.time)};
      const auto wait_ms = static_cast<int>(std::min<std::int64_t>(left, INT_MAX));
      require(curl().curl_multi_poll(connections, nullptr, 0, wait_ms, nullptr));
    }
    throw std::runtime_error{"stopped"};
  }

 private:
  template <class Value>
  void set(CURLoption option, Value value) {
    require(curl().curl_easy_setopt(handle_.get(), option, value));
  }

  long number(CURLINFO fact) const {
    long value = 0;
    curl().curl_easy_getinfo(handle_.get(), fact, &value);
    return value;
  }

  void require(CURLcode result) const {
    if (result == CURLE_OK) return;
    if (result == CURLE_FILESIZE_EXCEEDED)
      throw std::runtime_error{fmt::format("its answer is over {} bytes", limits_.max_body_bytes)};
    if (const auto code = static_cast<int>(number(CURLINFO_OS_ERRNO));
        code != 0 && result == CURLE_COULDNT_CONNECT)
      throw std::runtime_error{std::strerror(code)};
    throw std::runtime_error{cause_[0] != '\0' ? cause_.data() : curl().curl_easy_strerror(result)};
  }

  static void require(CURLMcode result) {
    if (result != CURLM_OK) throw std::runtime_error{curl().curl_multi_strerror(result)};
  }

  void describe(const http::request& request) {
    set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
    set(CURLOPT_REQUEST_TARGET, request.target.c_str());
    if (request.method == "POST" || !request.body.empty()) {
      set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
      set(CURLOPT_POSTFIELDS, request.body.data());
    }
    for (const auto& [name, value] : request.headers) {
      if (value.find_first_of(std::string_view{"\r\n\0", 3}) != std::string::npos)
        throw std::runtime_error{fmt::format("the header {} has a line end or NUL in it", name)};
      add_header(value.empty() ? name + ';' : fmt::format("{}: {}", name, value));
    }
    // These take out the ones that libcurl would add of itself.
    for (const auto* unasked : {"Accept:", "Content-Type:", "Expect:"}) add_header(unasked);
    set(CURLOPT_HTTPHEADER, headers_.get());
  }

  void add_header(const std::string& line) {
    headers_.reset(curl().curl_slist_append(headers_.release(), line.c_str()));
  }

  /// libcurl would send a request again if a kept connection closed on it. It may have run by then.
  static int before_sending(void* own, char*, char*, int, int) {
    auto& self = *static_cast<transfer*>(own);
    if (!std::exchange(self.was_sent_, true)) return CURL_PREREQFUNC_OK;
    self.trouble_ = std::make_exception_ptr(std::runtime_error{"it hung up without an answer"});
    return CURL_PREREQFUNC_ABORT;
  }

  /// An exception must not pass through C.
  template <bool (transfer::*Take)(std::string_view)>
  static std::size_t receive(char* bytes, std::size_t /*one*/, std::size_t size, void* own) {
    auto& self = *static_cast<transfer*>(own);
    try {
      if ((self.*Take)({bytes, size})) return size;
      self.has_enough_ = true;
    } catch (...) {
      self.trouble_ = std::current_exception();
    }
    return CURL_WRITEFUNC_ERROR;
  }

  bool take_header(std::string_view line) {
    if ((header_bytes_ += line.size()) > max_header_bytes)
      throw std::runtime_error{fmt::format("its headers are over {} bytes", max_header_bytes)};
    if (line.starts_with("HTTP/")) {  // What came before was interim, such as 103 Early Hints.
      response_ = {static_cast<unsigned>(number(CURLINFO_RESPONSE_CODE))};
    } else if (const auto colon = line.find(':'); colon != std::string_view::npos) {
      response_.headers.emplace_back(line.substr(0, colon),
                                     boost::trim_copy(std::string{line.substr(colon + 1)}));
    }
    return true;
  }

  bool take_body(std::string_view part) {
    if ((body_bytes_ += part.size()) > limits_.max_body_bytes) require(CURLE_FILESIZE_EXCEEDED);
    if (reader_) return part.empty() || reader_(response_, part);
    response_.body += part;
    return true;
  }

  http::response finish(CURLcode result) {
    if (trouble_) std::rethrow_exception(trouble_);
    if (!has_enough_) require(result);
    return std::move(response_);
  }

  const http_client::bounds& limits_;
  const http_client::body_reader& reader_;
  http::response response_;
  std::size_t header_bytes_ = 0;
  std::uint64_t body_bytes_ = 0;
  bool was_sent_ = false;
  bool has_enough_ = false;
  std::exception_ptr trouble_;
  std::array<char, CURL_ERROR_SIZE> cause_{};
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers_{nullptr, curl().curl_slist_free_all};
  std::unique_ptr<CURL, void (*)(CURL*)> handle_{curl().curl_easy_init(), curl().curl_easy_cleanup};
};

}  // namespace

std::optional<http::url> resolve(const http::url& base, const std::string& reference) {
  const std::unique_ptr<CURLU, void (*)(CURLU*)> url{curl().curl_url(), curl().curl_url_cleanup};
  for (const auto& each : {base.text(), reference}) {
    if (curl().curl_url_set(url.get(), CURLUPART_URL, each.c_str(), 0) != CURLUE_OK)
      return std::nullopt;
  }
  char* text = nullptr;
  curl().curl_url_set(url.get(), CURLUPART_FRAGMENT, nullptr, 0);
  if (curl().curl_url_get(url.get(), CURLUPART_URL, &text, 0) != CURLUE_OK) return std::nullopt;
  const std::unique_ptr<char, void (*)(void*)> owned{text, curl().curl_free};
  return http::url::parse(text);
}

http::response http_client::send(const http::request& request, const bounds& limits,
                                 const body_reader& reader) try {
  if (!connections_) connections_.reset(curl().curl_multi_init(), curl().curl_multi_cleanup);
  return transfer{origin_, request, limits, reader}.run(connections_.get());
} catch (const std::runtime_error& error) {
  throw std::runtime_error{fmt::format("{}: {}", origin_.origin(), error.what())};
}

}  // namespace bulkhead::os
