// What Slurm's programs print, and what a node leaves in a job's folder.
#include <fstream>

#include "app/temporary_folder.hpp"
#include "runners/slurm/client.hpp"
#include "runners/slurm/endings.hpp"
#include "runners/slurm/job_files.hpp"
#include "tests/fuzz/input.hpp"

using namespace bulkhead;

namespace {

bool is_number(const std::string& text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string::npos;
}

void check_answers(fuzz_input input) {
  const std::string answer{input.rest()};
  assert(is_number(slurm::job_id_in(answer).value_or("1")));
  for (const auto& [job_id, entry] : slurm::listing_in(answer)) assert(is_number(entry.id));
  // The user's other jobs can have any name, and must not make ours seem gone.
  assert(!slurm::listing_in(answer + "\nbulkhead-a|1|RUNNING|node|None\n").at("a").is_over());
}

void check_notices(fuzz_input input) {
  const bool has_started = input.take_number() % 2 == 0;
  const auto ended =
      slurm::conclude_from({.has_started = has_started,
                            .slurm_state = std::string{input.take_line().substr(0, 20)},
                            .notices = std::string{input.rest()}});
  assert(!ended.exit.error.empty() && ended.exit.error.size() < 400);
}

void check_submission(fuzz_input input) try {
  static const cli::temporary_folder folder{cli::system_temporary_folder()};
  const auto read = [](std::string_view bytes) {
    std::ofstream{folder.path() / "slurm"} << bytes;
    return slurm::to_record(
        slurm::job_files{os::job_folder{folder.path()}}.read().submission.value());
  };
  const auto stored = read(input.rest());
  assert(read(stored.encode()) == stored);
} catch (const std::runtime_error&) {
  // It is damaged, or from a newer release.
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  check_one_of({data, size}, {check_answers, check_notices, check_submission});
  return 0;
}
