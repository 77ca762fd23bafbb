//! Where Terraform and OpenTofu keep a user's settings and plugins, on each system.

use std::path::{Path, PathBuf};

use crate::Environment;

/// The usual folder of plugins, as a message names it.
pub(crate) const PLUGINS: &str =
    if cfg!(windows) { r"%APPDATA%\terraform.d\plugins" } else { "~/.terraform.d/plugins" };

/// The files of which the first that exists holds the settings.
pub(super) fn main_files(environment: &Environment) -> Vec<PathBuf> {
    let places: &[_] = match cfg!(windows) {
        true => &[("APPDATA", "tofu.rc"), ("APPDATA", "terraform.rc")],
        false => {
            &[("HOME", ".tofurc"), ("HOME", ".terraformrc"), ("XDG_CONFIG_HOME", "opentofu/tofurc")]
        }
    };
    places.iter().filter_map(|(dir, name)| Some(environment.path(dir)?.join(name))).collect()
}

/// The folder of `credentials.tfrc.json` and the like, if it exists.
pub(crate) fn config_dir(environment: &Environment) -> Option<PathBuf> {
    let places: &[_] = match cfg!(windows) {
        true => &[("APPDATA", "terraform.d")],
        false => &[("HOME", ".terraform.d"), ("XDG_CONFIG_HOME", "opentofu")],
    };
    let mut dirs = places.iter().filter_map(|(dir, name)| Some(environment.path(dir)?.join(name)));
    dirs.find(|dir| dir.exists())
}

/// Where that folder is made if it does not exist.
pub(crate) fn new_config_dir(environment: &Environment) -> Option<PathBuf> {
    match cfg!(windows) {
        true => Some(environment.path("APPDATA")?.join("terraform.d")),
        false => Some(environment.home()?.join(".terraform.d")),
    }
}

/// The folders that hold providers without any setting that names them.
pub(super) fn plugin_dirs(environment: &Environment) -> Vec<PathBuf> {
    let mut dirs = Vec::from_iter(config_dir(environment).map(|dir| dir.join("plugins")));
    if cfg!(windows) {
        dirs.extend(environment.path("APPDATA").map(|it| it.join("HashiCorp/Terraform/plugins")));
    } else if cfg!(target_os = "macos") {
        let tops = environment.path("HOME").into_iter().chain(["/".into()]);
        dirs.extend(tops.map(|top| top.join("Library/Application Support/io.terraform/plugins")));
    } else {
        let shared = (environment.get("XDG_DATA_DIRS")).unwrap_or("/usr/local/share:/usr/share");
        let own = environment.user_dir("XDG_DATA_HOME", ".local/share");
        for data in own.iter().map(PathBuf::as_path).chain(shared.split(':').map(Path::new)) {
            dirs.extend(["opentofu/plugins", "terraform/plugins"].map(|name| data.join(name)));
        }
    }
    dirs
}
