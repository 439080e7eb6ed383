/// What waits for a person's yes, what they have allowed, and their answers.

#include <re2/re2.h>

#include <boost/algorithm/string/replace.hpp>

#include "app/granting.hpp"
#include "base/names.hpp"
#include "base/path.hpp"
#include "features/console/inquiry.hpp"
#include "governance/host_grants.hpp"
#include "governance/incidents.hpp"
#include "sandbox/network/host_pattern.hpp"

namespace bulkhead::console {
namespace {

/// By workspace: when each refusal was last answered here.
constexpr record_kind answer_records{"answered"};
constexpr milliseconds waiting_time = std::chrono::days{1};
constexpr std::size_t jobs_searched = 200;

/// The kind, "host", "read" or "write", and what it is for.
using permission = std::pair<std::string, std::string>;

struct past_refusal {
  blocked_access access;
  std::string command;
  timestamp at;
};

std::string key_of(const permission& wanted) {
  return wanted.first + ' ' + os::shown_name(wanted.second);
}

std::string deed_of(const permission& wanted) {
  const auto& [kind, target] = wanted;
  if (kind == "host") return deed_of_host(target);
  return (kind == "write" ? "read and write " : "read ") + os::shown_name(target);
}

/// Those that are yet to be answered, or those that are allowed and have not run.
json outside_requests(const workspace_figures& place, const inquiry& asked, bool are_allowed) {
  auto listed = json::array();
  for (const auto& each : open_requests(asked.server.grants.read())) {
    if (each["root"] == os::shown_name(place.root) && each["allowed"] == are_allowed)
      listed.push_back({{"id", each["id"]},
                        {"kind", "outside"},
                        {"target", each["id"]},
                        {"deed", "run one command outside the sandbox"},
                        {"text", each["text"]}});
  }
  return listed;
}

/// A remedy knows better than the refused path what is to be allowed, such as the folder around it.
std::vector<permission> suggested_by(const blocked_access& refusal) {
  static const RE2 command{
      R"((?s)The user can run: bulkhead allow (?:--(read|write) )?(.*) --root )", RE2::Latin1};
  static const RE2 word{R"((?s) *(?:'((?:[^']|'\\'')*)'|([^ ']+)))", RE2::Latin1};
  std::string kind;
  std::string words;
  std::vector<permission> found;
  if (!RE2::PartialMatch(refusal.remedy, command, &kind, &words)) return found;
  re2::StringPiece rest{words};
  for (std::string quoted, bare; RE2::Consume(&rest, word, &quoted, &bare);)
    found.emplace_back(kind.empty() ? "host" : kind,
                       boost::replace_all_copy(quoted, R"('\'')", "'") + bare);
  return found;
}

class standing_answers {
 public:
  standing_answers(const workspace_figures& place, const inquiry& asked)
      : paths_(grants_for(asked.server.grants, place.root)),
        answered_(
            asked.server.grants.read().get(answer_records, place.id).value_or(json::object())) {
    for (const auto& each : cli::host_entries(place.root, asked.server.state, *asked.chosen))
      hosts_.push_back(each.pattern);
  }

  bool settle(const permission& wanted, timestamp refused_at) const {
    if (get_time<timestamp>(answered_, key_of(wanted).c_str()) >= refused_at) return true;
    if (wanted.first == "host") {
      const auto patterns = os::patterns_in({wanted.second});
      return patterns.empty() || std::ranges::count(hosts_, patterns.front().text()) > 0;
    }
    return std::ranges::any_of(paths_, [&](const grant& each) {
      // Hooks and editors' settings are guarded even in a folder that may be written.
      return wanted.first == "read" ? os::is_within(wanted.second, each.path)
                                    : each.writes && each.path == wanted.second;
    });
  }

 private:
  std::vector<grant> paths_;
  std::vector<std::string> hosts_;
  json answered_;
};

json grants_in(const workspace_figures& place, const inquiry& asked) {
  auto listed = outside_requests(place, asked, true);
  const auto add = [&](const permission& held, const std::string& root, bool is_refused,
                       bool is_setting) {
    listed.push_back(
        {{"id", key_of(held) + (root.empty() ? is_setting ? " set" : " everywhere" : "")},
         {"kind", held.first},
         {"target", os::shown_name(held.second)},
         {"deed", deed_of(held)},
         {"everywhere", root.empty()},
         {"is_refused", is_refused},
         {"is_setting", is_setting}});
  };
  for (const auto& each : grants_for(asked.server.grants, place.root))
    add({each.writes ? "write" : "read", each.path}, each.root, false, false);
  for (const auto& each : cli::host_entries(place.root, asked.server.state, *asked.chosen))
    add({"host", each.pattern}, each.root, each.access == std::string_view{"refused"},
        each.is_setting);
  return listed;
}

json show_permissions(const inquiry& asked) {
  return {{"waiting", waiting_in(asked.workspace(), asked)},
          {"grants", grants_in(asked.workspace(), asked)}};
}

permission permission_meant(const inquiry& asked) {
  const auto kind = *asked.given.text("kind");
  const auto target = *asked.given.text("target");
  if (kind != "host") return {kind, kind == "outside" ? target : os::path_meant(target)};
  const auto patterns = os::patterns_in({target});
  if (patterns.empty()) throw failure{error_class::invalid_argument, "That is no host."};
  return {kind, patterns.front().text()};
}

/// Otherwise a grant that is revoked would bring back the question that led to it.
void note_answer(const inquiry& asked, const permission& about,
                 std::optional<audit_event> event = {}) {
  auto change = asked.server.grants.write();
  const auto before = change.get(answer_records, asked.workspace().id).value_or(json::object());
  auto kept = json::object();
  for (const auto& each : before.items()) {
    if (get_time<timestamp>(before, each.key().c_str()) > wall_clock_now() - waiting_time)
      kept[each.key()] = each.value();
  }
  set_time(kept, key_of(about).c_str(), wall_clock_now());
  change.put(answer_records, asked.workspace().id, kept);
  if (event) append_audit(change, *event);
  change.commit();
}

json take_answer(const inquiry& asked) {
  const auto& server = asked.server;
  const auto& root = asked.workspace().root;
  const auto wanted = permission_meant(asked);
  const auto& [kind, target] = wanted;
  const bool is_yes = asked.given.flag("allows");
  if (kind == "outside") {
    answer_request(server.grants, target, is_yes, asked.who);
    return json::object();
  }
  if (kind == "host") {
    (is_yes ? allow_host : refuse_host)(server.state, server.grants,
                                        {root, target, asked.who, done_here});
  } else if (is_yes) {
    // A command may have laid a link there since the user was shown the path.
    if (const auto real = cli::real_form(target); real != target)
      throw failure{error_class::conflict,
                    "That path now leads to " + in_quotes(real) + ", so nothing was allowed."};
    const grant given{root, target, kind == "write"};
    cli::require_grantable(given, root, *asked.chosen);
    add_grant(server.grants, given, asked.who);
  }
  const audit_event refusal{asked.who,
                            "grant_refuse",
                            os::shown_name(target),
                            done_here,
                            {{"access", kind}, {"root", os::shown_name(root)}}};
  note_answer(asked, wanted, is_yes || kind == "host" ? std::nullopt : std::optional{refusal});
  return json::object();
}

json revoke(const inquiry& asked) {
  const auto owner = asked.given.flag("everywhere") ? "" : asked.workspace().root;
  const auto held = permission_meant(asked);
  if (held.first == "outside") {
    answer_request(asked.server.grants, held.second, false, asked.who);
    return json::object();
  }
  if (held.first == "host") {
    forget_host(asked.server.state, asked.server.grants,
                {owner, held.second, asked.who, done_here});
  } else {
    revoke_grant(asked.server.grants, {owner, held.second}, asked.who);
  }
  note_answer(asked, held);
  return json::object();
}

}  // namespace

json waiting_in(const workspace_figures& place, const inquiry& asked) {
  auto waiting = outside_requests(place, asked, false);
  std::vector<past_refusal> refusals;
  for (const auto& each : noted_incidents(asked.server.state, place.id)) {
    for (const auto& access : each.blocked)
      refusals.push_back({access, each.command, std::chrono::floor<milliseconds>(each.at)});
  }
  for (const auto& each : asked.server.actors.jobs.search({{{}, jobs_searched}, place.id}).jobs) {
    // A job does not say when it was refused.
    for (const auto& access : each.seen.blocked)
      refusals.push_back({access, each.command, each.started_at.value_or(each.created_at)});
  }
  std::ranges::stable_sort(refusals, std::greater{}, &past_refusal::at);
  const standing_answers answers{place, asked};
  std::set<permission> listed;
  for (const auto& [access, command, at] : refusals) {
    if (at < wall_clock_now() - waiting_time || listed.size() >= page_length) break;
    for (const auto& each : suggested_by(access)) {
      if (answers.settle(each, at) || !listed.insert(each).second) continue;
      waiting.push_back({{"id", key_of(each)},
                         {"kind", each.first},
                         {"target", os::shown_name(each.second)},
                         {"deed", deed_of(each)},
                         {"text", command},
                         {"at", iso8601(at)},
                         {"caution", os::shown_name(access.remedy.substr(
                                         0, access.remedy.find("The user can run:")))}});
    }
  }
  return waiting;
}

std::vector<topic> permission_topics() {
  const parameter kind{.name = "kind",
                       .kind = value_kind::text,
                       .required = true,
                       .choices = {"host", "read", "write", "outside"}};
  const auto target = text_parameter("target", true);
  return {{"permissions", topic::one_workspace, {}, show_permissions, topic::a_person},
          {"answer",
           topic::one_workspace,
           {kind, target, {"allows", value_kind::flag}},
           take_answer,
           topic::a_person},
          {"revoke",
           topic::one_workspace,
           {kind, target, {"everywhere", value_kind::flag}},
           revoke,
           topic::a_person}};
}

}  // namespace bulkhead::console
