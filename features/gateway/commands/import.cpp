#include <fmt/format.h>
#include <fnmatch.h>
#include <unistd.h>

#include "app/terminal.hpp"
#include "base/digest.hpp"
#include "base/user.hpp"
#include "base/utf8.hpp"
#include "config/quoting.hpp"
#include "features/gateway/adding/review.hpp"
#include "features/gateway/catalog/folders.hpp"
#include "features/gateway/catalog/listed_item.hpp"
#include "features/gateway/commands/revision_text.hpp"
#include "features/gateway/importing/client_entry.hpp"
#include "features/gateway/importing/redirection.hpp"

namespace bulkhead::cli {
namespace {

namespace fs = std::filesystem;

struct import_options : options {
  std::string client;
  std::optional<std::string> file;
  std::vector<std::string> only;
  std::optional<std::string> approved_hash;
  bool rewrites = false;
  bool shows_details = false;
};

class importer {
 public:
  explicit importer(const import_options& given) : given_(given) {}

  int run() {
    for (const auto& entry : entries()) {
      if (user_.token().stop_requested()) return exit_failed;
      consider(entry);
    }
    if (!pending_.empty()) {
      if (!given_.approved_hash || hash_from(*given_.approved_hash, "--approve") != hash())
        return print_reviews();
      for (auto& [entry, made] : pending_) add(entry, made);
    }
    if (!taken_over_.empty() && wants_rewrite()) rewrite();
    if (given_.json) print(to_line(report_) + '\n');
    return taken_over_.empty() ? exit_failed : exit_done;
  }

 private:
  void say(const std::string& text) const {
    if (!given_.json) print(text);
  }

  std::vector<client_entry> entries() const {
    const auto files =
        given_.file ? std::vector{fs::absolute(os::expand_home(*given_.file))} : files_of(client_);
    auto found = entries_in(files, client_);
    std::erase_if(found, [&](const client_entry& each) {
      return !given_.only.empty() && std::ranges::count(given_.only, each.name) == 0;
    });
    if (!found.empty()) return found;
    const std::vector<std::string> names{files.begin(), files.end()};
    throw failure{error_class::not_found,
                  fmt::format("There is no {}server to import in {}.",
                              given_.only.empty() ? "" : "such ", fmt::join(names, " or "))};
  }

  void consider(const client_entry& entry) try {
    auto wish = wish_from(entry, client_, context_.state);
    if (!names_.insert(wish.name).second) throw usage_error{"an entry before it has the same name"};
    if (const auto earlier = revision_in_use(context_.store.read(), wish.name))
      return note_earlier(entry, wish, *earlier);
    if (can_ask_) print_error(fmt::format("\nPreparing {}...\n", wish.name));
    auto made = propose(std::move(wish), context_, can_ask_ && !entry.is_of_project, user_.token());
    if (made.definition.package && made.wish.policy.network == network_settings{})
      made.warnings.push_back(fmt::format(
          "it had the whole network in {}. If it needs a host, a failed call will name it",
          client_.name));
    made.switches_execution_on &= report_["added"].empty();
    if (!can_ask_) return void(pending_.emplace_back(entry, std::move(made)));
    if (!is_accepted(made, context_.chosen, given_.shows_details, user_))
      throw usage_error{"you said no"};
    add(entry, made);
  } catch (const std::runtime_error& error) {
    skip(entry, error.what());
  } catch (const failure& failed) {
    skip(entry, failed.message);
  }

  void skip(const client_entry& entry, const std::string& reason) {
    report_["skipped"].push_back({{"name", entry.name}, {"file", entry.file}, {"reason", reason}});
    say(fmt::format("{} is left where it is: {}\n", shown(entry.name), printable(reason, "\n")));
  }

  /// The client's entry may go only if nothing would be lost with it.
  void note_earlier(const client_entry& entry, const server_wish& wish, const revision& earlier) {
    const auto known = wish_behind(context_.store.read(), earlier);
    const auto is_moved = [&](const auto& each) {
      return os::read_if_exists(server_folder{context_.state, wish.name}.secrets() / each.first) ==
             each.second + '\n';
    };
    const auto secret_of = [](const upstream_policy& policy, const std::string& name) {
      const auto& credentials = policy.network.credentials;
      return policy.secrets.contains(name) ? policy.secrets.at(name).text()
             : credentials.contains(name)  ? credentials.at(name).secret.reference.text()
                                           : "";
    };
    const auto has_same_secret = [&](const auto& each) {
      return secret_of(known.policy, each.first) == secret_of(wish.policy, each.first);
    };
    const auto is_kept_back = [&](const listed_item& item) {
      const auto fits = [&](const std::string& pattern) {
        return ::fnmatch(pattern.c_str(), item.own_name.c_str(), 0) == 0;
      };
      return !item.is_open() ||
             (wish.policy.permission_of(item.kind->capability, item.own_name) == "enabled" &&
              std::ranges::none_of(wish.tools_to_block, fits));
    };
    const bool is_same =
        known.source.text() == wish.source.text() && known.program == wish.program &&
        known.args == wish.args && known.policy.variables == wish.policy.variables &&
        std::ranges::all_of(wish.secrets_to_move, is_moved) &&
        std::ranges::all_of(wish.policy.secrets, has_same_secret) &&
        std::ranges::all_of(wish.policy.network.credentials, has_same_secret) &&
        std::ranges::all_of(items_of(load_definition(context_.store.read(), earlier), known.policy),
                            is_kept_back);
    if (!is_same || earlier.state != catalog_state::enabled)
      throw usage_error{
          fmt::format("Bulkhead has a different server of that name. Rename the entry, or run "
                      "`bulkhead mcp remove {}` first",
                      wish.name)};
    say(fmt::format("{} is in Bulkhead already.\n", wish.name));
    taken_over_.push_back({entry, known.policy});
  }

  void add(const client_entry& entry, proposal& made) {
    made.switches_execution_on &= report_["added"].empty();
    const auto record =
        enact(made, context_,
              given_.reason.empty() ? fmt::format("imported from {}, and reviewed", client_.name)
                                    : given_.reason);
    report_["added"].push_back({{"name", record.name}, {"revision_id", record.id}});
    say(record.name + " is enabled.\n");
    taken_over_.push_back({entry, made.wish.policy});
  }

  std::string hash() const {
    auto hashes = json::array();
    for (const auto& [entry, made] : pending_) hashes.push_back(made.hash());
    return hash_of(hashes);
  }

  int print_reviews() {
    for (const auto& [entry, made] : pending_) {
      report_["servers"].push_back(fields_of_review(made));
      say('\n' + text_of_review(made, context_.chosen, given_.shows_details));
    }
    const auto next = fmt::format(
        "{}Nothing was changed. To add {}, repeat the command with --approve {}. With --rewrite, "
        "{} then uses Bulkhead in their place.",
        given_.approved_hash ? "That hash is not of this review. " : "",
        counted(pending_.size(), "server"), hash(), client_.name);
    report_.update({{"hash", hash()},
                    {"error", {{"class", name_of(error_class::denied)}, {"message", next}}}});
    print_answer(given_.json, report_, '\n' + next + '\n');
    return exit_failed;
  }

  bool wants_rewrite() const {
    if (given_.rewrites) return true;
    if (can_ask_) {
      print('\n' + paragraph(fmt::format(
                       "{} can now use Bulkhead in place of {}, which takes their tokens out of "
                       "its settings. It would also get Bulkhead's own tools, by running `{}`.",
                       client_.name, counted(taken_over_.size(), "server"),
                       shown(quoting::shell_words(own_launch().command)))));
      const auto answer = user_.ask("Change its settings, and keep a backup? [y/N] ");
      if (answer == "y" || answer == "yes") return true;
    }
    say(fmt::format(
        "{0} still starts them itself. `bulkhead mcp import {0} --rewrite` has it use Bulkhead.\n",
        client_.name));
    return false;
  }

  client_launch own_launch() const {
    return launch_by(client_, given_.settings, read_without_secrets(given_.settings));
  }

  void rewrite() {
    for (const auto& [file, backup] :
         redirect(client_, own_launch(), taken_over_, context_.chosen.state_dir)) {
      report_["rewritten"].push_back({{"file", file}, {"backup", backup}});
      say(fmt::format("{} is changed. What it held before, tokens included, is in {}.\n",
                      file.string(), backup.string()));
    }
    if (std::ranges::any_of(taken_over_, [](const auto& each) { return each.entry.is_of_project; }))
      say("A project's file is among them. Others who use it do not have these servers, so think "
          "before you commit it.\n");
    say(fmt::format("Restart {} to use it.\n", client_.name));
  }

  const import_options& given_;
  const client& client_ = client_named(given_.client);
  const catalog_context context_{given_};
  const interruption user_;
  const bool can_ask_ = ::isatty(STDIN_FILENO) != 0 && !given_.json && !given_.approved_hash;
  std::set<std::string> names_;
  std::vector<std::pair<client_entry, proposal>> pending_;  // For one hash to approve.
  std::vector<imported_entry> taken_over_;
  json report_{{"added", json::array()}, {"skipped", json::array()}, {"rewritten", json::array()}};
};

int mcp_import(const import_options& given) {
  return importer{given}.run();
}

}  // namespace

void add_import_command(const command& mcp) {
  auto& given = mcp.new_options<import_options>();
  mcp.add("import", "Add the servers of a client's own settings", given, mcp_import)
      .with_workspace()
      .with_json()
      .argument("client", &given.client, client_names)
      .required()
      .option("--file", "FILE", &given.file, "In place of the client's usual files")
      .option("--only", "NAME", &given.only, "Leave its other servers alone; repeatable")
      .flag("--rewrite", &given.rewrites,
            "Have the client use Bulkhead in their place, and keep a backup")
      .flag("--details", &given.shows_details, "Show all that a model will read")
      .option("--approve", "HASH", &given.approved_hash,
              "Say yes to the reviews that had this hash")
      .with_reason();
}

}  // namespace bulkhead::cli
