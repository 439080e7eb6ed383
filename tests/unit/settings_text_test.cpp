#include "app/settings_text.hpp"

#include "config/settings.hpp"
#include "config/settings_table.hpp"
#include "support/catch.hpp"
#include "support/scratch.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

TEST_CASE("a client's settings with a number beyond any type are refused by their name") {
  const auto [name, text] = GENERATE(
      table<std::string, std::string>({{"a.json", R"({"a": 1e999})"}, {"a.toml", "a = 1e999"}}));
  const scratch place;
  place.write(name, text);

  CHECK_THROWS_AS(cli::settings_text{place.root / name}, settings_error);
  CHECK_THROWS_WITH(cli::settings_text{place.root / name}, has(name) && !has("1e999"));
}

TEST_CASE("a slip in TOML is refused by its line, and does not end the program") {
  const std::string slip = GENERATE("[=", "[.a]", "[ #", "[é]", "é = 1", "a = [}");
  const scratch place;
  place.write("a.toml", "b = 1\n" + slip + '\n');

  CHECK_THROWS_WITH(cli::settings_text{place.root / "a.toml"}, has("a.toml:2"));
  CHECK_THROWS_WITH(parse_toml_file(place.root / "a.toml", true), has("a.toml:2"));
}
