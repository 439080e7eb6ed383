// Where a server is said to come from: a package's spec, a client's entry, a login's challenge.
#include <fmt/format.h>

#include <fstream>

#include "app/options.hpp"
#include "app/temporary_folder.hpp"
#include "base/failure.hpp"
#include "base/path.hpp"
#include "features/gateway/adding/package_contents.hpp"
#include "features/gateway/importing/client_entry.hpp"
#include "features/gateway/importing/variables.hpp"
#include "features/gateway/oauth/discovery.hpp"
#include "tests/fuzz/input.hpp"

using namespace bulkhead;

namespace {

std::filesystem::path file_with(std::string_view text) {
  static const cli::temporary_folder folder{cli::system_temporary_folder()};
  auto path = folder.path() / "settings.json";
  std::ofstream{path} << text;
  return path;
}

void check_spec(fuzz_input input) try {
  const auto source = cli::server_source::parse(std::string{input.rest()});
  // An installer would take such a word for an option.
  assert(!source.name.empty() && !source.name.starts_with('-'));
  assert(cli::server_source::parse(source.text()).name == source.name);
} catch (const cli::usage_error&) {
  // It is no source.
}

void check_entries(fuzz_input input) try {
  constexpr std::array names{"cursor", "gemini", "opencode", "vscode"};
  const auto client = cli::client_named(names.at(input.take_number() % names.size()));
  const auto file =
      file_with(fmt::format(R"({{"{}":{{"a":{{{}}}}}}})", client.servers_key, input.rest()));
  static const state_folder state{file.parent_path() / "state"};
  for (const auto& entry : cli::entries_in({file}, client)) {
    // These would have us read the files of the machine that this runs on.
    if (entry.fields.contains("envFile") ||
        to_line(entry.fields).find("file:") != std::string::npos)
      continue;
    const auto wish = cli::wish_from(entry, client, state);
    // Each becomes a file's name.
    for (const auto& [name, value] : wish.secrets_to_move)
      assert(name.find('/') == std::string::npos && name != "..");
  }
} catch (const std::runtime_error&) {
  // An import gives the reason. It is not ready for JSON's own errors, which are of another class.
}

void check_environment_file(fuzz_input input) {
  for (const auto& [name, value] : cli::variables_in_file(file_with(input.rest())))
    assert(name.find('=') == std::string::npos && value.find('\n') == std::string::npos);
}

void check_package(fuzz_input input) try {
  static const cli::temporary_folder folder{cli::system_temporary_folder()};
  const auto& top = folder.path();
  const bool is_node = input.take_number() % 2 == 0;
  const auto about =
      top / (is_node ? "node_modules/a/package.json" : ".packages/a-1.dist-info/entry_points.txt");
  for (const auto& each : {about.parent_path(), top / ".packages/bin/a"})
    std::filesystem::create_directories(each);
  std::ofstream{about} << input.rest();
  const auto found = cli::program_in(top, cli::server_source::parse(is_node ? "npm:a" : "pypi:a"),
                                     is_node ? cli::language::node : cli::language::python, "");
  assert(os::is_within(os::real_path(top / found.path).value(), top.native()));
} catch (const failure&) {
  // It names no program, or several.
}

void check_challenge(fuzz_input input) {
  const std::string challenge{input.rest()};
  assert(challenge.find(oauth::parameter_of(challenge, "scope")) != std::string::npos);
  assert(oauth::parameter_of(R"(Bearer scope="a b", )" + challenge, "scope") == "a b");
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  check_one_of({data, size},
               {check_spec, check_entries, check_environment_file, check_package, check_challenge});
  return 0;
}
