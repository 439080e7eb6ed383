#pragma once

/// What processes use, by /proc.

#include "base/process.hpp"

namespace bulkhead::os {

struct breach {
  std::string limit;
  std::string explanation;
};

std::uint64_t resident_bytes(const process_entry& process);

/// Its share of what the kernel cannot drop. Pages that forks have in common count once. It walks
/// page tables, so it is slow.
std::uint64_t owned_bytes(const process_entry& process);

template <class Measure>
auto total(const std::vector<process_entry>& tree, Measure measure) {
  decltype(measure(tree.front())) sum = 0;
  for (const auto& process : tree) sum += measure(process);
  return sum;
}

}  // namespace bulkhead::os
