#include "sandbox/turn_at_names.hpp"

#include <sys/file.h>
#include <unistd.h>

namespace bulkhead::os {

turn_at_names::turn_at_names(descriptor file) : file_(std::move(file)) {
  TEMP_FAILURE_RETRY(::flock(file_.get(), LOCK_EX));
}

turn_at_names::~turn_at_names() {
  ::flock(file_.get(), LOCK_UN);
}

descriptor turn_at_names::open_for(const confinement& cell) {
  make_private_folders(cell.folder);
  return open_file(cell.folder + "/turn", O_RDWR | O_CREAT);
}

}  // namespace bulkhead::os
