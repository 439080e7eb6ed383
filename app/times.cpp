#include "app/times.hpp"

#include <re2/re2.h>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <ctime>
#include <map>

#include "app/options.hpp"
#include "base/utf8.hpp"

namespace bulkhead::cli {
namespace {

using namespace std::chrono;

int number_or_zero(const std::string& digits) {
  return digits.empty() ? 0 : std::stoi(digits);
}

std::optional<milliseconds> parse_span(const std::string& text) {
  static const RE2 part{
      R"((\d{1,5}(?:\.\d{1,5})?) *(s|m|h|d|w|y)(?:(?:econd|ec|inute|in|our|r|ay|eek|ear)s?)? *)"};
  static const std::map<std::string, seconds> units{
      {"s", 1s}, {"m", 1min}, {"h", 1h}, {"d", days{1}}, {"w", weeks{1}}, {"y", days{365}}};
  re2::StringPiece rest{text};
  duration<double> total{};
  double amount = 0;
  for (std::string unit; RE2::Consume(&rest, part, &amount, &unit);)
    total += amount * units.at(unit);
  if (rest.size() == text.size() || !(rest.empty() || rest == "ago")) return std::nullopt;
  return round<milliseconds>(total);
}

}  // namespace

std::optional<timestamp> parse_time(const std::string& text) {
  static const RE2 form{
      R"((?i)(\d{4})-(\d\d)-(\d\d)(?:[T ]([01]\d|2[0-3]):([0-5]\d)(?::([0-5]\d)(\.\d{1,9})?)?)?)"
      R"( ?(Z|UTC|([+-]\d\d):?(\d\d))?)"};
  std::tm parts{.tm_isdst = -1};
  std::string hour, minute, second, fraction, zone, zone_hours, zone_minutes;
  if (!RE2::FullMatch(text, form, &parts.tm_year, &parts.tm_mon, &parts.tm_mday, &hour, &minute,
                      &second, &fraction, &zone, &zone_hours, &zone_minutes) ||
      !(year{parts.tm_year} / parts.tm_mon / parts.tm_mday).ok()) {
    return std::nullopt;
  }
  parts.tm_year -= 1900;
  parts.tm_mon -= 1;
  parts.tm_hour = number_or_zero(hour);
  parts.tm_min = number_or_zero(minute);
  parts.tm_sec = number_or_zero(second);
  const auto offset = hours{number_or_zero(zone_hours)} +
                      minutes{number_or_zero(zone_minutes)} * (zone.starts_with('-') ? -1 : 1);
  return timestamp{seconds{zone.empty() ? std::mktime(&parts) : ::timegm(&parts)}} - offset +
         milliseconds{std::stoi((fraction + "0000").substr(1, 3))};
}

std::optional<timestamp> parse_ttl(const std::string& text, timestamp now) {
  const auto plain = boost::to_lower_copy(boost::trim_copy(text));
  if (plain == "never") return std::nullopt;
  if (const auto span = parse_span(plain); span > 0ms && !plain.ends_with("ago"))
    return now + *span;
  throw usage_error{"--ttl takes a span such as 15m, 12h or 90d, or never, not " + in_quotes(text)};
}

timestamp parse_since(const std::string& text, timestamp now) {
  const auto plain = boost::to_lower_copy(boost::trim_copy(text));
  if (const auto span = parse_span(plain)) return now - *span;
  if (const auto time = parse_time(plain)) {
    if (*time <= now) return *time;
    throw usage_error{"--since is in the future: " + iso8601(*time)};
  }
  throw usage_error{
      "--since takes a span such as 30m, 2h or 7d, or a time such as 2026-01-31 or "
      "2026-01-31T09:15Z, not " +
      in_quotes(text)};
}

}  // namespace bulkhead::cli
