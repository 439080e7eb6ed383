#include "app/chaos_flags.hpp"

#include <fmt/core.h>

#include <boost/algorithm/string.hpp>
#include <charconv>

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

std::set<actor_kind> victims_named(const std::string& list) {
  auto all = chaos_plan{}.victims;
  std::vector<std::string> names;
  std::set<actor_kind> kinds;
  for (auto& name : boost::split(names, list, [](char each) { return each == ','; })) {
    boost::trim(name);
    if (boost::iequals(name, "all")) return all;
    const auto kind = std::find_if(all.begin(), all.end(), [&](actor_kind each) {
      return boost::iequals(policy_of(each).name, name);
    });
    if (kind == all.end()) {
      throw usage_error{
          fmt::format("--chaos-actors cannot kill {}; --help lists the kinds", in_quotes(name))};
    }
    kinds.insert(*kind);
  }
  return kinds;
}

}  // namespace

void add_chaos_flags(const command& to, chaos_flags& given) {
  constexpr const char* rate = "--chaos-rate";
  to.option(rate, "N", &given.rate, "Rehearse failure: kill a random actor N times a second");
  to.option("--chaos-seed", "S", &given.seed, "Seed for the choice of victims").needs(rate);
  to.option("--chaos-kills", "N", &given.kills, "Stop after so many, and go on serving")
      .needs(rate);
  to.option("--chaos-actors", "KINDS", &given.actors,
            "Only these, with commas: store, tenant, budget, session, call, job, upstream")
      .needs(rate);
}

chaos_plan plan_from(const chaos_flags& given) {
  const auto rate = number_from<double>(given.rate, "--chaos-rate", "a number");
  if (rate != 0 && !(rate >= 0.001 && rate <= 10'000)) {
    throw usage_error{"--chaos-rate must be 0, or from 0.001 to 10000"};
  }
  constexpr auto whole = "a whole number of 64 bits, without a sign";
  return {rate, number_from<std::uint64_t>(given.seed, "--chaos-seed", whole),
          number_from<std::uint64_t>(given.kills, "--chaos-kills", whole),
          victims_named(given.actors), given.tenant};
}

}  // namespace bulkhead::cli
