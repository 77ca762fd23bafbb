//! Flags about locking the state and about where a local state is kept.

use std::time::Duration;

#[derive(Clone, Debug, clap::Args)]
pub struct LockFlags {
    /// Do not lock the state. This is unsafe when anyone else may be using it.
    #[arg(long, default_value_t = true)]
    pub lock: bool,
    /// How long to wait for a lock that is held, such as 30s or 5m.
    #[arg(long, value_name = "DURATION", default_value = "0s", value_parser = orogen_backend::parse_duration)]
    pub lock_timeout: Duration,
}

#[derive(Clone, Debug, Default, clap::Args)]
pub struct StatePathFlags {
    /// With the local backend, the state file to read, and to write unless -state-out is given.
    #[arg(long, value_name = "PATH")]
    pub state: Option<String>,
    /// With the local backend, the state file to write.
    #[arg(long, value_name = "PATH")]
    pub state_out: Option<String>,
    /// With the local backend, where to keep the previous state; "-" keeps none.
    #[arg(long, value_name = "PATH")]
    pub backup: Option<String>,
}
