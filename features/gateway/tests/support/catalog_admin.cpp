#include "features/gateway/tests/support/catalog_admin.hpp"

#include "features/gateway/catalog/package.hpp"

namespace bulkhead::testing {

catalog_admin::catalog_admin(const scratch& place) : place(place) {
  fs::copy(FIXTURES, package);
  fs::create_directory(shared);
}

json catalog_admin::ask(std::vector<std::string> words, const program_options& options) const {
  words.insert(std::find(words.begin(), words.end(), "--"), "--json");
  const auto [status, out, err] = run_program(place, words, {}, options);
  auto fields = out.empty() ? json{{"error", {{"message", err}}}} : json::parse(out);
  fields["exit"] = status;
  return fields;
}

json catalog_admin::must(const std::vector<std::string>& words) const {
  auto fields = ask(words);
  if (fields["exit"] != 0) throw std::runtime_error{json(words).dump() + " gave " + fields.dump()};
  fields.erase("exit");
  return fields;
}

json catalog_admin::approve(std::vector<std::string> words, const program_options& options) const {
  auto fields = ask(words, options);
  if (fields.contains("hash")) {
    words.insert(std::find(words.begin(), words.end(), "--"), {"--approve", fields["hash"]});
    fields = ask(words, options);
    if (fields["exit"] == 0) return fields;
  }
  throw std::runtime_error{json(words).dump() + " gave " + fields.dump()};
}

std::vector<std::string> catalog_admin::adding(const std::vector<std::string>& flags,
                                               const std::string& name) const {
  std::vector<std::string> words{"mcp", "add", name, package, "--write", shared};
  words.insert(words.end(), flags.begin(), flags.end());
  words.insert(words.end(), {"--", "upstream.mjs", "--control", shared / "control.json"});
  return words;
}

program_options on_terminal() {
  return {.program = {
              "python3", "-c",
              "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))",
              BULKHEAD_PROGRAM}};
}

json catalog_admin::manifest(const std::string& name, const std::vector<std::string>& flags) const {
  std::vector<std::string> words{"mcp", "manifest",     package,     "--name",
                                 name,  "--read-root",  shared,      "--run",
                                 "--",  "upstream.mjs", "--control", shared / "control.json"};
  words.insert(words.end(), flags.begin(), flags.end());
  return must(words);
}

json catalog_admin::manifest_with(const json& tools) const {
  return {{"name", "up"},
          {"version", "1"},
          {"package", package},
          {"package_sha256", hash_package(package)},
          {"executable", "upstream.mjs"},
          {"tools", tools}};
}

json catalog_admin::discover(const json& manifest) const {
  write_file(place.base / "manifest.json", manifest.dump());
  return ask({"mcp", "discover", place.base / "manifest.json"});
}

std::string catalog_admin::issue(const std::string& action, const std::string& target,
                                 const std::string& hash) const {
  return must({"approval", "issue", "--action", action, "--target", target, "--hash", hash,
               "--reason", "read it"})["id"];
}

std::string catalog_admin::advance(const json& manifest, const std::string& state) const {
  const auto found = discover(manifest);
  std::string id = found.at("revision_id");
  if (state == "discovered") return id;
  must({"mcp", "validate", id, "--withhold-invalid"});
  if (state == "validated") return id;
  must({"mcp", "approve", id, "--approval-id",
        issue("approve_mcp_catalog", id, found["definition_hash"])});
  if (state != "approved")
    must({"mcp", "transition", id, "--state", "enable", "--reason", "wanted"});
  return id;
}

std::string catalog_admin::set_policy(const std::string& revision, const std::string& toml) const {
  write_file(policy_file, "write_roots = ['shared']\n" + toml);
  const auto refusal = ask({"mcp", "policy", revision, policy_file});
  if (!refusal.contains("policy_hash")) throw std::runtime_error{refusal.dump()};
  auto approval = issue("enable_mcp_execution", revision, refusal["policy_hash"]);
  must({"mcp", "policy", revision, policy_file, "--approval-id", approval});
  return approval;
}

std::string catalog_admin::enable(const json& manifest, const std::string& policy) const {
  auto id = advance(manifest);
  set_policy(id, policy);
  return id;
}

void catalog_admin::control(const json& fields) const {
  write_file(shared / "next.json", fields.dump());
  fs::rename(shared / "next.json", shared / "control.json");
}

std::vector<pid_t> catalog_admin::running() const {
  std::vector<pid_t> pids;
  for (const auto& process : os::all_processes()) {
    const auto words = os::read_proc(process.pid, "cmdline");
    if (words.starts_with("node") && words.find(shared.native()) != std::string::npos &&
        words.find("--http") == std::string::npos)
      pids.push_back(process.pid);
  }
  return pids;
}

remote_fixture::remote_fixture(const catalog_admin& admin, const std::vector<std::string>& flags)
    : admin_(admin) {
  const os::output_capture output;
  os::spawn_request request{
      .program = admin.package / "upstream.mjs",
      .argv = {"upstream.mjs", "--http", "--control", admin.shared / "control.json"},
      .env = admin.place.environment(),
      .descriptors = {0, output.fd(), 2}};
  request.argv.insert(request.argv.end(), flags.begin(), flags.end());
  request.env.push_back(std::string{"TOKEN="} + token);
  process.emplace(request);
  eventually([&] { return output.text().ends_with('\n'); });
  url = "http://127.0.0.1:" + std::to_string(std::stoi(output.text())) + "/mcp";
  write_private(admin.place.base / "token", token);
}

std::string remote_fixture::enable(const std::string& policy) const {
  return admin_.enable(admin_.must({"mcp", "manifest", "--url", url, "--name", "up", "--secret",
                                    "Authorization=file:../token"}),
                       "secrets.Authorization = 'file:token'\n" + policy);
}

json relay(server& mcp, const std::string& tool, json arguments) {
  const auto response = mcp.response_to(mcp.begin(tool, std::move(arguments)));
  return response.contains("result") ? response["result"] : response.at("error");
}

json next_notice(server& mcp) {
  for (;;) {
    if (auto message = mcp.receive().value(); message.contains("method")) return message;
  }
}

std::string text_in(const json& result) {
  return result.value("/content/0/text"_json_pointer, result.dump());
}

std::string said_by(server& mcp, const std::string& tool, json arguments) {
  return text_in(relay(mcp, tool, std::move(arguments)));
}

std::string names_listed(server& mcp, const std::string& list) {
  std::string names = " ";
  const auto response = mcp.ask(list + "/list");
  for (const auto& each : response.at("result").at(list))
    names += each.value("uri", each.value("name", "")) + ' ';
  return names;
}

}  // namespace bulkhead::testing
