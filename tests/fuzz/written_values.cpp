// What people and models write: times, keys, variables, names, and a client's settings.
#include <fmt/format.h>

#include "app/options.hpp"
#include "app/settings_text.hpp"
#include "app/times.hpp"
#include "base/base64.hpp"
#include "base/names.hpp"
#include "base/utf8.hpp"
#include "config/expansion.hpp"
#include "config/secret_variables.hpp"
#include "tests/fuzz/input.hpp"
#include "tools/jobs/job_request.hpp"
#include "tools/jobs/terminal/keys.hpp"

using namespace bulkhead;

namespace {

void check_times(fuzz_input input) try {
  constexpr timestamp now{std::chrono::years{57}};
  const bool is_ttl = input.take_number() % 2 == 0;
  const std::string written{input.rest()};
  if (is_ttl) {
    assert(cli::parse_ttl(written, now).value_or(timestamp::max()) > now);
    return;
  }
  const auto since = cli::parse_since(written, now);
  assert(since <= now);
  assert(since < timestamp{} || cli::parse_time(iso8601(since)) == since);
} catch (const cli::usage_error&) {
  // It is no time.
}

void check_arguments(fuzz_input input) try {
  static const std::vector<parameter> parameters{
      keystrokes::keys_parameter(),
      {"text", value_kind::text},
      {"cursor", value_kind::text},
      {"eof", value_kind::flag},
      {"count", value_kind::integer},
      {"times", value_kind::number_list},
      {.name = "items", .kind = value_kind::object_list, .fields = {{"at", value_kind::number}}}};
  const auto& name = parameters.at(input.take_number() % parameters.size()).name;
  // Only text that is valid gets past the framing.
  if (!is_utf8(input.rest())) return;
  const auto value = json::parse(input.rest(), nullptr, false);
  const arguments given{parameters, {{name, value.is_discarded() ? json(input.rest()) : value}}};
  assert(is_utf8(keystrokes{given}.as_text()));
  assert(given.size("count", 1, 10) <= 10);
  given.number_list("times");
  for (const auto& each : given.object_list("items")) each.number("at");
  list_position_from(given);
} catch (const failure& refused) {
  assert(refused.kind == error_class::invalid_argument);
}

void check_variables(fuzz_input input) try {
  variable_map variables{{"HOME", "/home/a"}, {"PATH", "/bin"}};
  expander assigning{variables, "/work"};
  while (!input.rest().empty()) {
    const std::string name{input.take_line()};
    const std::string value{input.take_line()};
    if (name.empty() || name.find('=') != std::string::npos) return;  // The tools refuse those.
    looks_secret(name, value);
    assigning.assign(fmt::format("{}={}", name, value));
    assert(variables.at(name) == value || value.find_first_of("$~") != std::string::npos);
  }
} catch (const failure& refused) {
  assert(refused.kind == error_class::invalid_argument);
}

void check_spellings(fuzz_input input) {
  const std::string bytes{input.rest()};
  const auto shown = os::shown_name(bytes);
  assert(is_utf8(shown) && os::path_meant(shown, "~") == bytes);
  assert(os::with_controls_restored(bytes).size() <= bytes.size());
  assert(is_utf8(in_quotes(bytes)));
  assert(from_base64(to_base64(bytes)) == bytes && from_base64url(bytes).size() <= bytes.size());
  const auto read = json::parse(to_line(bytes));
  assert(read == bytes || !is_utf8(bytes));
}

void check_client_settings(fuzz_input input) try {
  using format = cli::settings_text::format;
  const auto form = input.take_number() % 2 == 0 ? format::by_name : format::toml;
  const auto value =
      input.take_number() % 2 == 0 ? cli::entry_fields{{"command", "x"}} : cli::entry_fields(1);
  const auto file = os::memory_file(input.rest());
  cli::settings_text text{os::path_of(file.get()), form};
  const auto neighbour = text.at({"a", "c"});
  text.put({"a", "b"}, value);
  assert(text.at({"a", "b"}) == json(value));
  text.remove({"a", "b"});
  assert(text.at({"a", "b"}).is_null() &&
         (neighbour.is_object() || text.at({"a", "c"}) == neighbour));
} catch (const settings_error&) {
  // It is damaged, or can be changed only by hand.
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  check_one_of({data, size}, {check_times, check_arguments, check_variables, check_spellings,
                              check_client_settings});
  return 0;
}
