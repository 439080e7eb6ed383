#pragma once

/// Options of sbatch, which takes any unambiguous start of a name.

#include <string_view>

namespace bulkhead::slurm {

inline bool sets_cpus_per_gpu(std::string_view option) {
  return option.starts_with("--cpus-per-g");
}

inline bool sets_memory_per_gpu(std::string_view option) {
  return option.starts_with("--mem-per-g");
}

}  // namespace bulkhead::slurm
