#include <fmt/core.h>
#include <unistd.h>

#include <boost/algorithm/string/predicate.hpp>

#include "app/local_client.hpp"
#include "app/terminal.hpp"
#include "base/descriptor.hpp"
#include "base/utf8.hpp"
#include "config/launching.hpp"
#include "features/gateway/commands/commands.hpp"
#include "features/gateway/commands/revision_text.hpp"

namespace bulkhead::cli {
namespace {

/// With the command that would lift the refusal.
int print_wanted(const approval_wanted& refusal, const revision_options& given) {
  const auto& [action, target, hash] = refusal.terms;
  const auto command = issuing_command(refusal.terms, location_flags(given.settings));
  tool_result result{
      .error = failure{refusal.kind,
                       fmt::format("{} This prints the id of one, for --approval-id:\n  {}",
                                   refusal.message, command)}};
  result.structured = {
      {action.name == enable_mcp_execution.name ? "policy_hash" : "definition_hash", hash},
      {"approval",
       {{"action", action.name}, {"target", target}, {"hash", hash}, {"command", command}}}};
  return print_reply(reply_from(mcp::call_result(std::move(result))), given.json);
}

template <class Change>
int apply(const revision_options& given, const Change& change) try {
  const catalog_context context{given};
  const revision record = change(context);
  remove_unused_files(context.store, context.state);
  auto fields = describe(context, record);
  const auto text = text_of_revision(fields, false);
  fields.erase("definition");
  print_answer(given.json, fields, text);
  return exit_done;
} catch (const approval_wanted& refusal) {
  return print_wanted(refusal, given);
}

manifest read_manifest(const std::filesystem::path& file) try {
  const auto opened = os::open_file(file, O_RDONLY);
  std::string text;
  // It may be a pipe.
  for (std::array<char, 65536> buffer{}; text.size() <= max_manifest_bytes;) {
    const auto count =
        os::checked(::read(opened.get(), buffer.data(), buffer.size()), file.native());
    if (count == 0) break;
    text.append(buffer.data(), static_cast<std::size_t>(count));
  }
  return parse_manifest(std::move(text), absolute(file).parent_path());
} catch (const std::system_error& error) {
  throw failure{error_class::io_failed,
                fmt::format("Cannot read {}: {}.", file.string(), error.code().message())};
}

catalog_state state_named(const std::string& word) {
  using enum catalog_state;
  for (const auto& [verb, state] : {std::pair{"enable", enabled},
                                    {"degrade", degraded},
                                    {"disable", disabled},
                                    {"block", blocked}}) {
    if (boost::iequals(word, verb) || boost::iequals(word, name_of(state))) return state;
  }
  throw usage_error{"--state is enable, degrade, disable or block, not " + in_quotes(word)};
}

}  // namespace

int mcp_discover(const revision_options& given) {
  return apply(given, [&](const catalog_context& context) {
    return context.catalog.discover([&] { return read_manifest(given.file); }, given.reason);
  });
}

int mcp_validate(const revision_options& given) {
  bool is_quarantined = false;
  const int status = apply(given, [&](const catalog_context& context) {
    auto record = context.catalog.validate(context.revision_named(given.id), given.withhold_invalid,
                                           given.reason);
    is_quarantined = record.state == catalog_state::quarantined;
    return record;
  });
  return is_quarantined ? exit_failed : status;
}

int mcp_approve(const revision_options& given) {
  return apply(given, [&](const catalog_context& context) {
    return context.catalog.approve(context.revision_named(given.id), given.approval_id,
                                   given.reason);
  });
}

int mcp_transition(const revision_options& given) {
  const auto state = state_named(given.state);
  const auto& reason = required_reason(given);
  return apply(given, [&](const catalog_context& context) {
    const auto named = state == catalog_state::enabled ? revision_named : serving_revision_named;
    const auto id = named(context.store.read(), given.id);
    return context.catalog.transition(id, state, reason);
  });
}

int mcp_policy(const revision_options& given) {
  return apply(given, [&](const catalog_context& context) {
    return context.catalog.set_policy(context.revision_named(given.id),
                                      read_policy(given.file, context.chosen), given.approval_id,
                                      given.reason);
  });
}

}  // namespace bulkhead::cli
