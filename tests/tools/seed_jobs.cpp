// seed_jobs STATE_DIR ROOT COUNT [TENANT]
//
// Stores so many finished jobs, each with a folder and a log, in a fraction of the time that
// running them would take.
#include "base/random_id.hpp"
#include "storage/job_tables.hpp"
#include "storage/state_folder.hpp"

using namespace bulkhead;

int main(int argc, char** argv) {
  if (argc != 4 && argc != 5) return 2;
  const state_folder state{argv[1]};
  const auto root = std::filesystem::canonical(argv[2]);
  const lmdb::environment store{state.store()};
  const job_schema schema{store};
  job_tables tables{store, schema, lmdb::access::write};
  const std::string output = "done\n";
  for (int left = std::stoi(argv[3]); left > 0; --left) {
    const auto now = wall_clock_now();
    job record{.id = os::new_job_id(),
               .tenant = argc == 5 ? argv[4] : workspace_tenant(root),
               .workspace = root,
               .command = "echo done",
               .cwd = root,
               .state = job_state::completed,
               .exit_code = 0,
               .created_at = now,
               .started_at = now,
               .ended_at = now,
               .output_bytes = output.size(),
               .stored_bytes = output.size()};
    state.job(record.id).create();
    os::log_writer{state.job(record.id).path(), 1024}.append(output);
    tables.insert(record);
  }
  tables.commit();
}
