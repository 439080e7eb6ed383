#include "app/times.hpp"

#include <cstdlib>

#include "app/options.hpp"
#include "support/catch.hpp"

using namespace bulkhead;

TEST_CASE("doctor takes spans and times as people type them") {
  const auto [typed, meant] = GENERATE(table<std::string, std::string>({
      {"90s", "2026-03-10T11:58:30.000Z"},
      {"30m", "2026-03-10T11:30:00.000Z"},
      {" 2H ", "2026-03-10T10:00:00.000Z"},
      {"1h30m", "2026-03-10T10:30:00.000Z"},
      {"1.5 hours ago", "2026-03-10T10:30:00.000Z"},
      {"1 week 2 days", "2026-03-01T12:00:00.000Z"},
      {"2026-01-31", "2026-01-30T22:00:00.000Z"},
      {"2026-01-31 09:15", "2026-01-31T07:15:00.000Z"},
      {"2026-01-31T09:15:08.25Z", "2026-01-31T09:15:08.250Z"},
      {"2026-01-31T09:15-00:30", "2026-01-31T09:45:00.000Z"},
      {"2026-01-31T09:15:00+0530", "2026-01-31T03:45:00.000Z"},
  }));
  ::setenv("TZ", "EET-2", 1);
  const auto now = cli::parse_time("2026-03-10T12:00Z").value();
  CHECK(iso8601(cli::parse_since(typed, now)) == meant);
}

TEST_CASE("doctor refuses a time that it would have to guess at") {
  const std::string typed = GENERATE("", "5", "-1h", "500ms", "1month", "2026-02-30",
                                     "2026-01-31T25:00", "31/01/2026", "2099-01-01");
  CHECK_THROWS_AS(cli::parse_since(typed, {}), cli::usage_error);
}
