#pragma once

namespace bulkhead::os {

/// Has the kernel's keyrings look absent to this process and all that it starts. They may hold the
/// user's Kerberos tickets and disk keys, and no namespace keeps them apart.
void deny_keyrings();

}  // namespace bulkhead::os
