// describe_settings FILE
//
// Prints, as JSON, each key that is asked for while that settings file is read. The manual's
// reference is made from this.
#include <fmt/core.h>

#include "cli/wiring.hpp"
#include "config/settings.hpp"
#include "config/settings_table.hpp"

using namespace bulkhead;

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  std::vector<setting_description> described;
  settings_flags flags{.config = argv[1], .described = &described};
  flags.runner_kinds = cli::runners_of(cli::all_parts());
  for (const auto* each : cli::all_parts()) flags.readers.push_back(&each->reads);
  read_without_secrets(flags);

  json keys = json::array();
  for (const auto& key : described) {
    keys.push_back({{"name", key.name},
                    {"meaning", key.meaning},
                    {"type", key.type},
                    {"fallback", key.fallback},
                    {"range", key.range}});
  }
  fmt::print("{}\n", keys.dump());
}
