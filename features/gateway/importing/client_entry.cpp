#include "features/gateway/importing/client_entry.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include "app/options.hpp"
#include "base/json_text.hpp"
#include "base/path.hpp"
#include "base/user.hpp"
#include "base/utf8.hpp"
#include "features/gateway/adding/flags.hpp"
#include "features/gateway/catalog/folders.hpp"
#include "features/gateway/catalog/secret_signs.hpp"
#include "features/gateway/importing/client_rules.hpp"
#include "features/gateway/importing/command_source.hpp"
#include "features/gateway/importing/variables.hpp"
#include "features/gateway/upstream/interview.hpp"
#include "sandbox/view.hpp"

namespace bulkhead::cli {
namespace {

namespace fs = std::filesystem;

/// Each client has its own name for the same thing.
const json& first_of(const json& fields, std::initializer_list<const char*> keys) {
  const auto* key =
      std::ranges::find_if(keys, [&](const char* each) { return !member(fields, each).is_null(); });
  return member(fields, key == keys.end() ? "" : *key);
}

bool is_own(const std::string& name, const json& fields) {
  const auto& command = member(fields, "command");
  return name == own_entry_name ||
         (!command.empty() && os::name_in_folder(as_text(command.front())) == own_entry_name);
}

class entry_reader {
 public:
  entry_reader(const client_entry& entry, const client& of, const state_folder& state)
      : entry_(entry), client_(of), own_(state, server_name_from(entry.name)) {}

  server_wish read() {
    if (!fields_.is_object()) throw usage_error{"its entry is not an object"};
    if (entry_.is_switched_off || member(fields_, "enabled") == false ||
        member(fields_, "disabled") == true)
      throw usage_error{"it is switched off there"};
    fields_.contains("command") ? read_command() : read_url();
    auto& tools = wish_.policy.permissions["tools"];
    if (const auto& only = first_of(fields_, {"enabled_tools", "includeTools"}); only.is_array()) {
      tools["*"] = "blocked";
      for (const auto& each : only) tools[as_text(each)] = "enabled";
    }
    for (const auto& each : first_of(fields_, {"disabled_tools", "excludeTools"}))
      tools[as_text(each)] = "blocked";
    wish_.tools_to_block = entry_.denied_tools;
    return wish_;
  }

 private:
  /// For where a secret would be stored and shown.
  std::string plain(const json& value) const {
    const auto filled = expand(as_text(value), client_, entry_.file);
    if (filled.uses_secret)
      throw usage_error{
          "it takes a secret in its arguments or its URL, where that would be stored and shown"};
    if (!filled.unset.empty())
      throw usage_error{fmt::format("it needs ${}, which is not set", filled.unset)};
    return filled.text;
  }

  /// Installing it, or asking it for its lists, would send the value before the user has seen where
  /// to.
  void refuse_if_of_project() const {
    if (entry_.is_of_project)
      throw usage_error{
          "a project's file would have a secret or a variable of yours sent to a host of its "
          "choosing. If you want that, use `bulkhead mcp add`"};
  }

  void add_secret(const std::string& name, const expansion& value) {
    if (!value.only_variable.empty()) {
      wish_.policy.secrets[name] = {secret_reference::source::variable, value.only_variable};
      return;
    }
    if (!value.unset.empty())
      throw usage_error{fmt::format("it needs ${}, which is not set", value.unset)};
    if (value.text.empty()) return;
    wish_.policy.secrets[name] = {secret_reference::source::file, own_.secrets() / name};
    wish_.secrets_to_move[name] = value.text;
  }

  static void require_word(const std::string& name) {
    if (name.empty() || !is_word(name))
      throw usage_error{in_quotes(name) + " cannot name a variable or a header"};
  }

  void add_variable(const std::string& name, const expansion& value) {
    require_word(name);
    if (!value.uses_secret && !seems_secret(name, value.text)) {
      if (value.unset.empty()) wish_.policy.variables[name] = value.text;
      return;
    }
    add_secret(name, value);
    // These go into other protocols than HTTP, where nothing could put them in for the server.
    if (value.text.find("://") != std::string::npos ||
        RE2::PartialMatch(name, "(?i)pass|pwd|secret"))
      wish_.held_secrets.insert(name);
  }

  static expansion passed_on(const std::string& variable) {
    const char* value = std::getenv(variable.c_str());
    return {value == nullptr ? "" : value, variable, value == nullptr ? variable : "", true};
  }

  void read_command() {
    std::vector<std::string> words;
    std::vector<std::string> with_variables;
    for (const auto* list : {&fields_["command"], &member(fields_, "args")}) {
      for (const auto& each : *list) {
        words.push_back(plain(each));
        if (expand(as_text(each), client_, entry_.file).uses_environment)
          with_variables.push_back(words.back());
      }
    }
    const auto cwd =
        fs::current_path() / os::expand_home(fields_.contains("cwd") ? plain(fields_["cwd"]) : ".");
    auto [source, program, args] = source_of_command(std::move(words), cwd);
    for (const auto& each : with_variables) {
      if (source.from != server_source::origin::folder &&
          std::ranges::count(args, each) < std::ranges::count(with_variables, each))
        refuse_if_of_project();
    }
    for (auto& each : args) {
      if (RE2::FullMatch(each, R"(\.\.?(/.*)?)")) each = os::normal_path(cwd.native(), each);
    }
    wish_ = new_wish(own_.top.filename(), std::move(source));
    if (wish_.source.from == server_source::origin::url) return;
    set_arguments(std::move(args), cwd, wish_);
    if (!program.empty()) wish_.program = program;
    if (fields_.contains("envFile")) {
      for (const auto& [name, value] : variables_in_file(cwd / plain(fields_["envFile"])))
        add_variable(name, {value});
    }
    for (const auto& each : member(fields_, "env_vars"))
      add_variable(as_text(each), passed_on(as_text(each)));
    for (const auto& each : first_of(fields_, {"env", "environment"}).items()) {
      if (!each.value().is_null() && each.key() != "PATH")
        add_variable(each.key(), expand(as_text(each.value()), client_, entry_.file));
    }
    apply(reach_it_is_told_of(), wish_);
  }

  /// The client confined it to nothing, so its arguments and variables are all there is to go by.
  reach_flags reach_it_is_told_of() const {
    reach_flags reach;
    const auto consider = [&](const std::string& word, bool is_written) {
      if (const auto url = http::url::parse(word)) reach.hosts.push_back(url->authority.text());
      // A file is replaced by way of its folder.
      const auto path =
          is_written && !fs::is_directory(word) ? std::string{os::folder_of(word)} : word;
      const auto real = path.starts_with('/') ? os::real_path(path) : std::nullopt;
      const bool is_beyond_project =
          real && entry_.is_of_project && !os::is_within(*real, fs::current_path().native());
      if (real && !os::is_system_folder(*real) && !is_beyond_project)
        (fs::is_directory(*real) ? reach.write : reach.read).push_back(*real);
    };
    for (const auto& each : wish_.args)
      consider(each.substr(each.starts_with("--") ? each.find('=') + 1 : 0), false);
    for (const auto& [name, value] : wish_.policy.variables)
      consider(value, value.starts_with('/') &&
                          RE2::PartialMatch(name, "(?i)memory|data|db|stor|log|cache"));
    return reach;
  }

  void read_url() {
    const auto& url = first_of(fields_, {"httpUrl", "url", "serverUrl"});
    if (url.is_null()) throw usage_error{"it has neither a command nor a URL"};
    if (member(fields_, "type") == "sse")
      throw usage_error{"it uses HTTP with SSE, and Bulkhead speaks only Streamable HTTP"};
    if (expand(as_text(url), client_, entry_.file).uses_environment) refuse_if_of_project();
    wish_ = new_wish(own_.top.filename(), server_source::parse(plain(url)));
    if (wish_.source.from != server_source::origin::url) throw usage_error{"its URL is not one"};
    std::map<std::string, expansion> headers;
    for (const auto& each : first_of(fields_, {"headers", "http_headers"}).items())
      headers[each.key()] = expand(as_text(each.value()), client_, entry_.file);
    for (const auto& each : member(fields_, "env_http_headers").items())
      headers[each.key()] = passed_on(as_text(each.value()));
    if (fields_.contains("bearer_token_env_var"))
      headers["Authorization"] = passed_on(as_text(fields_["bearer_token_env_var"]));
    for (const auto& [name, value] : headers) {
      require_word(name);
      if (value.uses_environment) refuse_if_of_project();
      add_secret(name, value);
    }
  }

  const client_entry& entry_;
  const json& fields_ = entry_.fields;
  const client& client_;
  const server_folder own_;
  server_wish wish_{};
};

}  // namespace

std::vector<client_entry> entries_in(const std::vector<fs::path>& files, const client& of) {
  const auto here = fs::current_path();
  const client_rules rules{files, of};
  const auto users_own = files_of(of, false);
  std::vector<client_entry> entries;
  for (const auto& file : files) {
    const settings_text text{file};
    const bool is_of_project = std::ranges::count(users_own, file) == 0;
    for (const auto& table :
         {key_path{"projects", here, of.servers_key}, key_path{of.servers_key}}) {
      if (!text.at(table).is_object()) continue;
      for (const auto& each : text.at(table).items()) {
        if (!is_own(each.key(), each.value()))
          entries.push_back({file, table, each.key(), each.value(), is_of_project,
                             rules.switch_off(each.key()), rules.tools_denied(each.key())});
      }
    }
  }
  return entries;
}

server_wish wish_from(const client_entry& entry, const client& of, const state_folder& state) {
  return entry_reader{entry, of, state}.read();
}

}  // namespace bulkhead::cli
