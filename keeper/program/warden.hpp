#pragma once

/// The keeper's other half, inside the walls. It starts one shell after another, reaps what they
/// leave, and runs the broker.
///
///     keeper                 warden
///                     <-     idle       or `failed`, if it could not build the walls
///     launch          ->                with the shell's three streams
///                     <-     refused    for each refusal
///                     <-     scratch    the command has written in /tmp or the private home
///                     <-     listening  the command has opened a TCP port
///                     <-     sealing    the command is over, and its change is being stored
///                     <-     unrecorded what it changed while its journal could not be written
///                     <-     exit       with `others_run`
///                     <-     empty      only after `others_run`
///                     <-     idle       unless the command has changed what the next would inherit
///
/// When the socket closes it kills all that is below it, so nothing outlives a keeper.

#include "base/record_channel.hpp"
#include "sandbox/namespaces.hpp"

namespace bulkhead::os {

/// For a process that has just forked. `shared` is null for walls of Landlock.
[[noreturn]] void run_warden(record_channel keeper, const confinement& cell, const view& shown,
                             const shared_namespaces* shared, int gate);

}  // namespace bulkhead::os
