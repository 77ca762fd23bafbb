//! How much memory this machine, or the container that we run in, has.

/// Gives the memory in bytes, or `None` where the system does not say.
pub fn total() -> Option<u64> {
    system::total()
}

#[cfg(target_os = "linux")]
mod system {
    /// A container's own limit, under each version of control groups.
    const LIMITS: [&str; 2] =
        ["/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"];

    pub fn total() -> Option<u64> {
        least(|path| std::fs::read_to_string(path).ok())
    }

    fn least(read: impl Fn(&str) -> Option<String>) -> Option<u64> {
        let machine = read("/proc/meminfo").and_then(|text| {
            let kib: u64 =
                text.strip_prefix("MemTotal:")?.split_whitespace().next()?.parse().ok()?;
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
}

#[cfg(target_os = "macos")]
mod system {
    pub fn total() -> Option<u64> {
        Some(u64::from_ne_bytes(crate::sysctl::read(c"hw.memsize")?.try_into().ok()?))
    }
}

#[cfg(windows)]
mod system {
    use windows_sys::Win32::System::SystemInformation::{GlobalMemoryStatusEx, MEMORYSTATUSEX};

    #[expect(unsafe_code, reason = "the standard library has no such call")]
    pub fn total() -> Option<u64> {
        let mut memory =
            MEMORYSTATUSEX { dwLength: size_of::<MEMORYSTATUSEX>() as u32, ..Default::default() };
        // SAFETY: the structure says how large it is.
        crate::win32::check(unsafe { GlobalMemoryStatusEx(&mut memory) }).ok()?;
        Some(memory.ullTotalPhys)
    }
}
