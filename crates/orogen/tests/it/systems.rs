//! What each system does in its own way: processes, locks and the user's folders. These need no shell.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Child;
use std::time::{Duration, Instant};
use std::{fs, thread};

use libtest_mimic::Trial;
use orogen_backend_stand_ins::Service;
use orogen_platform::{file, process};
use orogen_test_provider::{Flavor, LOG_VARIABLE};

use crate::case::Case;
use crate::sandbox::{Sandbox, on_one_line};
use crate::{OROGEN, Result, trial};

const APPLY: &str = "apply -auto-approve";

const HANGS_HALF_WAY: &str = r#"
variable "fault" { default = null }
resource "test_object" "first" { name = "first" }
resource "test_object" "second" {
  name    = "second"
  content = test_object.first.id
  fault   = var.fault
}"#;

pub fn trials() -> Vec<Trial> {
    vec![
        trial("systems::quickstart".into(), quickstart),
        trial("systems::kill".into(), a_killed_run_loses_nothing_and_leaves_nothing),
        trial("systems::takeover".into(), the_lock_of_a_dead_run_is_taken_over),
        trial("systems::settings".into(), settings_are_where_terraform_keeps_them),
    ]
}

/// Marks every test as ignored but the cases that need no Linux.
pub fn ignore_those_for_linux(trials: Vec<Trial>, tests: &Path) -> Result<Vec<Trial>> {
    let mut portable = BTreeSet::new();
    for (folder, group) in
        [("scenarios", "recorded"), ("checks", "checks"), ("mistakes", "mistakes")]
    {
        let cases = Case::all_in(&tests.join(folder))?.into_iter().filter(|it| !it.needs_linux());
        portable.extend(cases.map(|case| format!("{group}::{}", case.name)));
    }
    let mark = |trial: Trial| match trial.has_ignored_flag() || portable.contains(trial.name()) {
        true => trial,
        false => trial.with_kind("needs Linux").with_ignored_flag(true),
    };
    Ok(trials.into_iter().map(mark).collect())
}

/// Runs orogen, which must end with `status`. Gives all that it printed, on one line.
fn orogen(sandbox: &Sandbox, line: &str, status: i64) -> Result<String> {
    let words = Vec::from_iter(line.split(' ').chain(["-no-color"]));
    let done = sandbox.run(OROGEN, &words, &[])?;
    let printed = on_one_line(&format!("{} {}", done.stdout, done.stderr));
    assert_eq!(done.status, status, "{line}: {printed}");
    Ok(printed)
}

fn wait_until(what: &str, is_so: impl Fn() -> bool) -> Result {
    let started = Instant::now();
    while !is_so() {
        if started.elapsed() > Duration::from_secs(300) {
            return Err(format!("gave up waiting until {what}").into());
        }
        thread::sleep(Duration::from_millis(20));
    }
    Ok(())
}

/// An apply that has made the first object and hangs in the second. Dropping it kills it.
struct HangingApply(Child);

impl HangingApply {
    fn start(sandbox: &Sandbox) -> Result<Self> {
        sandbox.write("main.tf", HANGS_HALF_WAY)?;
        orogen(sandbox, "init", 0)?;
        let [out, errors, log] = ["out", "errors", "calls"].map(|it| sandbox.folder().join(it));
        let words = ["apply", "-auto-approve", "-var=fault=create:hang"];
        let settings = [(LOG_VARIABLE, &*log.to_string_lossy())];
        let apply = Self(sandbox.start(OROGEN, &words, &settings, [&out, &errors])?);
        let has_failed = || errors.metadata().is_ok_and(|it| it.len() > 0);
        let hangs = || sandbox.folder().join("objects/second.hanging").exists();
        wait_until("the apply hangs", || hangs() || has_failed())?;
        assert_eq!(fs::read_to_string(&errors)?, "");
        Ok(apply)
    }
}

impl Drop for HangingApply {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

fn quickstart() -> Result {
    let sandbox = Sandbox::sealed(Flavor::Protocol6)?;
    sandbox.write("main.tf", include_str!("../../../../examples/quickstart/main.tf"))?;
    assert!(orogen(&sandbox, APPLY, 0)?.contains("Resources: 4 added"));
    assert!(file::is_private(&sandbox.folder().join("terraform.tfstate")));
    orogen(&sandbox, "plan -detailed-exitcode", 0)?;
    assert!(orogen(&sandbox, "destroy -auto-approve", 0)?.contains("Resources: 4 destroyed"));
    Ok(())
}

fn a_killed_run_loses_nothing_and_leaves_nothing() -> Result {
    let sandbox = Sandbox::sealed(Flavor::Protocol6)?;
    let apply = HangingApply::start(&sandbox)?;
    assert!(orogen(&sandbox, "plan", 1)?.contains("Error acquiring the state lock"));
    assert!(orogen(&sandbox, "state list", 0)?.contains("test_object.first"));

    let calls = fs::read_to_string(sandbox.folder().join("calls"))?;
    let plugins_that = |event| {
        let ids = calls.lines().filter_map(|line| line.strip_suffix(event)?.trim().parse().ok());
        BTreeSet::<i32>::from_iter(ids)
    };
    let plugins = plugins_that("started");
    // Only on Windows do they listen on TCP. None is started in vain to find that out.
    assert_eq!(
        plugins_that("authenticated"),
        if cfg!(windows) { plugins.clone() } else { [].into() }
    );
    let is_alive = |id: &i32| process::status(*id).is_some_and(|it| !it.has_ended);
    assert!(plugins.iter().any(is_alive));
    drop(apply);
    wait_until("the plugins have ended", || !plugins.iter().any(is_alive))?;

    assert!(orogen(&sandbox, APPLY, 0)?.contains("Resources: 1 added, 0 changed, 0 destroyed"));
    orogen(&sandbox, "plan -detailed-exitcode", 0).map(drop)
}

fn the_lock_of_a_dead_run_is_taken_over() -> Result {
    let service = Service::start("s3")?;
    let sandbox = Sandbox::sealed(Flavor::Protocol6)?.with(&service.variables);
    let block = orogen_backend_stand_ins::configuration(service.backend, &service.arguments);
    sandbox.write("backend.tf.json", &block.to_string())?;
    let apply = HangingApply::start(&sandbox)?;
    assert!(orogen(&sandbox, "plan", 1)?.contains("Error acquiring the state lock"));
    drop(apply);
    let printed = orogen(&sandbox, APPLY, 0)?;
    assert!(printed.contains("so this run has taken the lock"), "{printed}");
    assert!(printed.contains("Resources: 1 added, 0 changed, 0 destroyed"), "{printed}");
    Ok(())
}

fn settings_are_where_terraform_keeps_them() -> Result {
    let sandbox =
        Sandbox::sealed(Flavor::Protocol6)?.with(&[("TF_CLI_CONFIG_FILE", String::new())]);
    let home = sandbox.folder().with_file_name("home");
    let usual = if cfg!(windows) { "AppData/terraform.rc" } else { ".terraformrc" };
    fs::create_dir(home.join("AppData"))?;
    fs::rename(home.join("cli.tfrc"), home.join(usual))?;
    sandbox.write("main.tf", HANGS_HALF_WAY)?;
    // Only those settings name the mirror that has this provider.
    orogen(&sandbox, "init", 0)?;
    assert!(orogen(&sandbox, APPLY, 0)?.contains("Resources: 2 added"));
    Ok(())
}
