//! Keeps a statically linked glibc to the ways of finding hosts that are built into it.
//!
//! Any other that `/etc/nsswitch.conf` names, such as `resolve` or `mdns4`, is a shared library of the
//! system's own glibc, and loading one from another version may crash.

/// Makes host names resolve through the hosts file and DNS alone. Call it before any thread is started.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[expect(unsafe_code, reason = "nothing but this call overrides nsswitch.conf")]
pub fn use_files_and_dns() {
    use std::ffi::{c_char, c_int};

    unsafe extern "C" {
        fn __nss_configure_lookup(database: *const c_char, services: *const c_char) -> c_int;
    }
    for (database, services) in [(c"hosts", c"files dns"), (c"passwd", c"files")] {
        // SAFETY: both strings end in NUL and are static, and no other thread has been started.
        unsafe { __nss_configure_lookup(database.as_ptr(), services.as_ptr()) };
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn use_files_and_dns() {}
