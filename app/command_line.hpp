#pragma once

/// How a subcommand is declared. CLI11 stays behind this, since it takes long to compile.

#include <functional>
#include <memory>
#include <variant>

#include "app/options.hpp"

namespace CLI {
class App;
class Option;
}  // namespace CLI

namespace bulkhead::cli {

struct command_line;

/// A handle on the program or one of its subcommands. Its methods are meant to be chained.
class command {
 public:
  /// A list takes the flag again for each item. A number is a count, from 1.
  using value = std::variant<std::string*, std::optional<std::string>*, std::vector<std::string>*,
                             std::size_t*>;

  command(command_line& line, CLI::App& app) : line_(&line), app_(&app) {}

  /// Where the flags of some subcommands go. It lasts until one of them has run.
  template <class Options = options>
  Options& new_options() const {
    const auto made = std::make_shared<Options>();
    keep(made);
    return *made;
  }

  /// A word that needs another after it.
  command group(const char* name, const std::string& description) const;

  /// It takes `--config` and `--state-dir`. `run` returns the exit status.
  template <class Options, class Wanted>
  command add(const char* name, const char* description, Options& given,
              int (*run)(const Wanted&)) const {
    return add_runnable(name, description, given, [&given, run] { return run(given); });
  }

  command argument(const char* name, value target, const char* help) const;
  command option(const char* name, const char* value_name, value target, const char* help) const;
  command flag(const char* name, bool* target, const char* help) const;

  /// `--root`, `--profile`, `--sandbox` and `--no-sandbox`.
  command with_workspace(
      const char* sandbox_help = "Confine commands, whatever the settings file says") const;
  command with_json() const;
  command with_reason(const char* help = "Why, for the audit chain") const;

  /// These are about the argument or flag that was added last.
  command required() const;
  command needs(const char* other) const;
  command excludes(const char* other) const;
  command with_commas() const;
  /// What to say of a word that is not understood, once that one has been given.
  command then_expects(const char* hint) const;

 private:
  void keep(const std::shared_ptr<options>& made) const;
  command add_runnable(const char* name, const char* description, options& given,
                       std::function<int()> run) const;
  command with_last(CLI::Option* added) const;

  command_line* line_;
  CLI::App* app_;
  options* given_ = nullptr;
  CLI::Option* last_ = nullptr;
};

/// Runs the subcommand that the words name, and returns its exit status.
int run_command_line(part_list parts, int argc, char** argv);

}  // namespace bulkhead::cli
