//! How much of the host's memory is free.

use std::sync::OnceLock;

use sysinfo::System;

/// The bytes that this process could take when it first asked: the least of what the machine, a
/// container and `ulimit` allow.
pub fn free() -> Option<u64> {
    static FREE: OnceLock<Option<u64>> = OnceLock::new();
    *FREE.get_or_init(|| {
        let mut system = System::new();
        system.refresh_memory();
        let machine = Some(system.available_memory()).filter(|&bytes| bytes > 0);
        let container =
            system.cgroup_limits().map(|limits| limits.total_memory.saturating_sub(limits.rss));
        let resident = machine.into_iter().chain(container).map(|bytes| bytes + system.free_swap());
        resident.chain(address_space()).min()
    })
}

#[cfg(unix)]
fn address_space() -> Option<u64> {
    rlimit::Resource::AS.get_soft().ok()
}

#[cfg(not(unix))]
fn address_space() -> Option<u64> {
    None
}
