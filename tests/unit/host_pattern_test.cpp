#include "sandbox/network/host_pattern.hpp"

#include "support/catch.hpp"

using namespace bulkhead::os;

namespace {

destination place(const std::string& name, int port) {
  const auto number = static_cast<std::uint16_t>(port);
  const auto address = ip_address::parse(name);
  return address ? destination::at({*address, number}) : destination{.name = name, .port = number};
}

}  // namespace

TEST_CASE("a host is written one way, however it was typed") {
  const auto [typed, text] =
      GENERATE(table<std::string, std::string>({{" Example.ORG.\r", "example.org"},
                                                {"*.Example.org:0443", "*.example.org:443"},
                                                {"127.0.0.1:5432", "localhost:5432"},
                                                {"[::1]:5432", "localhost:5432"},
                                                {"2001:DB8:0::1", "2001:db8::1"},
                                                {"[2001:db8::1]:80", "[2001:db8::1]:80"},
                                                {"::ffff:10.0.0.1", "10.0.0.1"},
                                                {"10.0.0.0/8:22", "10.0.0.0/8:22"},
                                                {"[fd00::/8]:22", "[fd00::/8]:22"}}));
  CHECK(host_pattern{typed}.text() == text);
  CHECK(host_pattern{text}.text() == text);
}

TEST_CASE("what is no host is refused with the cause") {
  const auto [typed, cause] =
      GENERATE(table<std::string, std::string>({{"", "no host"},
                                                {"*", "network = true"},
                                                {"*.", "no host"},
                                                {"a*.org", "no host"},
                                                {"a.org/path", "no host"},
                                                {"a b", "no host"},
                                                {"1.2.3", "no host"},
                                                {":80", "no host"},
                                                {"a.org:", "port"},
                                                {"a.org:65536", "port"},
                                                {"::1", "needs the port"},
                                                {"10.0.0.0/33", "range"},
                                                {"b\u00FCcher.example", "xn--"}}));
  CHECK_THROWS_WITH(host_pattern{typed}, has(cause));
}

TEST_CASE("a pattern covers what it names and no more") {
  const auto [pattern, name, port, is_covered] = GENERATE(
      table<std::string, std::string, int, bool>({{"example.org", "example.org", 22, true},
                                                  {"example.org", "a.example.org", 22, false},
                                                  {"*.example.org", "a.b.example.org", 1, true},
                                                  {"*.example.org", "example.org", 1, false},
                                                  {"*.example.org", "badexample.org", 1, false},
                                                  {"example.org:443", "example.org", 80, false},
                                                  {"localhost:5432", "::1", 5432, true},
                                                  {"localhost:5432", "0.0.0.0", 5433, false},
                                                  {"10.0.0.0/9", "10.127.0.1", 1, true},
                                                  {"10.0.0.0/9", "10.128.0.1", 1, false},
                                                  {"0.0.0.0/0", "127.0.0.1", 1, false},
                                                  {"::/0", "10.0.0.1", 1, false}}));
  CAPTURE(pattern, name, port);
  CHECK(host_pattern{pattern}.covers(place(name, port)) == is_covered);
}

TEST_CASE("an address is public in none of the forms that lead to a private one") {
  for (const char* text :
       {"0.1.2.3", "10.1.2.3", "100.64.0.1", "127.0.0.2", "169.254.7.7", "172.31.0.1",
        "192.168.0.1", "224.0.0.1", "255.255.255.255", "::", "::1", "::10.0.0.1", "::ffff:10.0.0.1",
        "64:ff9b::10.0.0.1", "2002:a00:1::", "fd00::1", "fe80::1", "ff02::1"}) {
    CAPTURE(text);
    CHECK_FALSE(ip_address::parse(text)->is_public());
  }
  for (const char* text :
       {"203.0.113.2", "172.32.0.1", "::ffff:203.0.113.2", "64:ff9b::203.0.113.2", "2001:db8::2"}) {
    CAPTURE(text);
    CHECK(ip_address::parse(text)->is_public());
  }
}
