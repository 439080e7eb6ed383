#include "storage/job_codec.hpp"

#include "base/json.hpp"

namespace bulkhead {
namespace {

json fields_of(const placement& place) {
  auto fields = place.details;
  fields["runner"] = place.runner;
  fields["folder"] = place.folder;
  return fields;
}

std::optional<placement> placement_in(const json& record) {
  if (!record.contains("placement")) return std::nullopt;
  auto fields = record["placement"];
  placement place{.runner = fields.at("runner"), .folder = fields.at("folder")};
  fields.erase("runner");
  fields.erase("folder");
  place.details = std::move(fields);
  return place;
}

std::vector<blocked_access> blocked_in(const json& record) {
  std::vector<blocked_access> blocked;
  for (const auto& each : member(record, "blocked"))
    blocked.push_back({each.at("kind"), each.at("target"), each.at("remedy")});
  return blocked;
}

}  // namespace

std::string encode_job(const job& record, std::string_view earlier) {
  json fields{{"id", record.id},
              {"tenant", record.tenant},
              {"workspace", record.workspace},
              {"sequence", record.sequence},
              {"command", record.command},
              {"cwd", record.cwd},
              {"state", name_of(record.state)},
              {"output_bytes", record.output_bytes},
              {"stored_bytes", record.stored_bytes},
              {"processes_left", record.processes_left}};
  set_if_present(fields, "name", record.name);
  set_if_present(fields, "idempotency_key", record.idempotency_key);
  set_if_present(fields, "exit_code", record.exit_code);
  set_if_present(fields, "signal", record.signal);
  set_if_present(fields, "reason", record.reason);
  set_if_present(fields, "limit", record.limit);
  if (record.processes_ended > 0) fields["processes_ended"] = record.processes_ended;
  if (!record.stage_exit_codes.empty()) fields["stage_exit_codes"] = record.stage_exit_codes;
  if (record.is_interactive) fields["interactive"] = true;
  if (record.is_sandboxed) fields["sandboxed"] = true;
  for (const auto& [kind, target, remedy] : record.seen.blocked)
    fields["blocked"].push_back({{"kind", kind}, {"target", target}, {"remedy", remedy}});
  if (!record.seen.hosts.empty()) fields["hosts"] = record.seen.hosts;
  if (!record.seen.unrecorded.empty()) fields["unrecorded"] = record.seen.unrecorded;
  if (record.placement) fields["placement"] = fields_of(*record.placement);
  if (record.timeout) fields["timeout_ms"] = record.timeout->count();
  set_time(fields, "created_at_ms", record.created_at);
  set_time(fields, "started_at_ms", record.started_at);
  set_time(fields, "ended_at_ms", record.ended_at);
  auto merged = json::parse(earlier);
  merged.erase("blocked");  // A host may have been allowed since.
  merged.update(fields, true);
  // 0.2.0, which may share the store, needs this key. Above 5, it shows the job and does not start
  // it.
  merged.emplace("keeper_level", 6);
  return to_line(merged);
}

std::optional<job> decode_job(std::string_view bytes) try {
  const auto fields = json::parse(bytes);
  return job{.id = fields.at("id"),
             .tenant = fields.at("tenant"),
             .workspace = fields.at("workspace"),
             .sequence = fields.at("sequence"),
             .command = fields.at("command"),
             .cwd = fields.at("cwd"),
             .name = get_if_present<std::string>(fields, "name"),
             .idempotency_key = get_if_present<std::string>(fields, "idempotency_key"),
             .timeout = get_time<milliseconds>(fields, "timeout_ms"),
             .is_interactive = fields.value("interactive", false),
             .is_sandboxed = fields.value("sandboxed", false),
             .placement = placement_in(fields),
             .state = job_state_named(fields.at("state").get<std::string>()).value(),
             .exit_code = get_if_present<int>(fields, "exit_code"),
             .signal = get_if_present<int>(fields, "signal"),
             .reason = get_if_present<std::string>(fields, "reason"),
             .limit = get_if_present<std::string>(fields, "limit"),
             .created_at = get_time<timestamp>(fields, "created_at_ms").value(),
             .started_at = get_time<timestamp>(fields, "started_at_ms"),
             .ended_at = get_time<timestamp>(fields, "ended_at_ms"),
             .output_bytes = fields.at("output_bytes"),
             .stored_bytes = fields.at("stored_bytes"),
             .processes_left = fields.at("processes_left"),
             .processes_ended = fields.value("processes_ended", std::uint64_t{0}),
             .seen = {blocked_in(fields), fields.value("hosts", std::vector<std::string>{}),
                      fields.value("unrecorded", std::vector<std::string>{})},
             .stage_exit_codes = fields.value("stage_exit_codes", std::vector<int>{})};
} catch (const std::exception&) {
  return std::nullopt;
}

}  // namespace bulkhead
