//! `cargo xtask bench` and `cargo xtask growth`: speed beside Terraform and OpenTofu, and its growth with size.

mod cloud;
mod eks;
mod folder;
mod growth;
mod race;
mod registry;
mod roots;
mod squares;
mod workloads;

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use self::workloads::{Kind, WORKLOADS, Workload};
use crate::groups::Need;
use crate::install::Lab;
use crate::servers::Servers;
use crate::{Result, cargo, in_namespace, raise_loopback, run};

/// The private command by which the benchmark runs itself in a new namespace.
pub const ISOLATED: &str = "isolated-bench";

const USAGE: &str = "\
Usage: cargo xtask bench [WORKLOAD...] [FLAG...]

  --size N       instances, a multiple of 20 (2000)
  --runs N       runs of each command, of which the median counts (3)
  --limit S      seconds after which a command is killed (120)
  --peers A,B    the tools to compare with; may be empty (tofu,terraform)
  --growth       time orogen alone, at the size and at ten times it
  --modules DIR  add the workload eks; docs/performance.md says what DIR must hold
  --tool PATH    an orogen to use in place of a new release build

Workloads: ";

struct Options {
    names: Vec<String>,
    size: usize,
    runs: usize,
    limit: u64,
    peers: Vec<String>,
    shows_growth: bool,
    modules: Option<PathBuf>,
    tool: PathBuf,
}

impl Options {
    fn parse(words: &[&str]) -> Result<Self> {
        let mut options = Self {
            names: Vec::new(),
            size: 2000,
            runs: 3,
            limit: 120,
            peers: vec!["tofu".into(), "terraform".into()],
            shows_growth: false,
            modules: None,
            tool: built("release")?,
        };
        let names: Vec<_> = WORKLOADS
            .iter()
            .map(|it| it.name)
            .chain(["eks"])
            .chain(cloud::ESTATES.map(|it| it.name))
            .chain(roots::TREES.map(|it| it.name))
            .collect();
        let usage = || format!("{USAGE}{}", names.join(", "));
        let mut words = words.iter().copied();
        while let Some(word) = words.next() {
            let mut value = || words.next().ok_or_else(usage);
            match word {
                "--size" => options.size = value()?.parse()?,
                "--runs" => options.runs = value()?.parse()?,
                "--limit" => options.limit = value()?.parse()?,
                "--peers" => {
                    options.peers = value()?.split_terminator(',').map(Into::into).collect()
                }
                "--growth" => options.shows_growth = true,
                "--modules" => options.modules = Some(std::path::absolute(value()?)?),
                "--tool" => options.tool = std::path::absolute(value()?)?,
                name if names.contains(&name) => options.names.push(name.into()),
                _ => return Err(usage().into()),
            }
        }
        let lacks_modules = options.names.contains(&"eks".into()) && options.modules.is_none();
        if lacks_modules || options.size == 0 || !options.size.is_multiple_of(20) {
            return Err(usage().into());
        }
        Ok(options)
    }

    fn workloads(&self) -> Vec<&'static Workload> {
        let left_out = if self.shows_growth { Kind::Fixed } else { Kind::Shape };
        let is_wanted = |workload: &&Workload| match self.names.is_empty() {
            true => workload.kind != left_out,
            false => self.names.iter().any(|name| name == workload.name),
        };
        WORKLOADS.iter().filter(is_wanted).collect()
    }

    fn trees(&self) -> Vec<roots::Tree> {
        let is_wanted =
            |tree: &roots::Tree| self.names.is_empty() || self.names.contains(&tree.name.into());
        roots::TREES.into_iter().filter(is_wanted).collect()
    }

    fn estates(&self) -> Vec<cloud::Estate> {
        let is_wanted = |name: &str| self.names.is_empty() || self.names.contains(&name.into());
        cloud::ESTATES.into_iter().filter(|it| is_wanted(it.name) && !self.shows_growth).collect()
    }

    fn eks_modules(&self) -> Option<&Path> {
        let is_named = self.names.is_empty() || self.names.contains(&"eks".into());
        self.modules.as_deref().filter(|_| is_named && !self.shows_growth)
    }
}

/// Where cargo puts orogen: this program is `TARGET/debug/xtask`.
pub fn built(profile: &str) -> Result<PathBuf> {
    let own = env::current_exe()?;
    Ok(own.ancestors().nth(2).ok_or("no target folder")?.join(profile).join("orogen"))
}

pub fn bench(words: &[&str]) -> Result {
    let options = Options::parse(words)?;
    let lab = Lab::locate()?;
    lab.install(&[Need::Debian("time", "/usr/bin/time")])?;
    if options.eks_modules().is_some() {
        lab.install(eks::NEEDS)?;
    }
    if !options.trees().is_empty() {
        lab.install(roots::NEEDS)?;
    }
    if !words.contains(&"--tool") {
        run(&mut cargo(&["build", "--release", "--package", "orogen"]))?;
    }
    run(in_namespace()?.arg(ISOLATED).args(words))
}

pub fn isolated(words: &[&str]) -> Result {
    let (options, lab, scratch) = (Options::parse(words)?, Lab::locate()?, tempfile::tempdir()?);
    raise_loopback()?;
    let settings = lab.settings(&[], scratch.path())?;
    if options.shows_growth {
        growth::print_times(&options.workloads(), &options, &settings)?;
    } else {
        race::print_heading(&options);
        for workload in options.workloads() {
            race::workload(workload, &options, &settings)?;
        }
    }
    if let Some(modules) = options.eks_modules() {
        let settings = lab.settings(eks::NEEDS, scratch.path())?;
        let servers = Servers::start(eks::NEEDS, settings, scratch.path())?;
        eks::race(modules, &options, servers.settings())?;
    }
    if !options.estates().is_empty() {
        cloud::print_heading(&options);
        options.estates().iter().try_for_each(|estate| estate.race(&options, &settings))?;
    }
    if !options.trees().is_empty() {
        let settings = lab.settings(roots::NEEDS, scratch.path())?;
        roots::print_heading(&options);
        options.trees().iter().try_for_each(|tree| tree.race(&options, &settings))?;
    }
    Ok(())
}

/// The check that CI runs. It needs no provider, so no namespace either.
pub fn growth(names: &[&str]) -> Result {
    crate::install::debian("valgrind", "/usr/bin/valgrind")?;
    crate::programs::build()?;
    // Valgrind would spend over a second of each run on reading the symbols.
    let scratch = tempfile::tempdir()?;
    let tool = scratch.path().join("orogen");
    run(Command::new("strip").arg("-o").arg(&tool).arg(built("debug")?))?;
    growth::check_instructions(&tool, names)
}
