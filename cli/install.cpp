#include <fmt/format.h>
#include <pwd.h>
#include <unistd.h>

#include "app/keeper_checks.hpp"
#include "app/terminal.hpp"
#include "base/child.hpp"
#include "base/json.hpp"
#include "base/user.hpp"
#include "base/utf8.hpp"
#include "cli/commands.hpp"
#include "cli/install/file_changes.hpp"
#include "cli/install/programs.hpp"
#include "config/launching.hpp"

namespace bulkhead::cli {
namespace {

struct install_options : options {
  bool check = false;
  std::optional<std::string> prefix;
};

namespace fs = std::filesystem;

/// What a run found and did. Text is printed as it goes, so a failure hides none of it.
class install_report {
 public:
  explicit install_report(bool as_json) : as_json_(as_json) {}

  void add_file(const file_change& change, std::string_view status, const std::string& diff) {
    fields_["files"].push_back({{"path", change.path}, {"status", status}});
    if (!diff.empty()) fields_["files"].back()["diff"] = diff;
    say(fmt::format("{:<9}  {}\n{}", status, printable(change.path.native()), diff));
  }

  void add_note(const std::string& text) {
    fields_["notes"].push_back(text);
    say(printable(text) + '\n');
  }

  void add_problem(const std::string& text) {
    fields_["problems"].push_back(text);
    fail();
    say(printable(text) + '\n');
  }

  void fail() { fields_["ok"] = false; }

  int finish() const {
    if (as_json_) print(to_line(fields_) + '\n');
    return fields_["ok"] ? exit_done : exit_failed;
  }

 private:
  void say(const std::string& text) const {
    if (!as_json_) print(text);
  }

  bool as_json_;
  json fields_{{"ok", true},
               {"files", json::array()},
               {"problems", json::array()},
               {"notes", json::array()}};
};

/// The files name their settings file, and must be the same by whichever link it was reached.
settings settings_by_real_path(settings_flags flags) {
  const auto file = read_without_secrets(flags).file;
  if (fs::exists(file)) flags.config = fs::canonical(file.parent_path()) / file.filename();
  return read_without_secrets(flags);
}

/// "a, b or c"
std::string alternatives(const std::vector<std::string>& words) {
  if (words.size() == 1) return words.front();
  return fmt::format("{} or {}", fmt::join(words.begin(), words.end() - 1, ", "), words.back());
}

class installation {
 public:
  installation(const install_options& given, install_report& report)
      : given_(given), report_(report), chosen_(settings_by_real_path(given.settings)) {
    deployment wanted{.tables = {"[tunnel]"}, .name_endings = {"-tunnel.service", ".yaml"}};
    if (chosen_.tunnel) {
      client_.emplace(*chosen_.tunnel);
      wanted.files = tunnel_files(chosen_, client_->path, serve_command(given.settings, chosen_));
    }
    for (const auto add_files : hooks_of(given.parts, &part::install))
      add_files(wanted, chosen_, given.settings);
    folders_ = wanted.folders;
    readers_ = wanted.readers;
    changes_ =
        plan_changes(chosen_, wanted, fs::absolute(os::expand_home(given.prefix.value_or("/"))));
    for (const auto& change : changes_) {
      if (change.wanted && change.is_unit()) units_.push_back(change.path.filename());
    }
    if (const auto notice = sandbox_notice(chosen_)) report_.add_note("Note that " + *notice + '.');
    if (changes_.empty()) {
      report_.add_note(fmt::format("Nothing to install: {} has no {}.", chosen_.file.string(),
                                   alternatives(wanted.tables)));
    }
  }

  void check() {
    for (const auto& change : changes_) {
      if (!change.is_needed()) {
        report_.add_file(change, "unchanged", {});
        continue;
      }
      report_.add_file(change,
                       !change.found   ? "missing"
                       : change.wanted ? "drifted"
                                       : "unwanted",
                       diff_of(change));
      report_.fail();
    }
    if (client_ && client_->problem) {
      is_live() || client_->is_present ? report_.add_problem(*client_->problem)
                                       : report_.add_note(*client_->problem);
    }
    if (!is_live()) return;
    for (const auto& name : units_) {
      const auto [problem, outdated] = condition_of(name);
      if (problem) report_.add_problem(*problem);
      if (outdated) report_.add_problem(*outdated + " has changed since the service started");
    }
  }

  void reconcile() {
    for (const auto& folder : folders_) {
      const auto path = given_.prefix.value_or("/") / folder.relative_path();
      if (chosen_.user && make_folder_for(*chosen_.user, path))
        report_.add_note(fmt::format("{} was made for {}.", path.string(), *chosen_.user));
    }
    if (!units_.empty() && is_live()) require_startable();
    bool has_changed = false;
    for (const auto& change : changes_) {
      if (!change.is_needed()) {
        report_.add_file(change, "unchanged", {});
        continue;
      }
      const auto diff = change.found && change.wanted ? diff_of(change) : "";
      if (!change.wanted && change.is_unit() && is_live()) {
        systemd_unit{change.scope, change.path.filename()}.take_down();
      }
      apply(change);
      has_changed = true;
      report_.add_file(change,
                       !change.found   ? "created"
                       : change.wanted ? "updated"
                                       : "removed",
                       diff);
    }
    if (is_live()) {
      for (const auto& name : units_) start(name, has_changed || condition_of(name).outdated);
      for (const auto& reader : readers_) reload(reader);
    } else if (client_ && client_->problem) {
      report_.add_note(*client_->problem);
    }
  }

 private:
  /// With a prefix, the files may be meant for another machine.
  bool is_live() const { return !given_.prefix; }

  systemd_unit unit(const std::string& name) const { return {chosen_.service.scope, name}; }

  systemd_unit::condition condition_of(const std::string& name) const {
    auto inputs = files_read_at_start(chosen_);
    inputs.push_back(this_program());
    if (name == chosen_.service.tunnel_unit()) inputs.push_back(client_->path);
    for (const auto& change : changes_) inputs.push_back(change.path);
    return unit(name).inspect(inputs);
  }

  void reload(const file_reader& reader) {
    for (const auto& change : changes_) {
      if (!change.is_needed() || !change.path.parent_path().native().ends_with(reader.folder))
        continue;
      if (change.scope == service_scope::system) {
        systemd_unit{change.scope, fmt::format("{}.service", reader.name)}.reload();
        report_.add_note(fmt::format("{} was told to reload, if it runs.", reader.name));
      } else {
        report_.add_note(
            fmt::format("Have {} include {}, and reload it.", reader.name, change.path.string()));
      }
    }
  }

  /// A service that works is not replaced by one that is known not to. `doctor` is asked in a
  /// process of its own, since it becomes the service's user.
  void require_startable() {
    auto command = serve_command(given_.settings, chosen_);
    command.at(1) = "doctor";
    command.insert(command.end(), {"--json", "--since", "0s"});
    const auto findings = json::parse(os::run_program(command, std::chrono::minutes{5}).output);
    for (const auto& check : findings.at("checks")) {
      if (check["status"] == "pass" || check["reason"] == sandbox_notice(chosen_).value_or(""))
        continue;
      const std::string name = check["name"];
      const std::string reason = check["reason"];
      if (check["status"] == "fail" &&
          (name == "settings" || name == "secrets" || name == "tenants"))
        throw settings_error{reason};
      report_.add_note(fmt::format("doctor's {} check says: {}", name, reason));
    }
    if (client_ && client_->problem)
      throw std::runtime_error{*client_->problem + ". Nothing was changed."};
  }

  void start(const std::string& name, bool restarts) {
    unit(name).bring_up(restarts);
    report_.add_note(fmt::format("{} is enabled and {}.", name,
                                 restarts ? "was started afresh; jobs go on" : "running"));
    const passwd* self = ::getpwuid(::geteuid());
    if (chosen_.service.scope == service_scope::user && self != nullptr &&
        !fs::exists(fs::path{"/var/lib/systemd/linger"} / self->pw_name)) {
      report_.add_note(
          "It and its jobs end when you log out, unless you run `loginctl enable-linger`.");
    }
  }

  const install_options& given_;
  install_report& report_;
  settings chosen_;
  std::optional<tunnel_client> client_;  // If there is a tunnel.
  std::vector<std::string> units_;
  std::vector<file_reader> readers_;
  std::vector<fs::path> folders_;
  std::vector<file_change> changes_;
};

int install(const install_options& given) {
  if (given.prefix == "") throw usage_error{"--prefix is empty"};
  install_report report{given.json};
  try {
    installation machine{given, report};
    given.check ? machine.check() : machine.reconcile();
  } catch (const settings_error&) {
    throw;
  } catch (const std::runtime_error& error) {
    if (!given.json) throw;
    report.add_problem(error.what());
  }
  return report.finish();
}

}  // namespace

void add_install(const command& top) {
  auto& given = top.new_options<install_options>();
  top.add("install", "Bring the service in line with the settings", given, install)
      .with_workspace()
      .with_json()
      .flag("--check", &given.check, "Change nothing; exit 1 if anything differs")
      .option("--prefix", "DIR", &given.prefix, "Write under this folder, and start nothing");
}

}  // namespace bulkhead::cli
