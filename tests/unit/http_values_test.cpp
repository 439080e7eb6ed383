#include "messages/http.hpp"
#include "support/catch.hpp"
#include "transport/call_metrics.hpp"

using namespace bulkhead;

TEST_CASE("a URL is read into one spelling, or not at all") {
  CHECK(http::url::parse("HTTPS://Example.COM:443").value().text() == "https://example.com/");
  CHECK(http::url::parse("http://[::1]:8080?a=/b").value().text() == "http://[::1]:8080/?a=/b");
  CHECK(http::url::parse("http://127.0.0.2/").value().is_private());
  CHECK_FALSE(http::url::parse("http://127.example/").value().is_private());
  for (const std::string text :
       {"http://127.0.0.1.nip.io:65535/", "http://a_b/[1]|100%.mp4?a[]={}"})
    CHECK(http::url::parse(text).value().text() == text);
  for (const auto* text :
       {"http://a:100000", "http://a#b", "http://a/é", "", "http", "ftp://a", "http://",
        "http://a:", "http://a:65536", "http://a:1x", "http://u@a", "http://[::1", "http://[a]",
        "http://[", "http://a/b c", "http://a/\r\n", "http://a/#b", "http://a\\@b"}) {
    CAPTURE(text);
    CHECK_FALSE(http::url::parse(text).has_value());
  }
}

TEST_CASE("a quantile lies in the bucket of its sample") {
  latency_histogram times;
  for (int count = 0; count < 98; ++count) times.add(milliseconds{2});
  for (int count = 0; count < 2; ++count) times.add(milliseconds{700});
  CHECK(times.quantile(0.5) > 0.001);
  CHECK(times.quantile(0.5) < 0.0025);
  CHECK(std::abs(times.quantile(0.99) - 0.75) < 1e-9);
}
