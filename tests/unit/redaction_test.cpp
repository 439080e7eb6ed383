#include "governance/redaction.hpp"

#include "support/catch.hpp"

using namespace bulkhead;

TEST_CASE("each kind of credential is redacted in place") {
  const std::string run(24, 'a');
  for (auto [text, expected] : std::vector<std::pair<std::string, std::string>>{
           {"<-----BEGIN RSA PRIVATE KEY-----\nab+/\n-----END RSA PRIVATE KEY----->",
            "<[redacted]>"},
           {"-----BEGIN PRIVATE KEY-----\\nab. More", "[redacted]. More"},
           {"id AKIA" + std::string(16, 'A'), "id [redacted]"},
           {"eyJ" + run + ".eyJ" + run + ".b c", "[redacted] c"},
           {"Bearer " + run + '.', "Bearer [redacted]"},
           {"/?a=1&api_key=" + run + "&b=2", "/?a=1&api_key=[redacted]&b=2"},
           {"http://host:80/a@b, the bearer of news", "http://host:80/a@b, the bearer of news"}}) {
    redactor{}.clean(text);
    CHECK(text == expected);
  }
}
