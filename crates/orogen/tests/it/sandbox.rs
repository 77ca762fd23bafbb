//! A throwaway folder, and programs run in it with a clean environment and a deadline.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use orogen_test_provider::{Cloud, Flavor};
use tempfile::TempDir;

use crate::Result;

/// Only a hang should reach this.
const DEADLINE: Duration = Duration::from_secs(600);

/// How the names start of variables that would steer orogen from the shell or the CI job that runs the tests.
const NOT_INHERITED: &[&str] = &[
    "CI_",
    "CYCLECLOUD_",
    "GITLAB_",
    "NO_COLOR",
    "OPENTOFU_",
    "OROGEN_CACHE_DIR",
    "OROGEN_CHECK_USER_DATA",
    "OROGEN_FLAVOR",
    "OROGEN_GITLAB_",
    "OROGEN_SHOW_CODES",
    "OS_",
    "TF_",
];

pub struct Sandbox {
    root: TempDir,
    settings: Vec<(&'static str, PathBuf)>,
}

pub struct Finished {
    /// -1 when a signal ended the program.
    pub status: i64,
    pub stdout: String,
    pub stderr: String,
}

/// With each run of white space as one space, so that it does not matter where a message is wrapped.
pub fn on_one_line(printed: &str) -> String {
    Vec::from_iter(printed.split_whitespace()).join(" ")
}

impl Sandbox {
    pub fn new() -> Result<Self> {
        let sandbox = Self { root: TempDir::new()?, settings: Vec::new() };
        fs::create_dir(sandbox.folder())?;
        Ok(sandbox)
    }

    /// With a home of its own, in which the test provider is the only one that can be installed.
    pub fn sealed(flavor: Flavor) -> Result<Self> {
        let mut sandbox = Self::new()?;
        let home = sandbox.root.path().join("home");
        let (mirror, config) = (home.join("mirror"), home.join("cli.tfrc"));
        orogen_test_provider::install(&mirror, flavor, None)?;
        fs::write(
            &config,
            format!("provider_installation {{\n  filesystem_mirror {{ path = {mirror:?} }}\n}}\n"),
        )?;
        sandbox.settings = vec![
            ("TF_CLI_CONFIG_FILE", config),
            ("XDG_CACHE_HOME", home.join(".cache")),
            ("APPDATA", home.join("AppData")),
            ("HOME", home),
        ];
        Ok(sandbox)
    }

    /// Adds an imitation of a real provider to what a sealed sandbox can install.
    pub fn imitate(&self, cloud: Cloud) -> Result {
        Ok(cloud.install(&self.root.path().join("home/mirror"))?)
    }

    pub fn with(mut self, variables: &[(&'static str, String)]) -> Self {
        self.settings.extend(variables.iter().map(|(name, value)| (*name, value.into())));
        self
    }

    pub fn folder(&self) -> PathBuf {
        self.root.path().join("work")
    }

    pub fn write(&self, path: &str, contents: &str) -> Result {
        let path = self.folder().join(path);
        fs::create_dir_all(path.parent().ok_or("a file needs a name")?)?;
        Ok(fs::write(path, contents)?)
    }

    pub fn run(
        &self,
        program: &str,
        arguments: &[impl AsRef<str>],
        settings: &[(&str, &str)],
    ) -> Result<Finished> {
        // Files, unlike pipes, are not held open by what a step leaves running in the background.
        let (stdout, stderr) = (self.root.path().join("stdout"), self.root.path().join("stderr"));
        let mut child = self.start(program, arguments, settings, [&stdout, &stderr])?;
        let started = Instant::now();
        let status = loop {
            match child.try_wait()? {
                Some(status) => break status,
                None if started.elapsed() > DEADLINE => child.kill()?,
                None => thread::sleep(
                    (started.elapsed() / 8)
                        .clamp(Duration::from_millis(1), Duration::from_millis(50)),
                ),
            }
        };
        let take = |path: PathBuf| -> Result<String> {
            let text = String::from_utf8_lossy(&fs::read(&path)?).into_owned();
            fs::remove_file(path)?;
            Ok(text)
        };
        Ok(Finished {
            status: status.code().map_or(-1, i64::from),
            stdout: take(stdout)?,
            stderr: take(stderr)?,
        })
    }

    /// Starts a program, whose output and errors go to these files.
    pub fn start(
        &self,
        program: &str,
        arguments: &[impl AsRef<str>],
        settings: &[(&str, &str)],
        [stdout, stderr]: [&Path; 2],
    ) -> Result<Child> {
        let mut command = Command::new(program);
        for (name, _) in env::vars_os() {
            let name = name.to_string_lossy();
            let is_setting = NOT_INHERITED.iter().any(|start| name.starts_with(start));
            if is_setting && name != "TF_CLI_CONFIG_FILE" {
                command.env_remove(&*name);
            }
        }
        let child = command
            .args(arguments.iter().map(AsRef::as_ref))
            .current_dir(self.folder())
            .envs([("CHECKPOINT_DISABLE", "1"), ("AWS_EC2_METADATA_DISABLED", "true")])
            .envs(self.settings.iter().cloned())
            .envs(settings.iter().copied())
            .stdin(Stdio::null())
            .stdout(File::create(stdout)?)
            .stderr(File::create(stderr)?)
            .spawn()
            .map_err(|error| format!("cannot run {program}: {error}"))?;
        Ok(child)
    }
}
