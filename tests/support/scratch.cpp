#include "support/scratch.hpp"

#include <cstdlib>
#include <fstream>
#include <sstream>
#include <thread>

#include "base/process.hpp"
#include "base/time.hpp"
#include "base/untrusted_tree.hpp"

namespace bulkhead::testing {
namespace {

fs::path make_temporary_folder() {
  auto pattern = (fs::temp_directory_path() / "bulkhead-test-XXXXXX").string();
  if (::mkdtemp(pattern.data()) == nullptr) os::throw_errno("mkdtemp");
  return fs::canonical(pattern);
}

std::string marker_of(const fs::path& base) {
  return "LC_BULKHEAD_TEST=" + base.string();  // A name that the sandbox lets in.
}

}  // namespace

bool eventually(const std::function<bool()>& condition) {
  const auto deadline = steady_clock::now() + std::chrono::seconds{60};
  while (!condition()) {
    if (steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(milliseconds{2});
  }
  return true;
}

bool is_alive(pid_t pid) {
  const auto process = os::identify(pid);
  return process && os::open_process(*process);
}

std::string read_file(const fs::path& path) {
  return os::read_if_exists(path).value_or("");
}

void write_file(const fs::path& path, const std::string& bytes) {
  fs::create_directories(path.parent_path());
  std::ofstream{path, std::ios::binary} << bytes;
}

std::string numbered_lines(int first, int last) {
  std::string text;
  for (int line = first; line <= last; ++line) text += std::to_string(line) + '\n';
  return text;
}

std::string until_exists(const std::string& name) {
  return "until [ -e " + name + " ]; do sleep 0.01; done";
}

scratch::scratch(const std::string& settings) : base(make_temporary_folder()) {
  fs::create_directory(root);
  write_file(config, settings);
}

scratch::~scratch() {
  os::sweep(marker_of(base), {});
  // Keepers are still writing the exits of what was just killed.
  eventually([&] {
    std::error_code error;
    os::remove_tree(base);
    return !fs::exists(base, error);
  });
  os::sweep(marker_of(base), {});  // A standby may have started a queued job meanwhile.
}

std::vector<std::string> scratch::environment() const {
  return {marker_of(base), "PATH=/usr/local/bin:/usr/bin:/bin", "HOME=" + base.string(),
          "LANG=C.UTF-8"};
}

std::vector<pid_t> scratch::await_pids(const std::string& name, std::size_t count) const {
  std::vector<pid_t> pids;
  const bool written = eventually([&] {
    const auto text = read(name);
    return text.ends_with('\n') && (pids = pids_in(text)).size() >= count;
  });
  if (!written) throw std::runtime_error{"no pids in " + name};
  return pids;
}

std::vector<json> scratch::events() const {
  std::vector<json> found;
  std::error_code not_yet;
  for (const auto& file : fs::directory_iterator{state / "logs", not_yet}) {
    std::istringstream lines{read_file(file)};
    for (std::string line; std::getline(lines, line) && !lines.eof();) {
      found.push_back(json::parse(line));
    }
  }
  return found;
}

json scratch::await_event(const json& fields) const {
  json match;
  eventually([&] {
    for (const auto& event : events()) {
      auto merged = event;
      merged.update(fields);
      if (merged == event) match = event;
    }
    return !match.is_null();
  });
  return match;
}

}  // namespace bulkhead::testing
