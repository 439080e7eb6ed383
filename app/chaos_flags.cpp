#include "app/chaos_flags.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string.hpp>
#include <charconv>

#include "actors/actor_kind.hpp"
#include "app/options.hpp"
#include "base/utf8.hpp"

namespace bulkhead::cli {
namespace {

template <class Number>
Number number_from(std::string_view text, std::string_view flag, std::string_view expected) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error == std::errc{} && end == text.end()) return number;
  throw usage_error{fmt::format("{} takes {}, not {}", flag, expected, in_quotes(text))};
}

std::vector<std::string_view> killable_kinds(part_list parts) {
  std::vector<std::string_view> all;
  all.reserve(kinds::supervised.size() + parts.size());
  for (const auto& each : kinds::supervised) all.push_back(each.name);
  for (const auto* name : hooks_of(parts, &part::actor_kind)) all.emplace_back(name);
  return all;
}

std::set<std::string_view> victims_named(const std::string& list, part_list parts) {
  const auto all = killable_kinds(parts);
  std::vector<std::string> names;
  std::set<std::string_view> kinds;
  for (auto& name : boost::split(names, list, [](char each) { return each == ','; })) {
    boost::trim(name);
    if (boost::iequals(name, "all")) return {all.begin(), all.end()};
    const auto kind = std::ranges::find_if(
        all, [&](std::string_view each) { return boost::iequals(each, name); });
    if (kind == all.end()) {
      throw usage_error{
          fmt::format("--chaos-actors cannot kill {}; --help lists the kinds", in_quotes(name))};
    }
    kinds.insert(*kind);
  }
  return kinds;
}

}  // namespace

void add_chaos_flags(const command& to, chaos_flags& given, part_list parts) {
  constexpr const char* rate = "--chaos-rate";
  to.option(rate, "N", &given.rate, "Rehearse failure: kill a random actor N times a second");
  to.option("--chaos-seed", "S", &given.seed, "Seed for the choice of victims").needs(rate);
  to.option("--chaos-kills", "N", &given.kills, "Stop after so many, and go on serving")
      .needs(rate);
  to.option(
        "--chaos-actors", "KINDS", &given.actors,
        fmt::format("Only these, with commas: {}", fmt::join(killable_kinds(parts), ", ")).c_str())
      .needs(rate);
}

chaos_plan plan_from(const chaos_flags& given, part_list parts) {
  const auto rate = number_from<double>(given.rate, "--chaos-rate", "a number");
  if (rate != 0 && !(rate >= 0.001 && rate <= 10'000)) {
    throw usage_error{"--chaos-rate must be 0, or from 0.001 to 10000"};
  }
  constexpr auto whole = "a whole number of 64 bits, without a sign";
  return {rate, number_from<std::uint64_t>(given.seed, "--chaos-seed", whole),
          number_from<std::uint64_t>(given.kills, "--chaos-kills", whole),
          victims_named(given.actors, parts), given.tenant};
}

}  // namespace bulkhead::cli
