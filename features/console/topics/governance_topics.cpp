/// Tokens, the catalog and the audit trail.

#include "app/times.hpp"
#include "features/console/inquiry.hpp"
#include "governance/tokens.hpp"

namespace bulkhead::console {
namespace {

/// A search that gets no further says where to go on.
constexpr std::size_t most_events_searched = 50'000;

json list_audit_events(const inquiry& asked) {
  const auto text = asked.given.text("text").value_or("");
  const auto fits = [&](const json& event) {
    const auto has_it = [&](const json& value) {
      return value.is_string() && has_text(value, text);
    };
    const auto& details = member(event, "details");
    return std::ranges::any_of(std::array{"who", "what", "target", "why", "outcome"},
                               [&](const char* key) { return has_it(member(event, key)); }) ||
           std::any_of(details.begin(), details.end(), has_it);
  };
  json page{{"items", json::array()}};
  std::size_t searched = 0;
  json last;
  visit_audit(asked.server.grants, asked.position(), [&](json event) {
    if (page["items"].size() == page_length || ++searched > most_events_searched) {
      page["next"] = {{"before", last}};
      return false;
    }
    last = member(event, "sequence");
    if (fits(event)) page["items"].push_back(std::move(event));
    return true;
  });
  return page;
}

json show_catalog(const inquiry& asked) {
  json fields{{"revisions", json::array()}};
  for (const auto summarise : hooks_of(asked.server.parts, &cli::part::summary))
    fields.update(summarise(asked.server.grants, *asked.chosen));
  return fields;
}

json list_all_tokens(const inquiry& asked) {
  const auto text = asked.given.text("text").value_or("");
  auto all = list_tokens(asked.server.grants);
  std::erase_if(all, [&](const token_record& each) {
    return !has_text(each.id + '\n' + each.tenant.value_or("admin") + '\n' +
                         each.name.value_or("") + '\n' + std::string{each.state()},
                     text);
  });
  json page{{"items", json::array()}, {"total", all.size()}};
  auto index = std::min<std::uint64_t>(asked.position().value_or(all.size()), all.size());
  while (index > 0 && page["items"].size() < page_length)
    page["items"].push_back(all[--index].fields());
  if (index > 0) page["next"] = {{"before", index}};
  return page;
}

json make_token(const inquiry& asked) {
  token_record record;
  record.name = asked.given.text("name");
  record.expires_at = cli::parse_ttl(asked.given.text("ttl").value_or("90d"), wall_clock_now());
  if (asked.given.flag("admin") == asked.given.has("workspace"))
    throw failure{error_class::invalid_argument, "A token is either a tenant's or an admin's."};
  if (!asked.given.flag("admin")) {
    const auto& owner = asked.workspace();
    if (owner.id.empty())
      throw failure{error_class::conflict, "That tenant is not served: " + owner.trouble};
    record.tenant = owner.name;
    if (owner.id != owner.name) record.tenant_id = owner.id;
  }
  const auto token = issue_token(asked.server.grants, asked.who, record);
  auto fields = record.fields();
  fields["token"] = token;
  return fields;
}

json end_token(const inquiry& asked) {
  return revoke_token(asked.server.grants, asked.who, *asked.given.text("id")).fields();
}

}  // namespace

std::vector<topic> governance_topics() {
  const std::vector paged{text_parameter("text"), count_parameter("before")};
  return {{"audit", topic::no_workspace, paged, list_audit_events},
          {"catalog", topic::no_workspace, {}, show_catalog},
          {"tokens", topic::no_workspace, paged, list_all_tokens, topic::an_operator},
          {"create-token",
           topic::one_or_all,
           {text_parameter("name"), text_parameter("ttl"), {"admin", value_kind::flag}},
           make_token,
           topic::an_operator},
          {"revoke-token",
           topic::no_workspace,
           {text_parameter("id", true)},
           end_token,
           topic::an_operator}};
}

}  // namespace bulkhead::console
