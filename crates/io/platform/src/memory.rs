//! How much memory this machine, or the container that we run in, has.

use std::fs;

/// A container's own limit, under each version of control groups.
const LIMITS: [&str; 2] =
    ["/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"];

/// Gives the memory in bytes, or `None` where the system does not say.
pub fn total() -> Option<u64> {
    least(|path| fs::read_to_string(path).ok())
}

fn least(read: impl Fn(&str) -> Option<String>) -> Option<u64> {
    let machine = read("/proc/meminfo").and_then(|text| {
        let kib: u64 = text.strip_prefix("MemTotal:")?.split_whitespace().next()?.parse().ok()?;
        kib.checked_mul(1024)
    });
    LIMITS.iter().filter_map(|path| read(path)?.trim().parse().ok()).chain(machine).min()
}

#[test]
fn a_container_has_no_more_than_its_limit_or_its_machine() {
    let with_limit = |limit: &str| {
        least(|path| match path {
            "/proc/meminfo" => Some("MemTotal:    8 kB\nMemFree:    1 kB\n".into()),
            "/sys/fs/cgroup/memory.max" => Some(limit.into()),
            _ => None,
        })
    };
    assert_eq!(["max\n", "4096\n", "9999\n"].map(with_limit), [8192, 4096, 8192].map(Some));
    assert_eq!(least(|_| None), None);
}
