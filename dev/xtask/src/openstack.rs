//! A real OpenStack control plane with Heat, and the real cloud-init. The scripts in `lab/` do the work.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::install::Settings;
use crate::{Result, is_root, run};

const OPENSTACK: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/lab/openstack");
const CLOUD_INIT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/lab/cloud-init");
/// Where the scripts unpack what they do not install.
const PREFIX: &str = "/var/cache/orogen-lab";

pub fn install() -> Result {
    if !is_root() {
        return Err("OpenStack is installed from Debian 12's packages, which needs root".into());
    }
    for (script, mark) in [(OPENSTACK, "openstack.complete"), (CLOUD_INIT, "cloud-init.complete")] {
        let mark = Path::new(PREFIX).join(mark);
        if !mark.exists() {
            run(Command::new("apt-get").args(["update", "-q"]))?;
            run(Command::new(script).arg("install"))?;
            fs::write(mark, "")?;
        }
    }
    Ok(())
}

/// Dropping this stops the services.
pub struct OpenStack(PathBuf);

impl OpenStack {
    pub fn start(scratch: &Path, settings: &mut Settings) -> Result<Self> {
        let cloud = Self(scratch.join("openstack"));
        run(Command::new(OPENSTACK).arg("up").arg(&cloud.0))?;
        settings.extend([
            ("LAB_OPENSTACK", cloud.0.clone().into()),
            ("LAB_CLOUD_INIT", CLOUD_INIT.into()),
        ]);
        Ok(cloud)
    }
}

impl Drop for OpenStack {
    fn drop(&mut self) {
        if let Err(error) = run(Command::new(OPENSTACK).arg("down").arg(&self.0)) {
            eprintln!("{error}");
        }
    }
}
