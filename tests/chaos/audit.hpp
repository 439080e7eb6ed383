#pragma once

/// What must hold after any run. The servers are calm by now, and have no request pending.

#include "chaos/ledger.hpp"

namespace bulkhead::testing {

/// For a server whose descriptors and keepers the audit can find.
program_options auditable(const scratch& place, program_options options = {});

/// No call holds or awaits a slot.
void audit_slots(server& mcp);

/// Brings every job to its end. Each that was acknowledged is there, ran at most once, and has its
/// true ending and output. Returns how many there are.
std::size_t audit_jobs(server& mcp, ledger& book);

/// Each server has the actors and descriptors of a new one, and no other process is left.
void audit_leaks(const std::vector<server*>& servers, const scratch& place);

/// Each command that dialled was heard once if it ran, and none reached the other port.
void audit_gate(ledger& book);

/// One undo of all that was recorded leaves the root as it was made. Nothing may still be running.
void audit_undo(server& mcp, const ledger& book);

}  // namespace bulkhead::testing
