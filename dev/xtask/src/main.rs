//! `cargo xtask interop`: installs Terraform, OpenTofu, real providers and servers, and runs the tests
//! that need them, each group in a network namespace that has only loopback. `bench` and `growth`
//! measure speed, `causes` how well a plan is explained, `dist` builds the packages, `portable` tests for
//! any system, and `fuzz` runs the fuzzer.
//!
//! This crate knows nothing of orogen's code: only which ignored tests need what.

mod bench;
mod causes;
mod dist;
mod fuzz;
mod groups;
mod install;
mod openstack;
mod portable;
mod programs;
mod servers;
mod target;

use std::env;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::time::Instant;

use groups::{GROUPS, Group, Need};
use install::Lab;
use openstack::OpenStack;
use servers::Servers;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The private command by which this program runs itself in a new namespace.
const ISOLATED: &str = "isolated";

const USAGE: &str = "\
Usage: cargo xtask interop [GROUP... | --ci] [-- TEST-FLAG...]
       cargo xtask bench [--help]
       cargo xtask growth [NAME...]
       cargo xtask causes [--help]
       cargo xtask dist [--target TARGET] [--debug] [--install]
       cargo xtask portable [--target TARGET] [-- TEST-FLAG...]
       cargo xtask fuzz [TARGET...] [--dev] [-- FUZZER-FLAG...]

dist builds the packages and tries them. portable runs the tests that every system must pass,
under Wine or QEMU if need be. fuzz gives each target ten minutes, and needs cargo-fuzz.

interop runs the named groups, those that CI runs, or all. Needs Linux, micromamba and iproute2.
Programs are installed once, under ~/.cache/orogen-lab and ~/.cache/orogen-services;
OROGEN_LAB_DIR and OROGEN_SERVICES_DIR name other folders.

Groups:";

fn main() -> ExitCode {
    let words: Vec<String> = env::args().skip(1).collect();
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let (words, flags) = match words.iter().position(|word| *word == "--") {
        Some(at) => (&words[..at], &words[at + 1..]),
        None => (&words[..], &[][..]),
    };
    let result = match words {
        ["interop", names @ ..] => select(names).and_then(|groups| interop(&groups, flags)),
        ["dist", words @ ..] => dist::dist(words),
        ["portable", words @ ..] => portable::portable(words, flags),
        [portable::ISOLATED, triple] => portable::isolated(triple, flags),
        ["fuzz", words @ ..] => fuzz::fuzz(words, flags),
        [ISOLATED, name] => select(&[name]).and_then(|groups| isolated(groups[0], flags)),
        ["bench", words @ ..] => bench::bench(words),
        [bench::ISOLATED, words @ ..] => bench::isolated(words),
        ["causes", words @ ..] => causes::causes(words),
        [causes::ISOLATED, words @ ..] => causes::isolated(words),
        ["growth", names @ ..] => bench::growth(names),
        _ => Err(usage().into()),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

fn usage() -> String {
    let line = |group: &Group| {
        let ci = if group.in_ci { "" } else { " (not in CI)" };
        format!("\n  {:12} {}{ci}", group.name, group.about)
    };
    USAGE.to_owned() + &GROUPS.iter().map(line).collect::<String>()
}

fn select(names: &[&str]) -> Result<Vec<&'static Group>> {
    let named = |name: &&str| GROUPS.iter().find(|group| group.name == *name);
    match names {
        [] => Ok(GROUPS.iter().collect()),
        ["--ci"] => Ok(GROUPS.iter().filter(|group| group.in_ci).collect()),
        _ => (names.iter().map(named).collect::<Option<_>>()).ok_or_else(|| usage().into()),
    }
}

fn interop(groups: &[&Group], flags: &[&str]) -> Result {
    let lab = Lab::locate()?;
    // Building may need the network, so it comes first.
    programs::build()?;
    let (mut summary, mut failed) = (String::new(), false);
    for group in groups {
        println!("\n=== {}: {}", group.name, group.about);
        let started = Instant::now();
        let result = prepare_and_run(&lab, group, flags);
        let outcome =
            result.as_ref().map_or_else(|error| format!("FAILED: {error}"), |()| "ok".into());
        let seconds = started.elapsed().as_secs();
        summary += &format!("\n{:12} {seconds:5} s  {outcome}", group.name);
        failed |= result.is_err();
    }
    println!("{summary}");
    if failed {
        return Err("Some groups failed.".into());
    }
    Ok(())
}

fn prepare_and_run(lab: &Lab, group: &Group, flags: &[&str]) -> Result {
    lab.install(group.needs)?;
    run(in_namespace()?.args([ISOLATED, group.name, "--"]).args(flags))
}

/// This program, in a new network namespace.
fn in_namespace() -> Result<Command> {
    let mut unshare = Command::new("unshare");
    if !is_root() {
        unshare.arg("--map-root-user");
    }
    unshare.arg("--net").arg(env::current_exe()?);
    Ok(unshare)
}

fn raise_loopback() -> Result {
    run(Command::new("ip").args(["link", "set", "lo", "up"]))
}

fn isolated(group: &Group, flags: &[&str]) -> Result {
    raise_loopback()?;
    let scratch = tempfile::tempdir()?;
    let mut settings = Lab::locate()?.settings(group.needs, scratch.path())?;
    let needs_cloud = group.needs.contains(&Need::OpenStack);
    let _cloud =
        needs_cloud.then(|| OpenStack::start(scratch.path(), &mut settings)).transpose()?;
    let servers = Servers::start(group.needs, settings, scratch.path())?;

    let mut tests = programs::tests_of(group.folder)?;
    tests.args(["--ignored", group.filter]).args(flags);
    // Each of these tests looks at every object of the cloud.
    tests.args(needs_cloud.then_some("--test-threads=1"));
    let mut tests = servers.configure(&mut tests).stdout(Stdio::piped()).spawn()?;
    let mut passed = 0;
    for line in BufReader::new(tests.stdout.take().ok_or("no output")?).split(b'\n') {
        let line = String::from_utf8_lossy(&line?).into_owned();
        passed += passed_count(&line).unwrap_or(0);
        println!("{line}");
    }
    match (tests.wait()?.success(), passed) {
        (false, _) => Err("Tests failed.".into()),
        (true, 0) => Err(format!("No ignored test matches {:?}.", group.filter).into()),
        (true, _) => Ok(()),
    }
}

fn cargo(arguments: &[&str]) -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    command.args(arguments);
    command
}

fn workspace() -> &'static Path {
    let own = Path::new(env!("CARGO_MANIFEST_DIR"));
    own.ancestors().nth(2).unwrap_or(own)
}

/// From `test result: ok. 3 passed; ...`.
fn passed_count(line: &str) -> Option<usize> {
    let (before, _) = line.strip_prefix("test result: ")?.split_once(" passed;")?;
    before.rsplit(' ').next()?.parse().ok()
}

fn is_root() -> bool {
    output(Command::new("id").arg("-u")).is_ok_and(|id| id.trim() == "0")
}

/// What a command prints, if it succeeds.
fn output(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    match command.stderr(Stdio::inherit()).output() {
        Ok(done) if done.status.success() => Ok(String::from_utf8(done.stdout)?),
        Ok(done) => Err(format!("{program} ended with {}", done.status).into()),
        Err(error) => Err(format!("cannot run {program}: {error}").into()),
    }
}

fn run(command: &mut Command) -> Result {
    let program = command.get_program().display().to_string();
    match command.status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(format!("{program} ended with {status}").into()),
        Err(error) => Err(format!("cannot run {program}: {error}").into()),
    }
}
