#include "sandbox/tokens.hpp"
#include "support/catch.hpp"

using namespace bulkhead;

TEST_CASE("a URL loses its name and password, whatever they hold") {
  const std::string user =
      GENERATE("token", "me:secret", "me:se/cret", "me:se,cret", "to/ken", "me:123/secret",
               "me:/secret", "me:se@cr/et", "me@mail.example:se/cret");
  const std::string rest = GENERATE("r.example/simple", "nexus:8081/@scope/", "[::1]:80");
  CHECK(os::without_users("https://" + user + '@' + rest) == "https://" + rest);
  CHECK(os::without_users("https://a.example,https://" + user + '@' + rest + ",direct") ==
        "https://a.example,https://" + rest + ",direct");
}

TEST_CASE("a URL that has no name stays as it is") {
  const std::string url =
      GENERATE("https://r.example/feed@Release/", "http://localhost:4873/a@1",
               "http://nexus/@scope/a", "ssh://git@r.example/a", "https://r.example/t/team");
  CHECK(os::without_users(url) == url);
}
