//! `cargo xtask causes`: edits the inputs of applied modules at random, and counts how often the first cause of
//! each planned change is the edit.

mod edits;
mod score;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;

use self::edits::{Edit, make_room, possible_edits};
use self::score::{Score, Verdict, judge};
use crate::groups::Need;
use crate::install::Lab;
use crate::servers::Servers;
use crate::{Result, bench, in_namespace, programs, raise_loopback, run};

/// The private command by which the measure runs itself in a new namespace.
pub const ISOLATED: &str = "isolated-causes";

const NEEDS: &[Need] = &[Need::Moto];

const USAGE: &str = "\
Usage: cargo xtask causes [FLAG...] FOLDER...

Each FOLDER is a root module for the aws provider, whose modules are all local. Write CHECKOUT//examples/x if it
calls modules outside itself. It is copied, and applied to moto.

  --edits N    edits with an effect to make in each folder (25)
  --pairs N    plans of two of those edits together (8)
  --seed N     the start of the random numbers (1)
  --tool PATH  an orogen to use in place of a new debug build";

struct Options {
    folders: Vec<String>,
    edits: usize,
    pairs: usize,
    seed: u64,
    tool: PathBuf,
}

impl Options {
    fn parse(words: &[&str]) -> Result<Self> {
        let mut options = Self {
            folders: Vec::new(),
            edits: 25,
            pairs: 8,
            seed: 1,
            tool: bench::built("debug")?,
        };
        let mut words = words.iter().copied();
        while let Some(word) = words.next() {
            let mut value = || words.next().ok_or(USAGE);
            match word {
                "--edits" => options.edits = value()?.parse()?,
                "--pairs" => options.pairs = value()?.parse()?,
                "--seed" => options.seed = value()?.parse()?,
                "--tool" => options.tool = std::path::absolute(value()?)?,
                flag if flag.starts_with('-') => return Err(USAGE.into()),
                folder => options.folders.push(folder.into()),
            }
        }
        if options.folders.is_empty() { Err(USAGE.into()) } else { Ok(options) }
    }
}

pub fn causes(words: &[&str]) -> Result {
    Options::parse(words)?;
    Lab::locate()?.install(NEEDS)?;
    if !words.contains(&"--tool") {
        programs::build()?;
    }
    run(in_namespace()?.arg(ISOLATED).args(words))
}

pub fn isolated(words: &[&str]) -> Result {
    let (options, scratch) = (Options::parse(words)?, tempfile::tempdir()?);
    raise_loopback()?;
    let servers =
        Servers::start(NEEDS, Lab::locate()?.settings(NEEDS, scratch.path())?, scratch.path())?;
    let (mut singles, mut pairs) = (Score::default(), Score::default());
    for (at, folder) in options.folders.iter().enumerate() {
        println!("\n=== {folder}");
        let subject =
            Subject::apply(folder, &scratch.path().join(at.to_string()), &options.tool, &servers)?;
        subject.measure(&options, &mut singles, &mut pairs)?;
    }
    println!("\nIn all, one edit:  {singles}\nIn all, two edits: {pairs}");
    if singles.meets_the_goal() {
        Ok(())
    } else {
        Err("The goal is 95% of the plans right, and under 1% wrong.".into())
    }
}

/// A root module that has been applied.
struct Subject<'a> {
    folder: PathBuf,
    tool: &'a Path,
    servers: &'a Servers,
}

impl<'a> Subject<'a> {
    fn apply(source: &str, copy: &Path, tool: &'a Path, servers: &'a Servers) -> Result<Self> {
        let (checkout, inside) = source.split_once("//").unwrap_or((source, ""));
        run(Command::new("cp").arg("-R").arg(checkout).arg(copy))?;
        let subject = Self { folder: copy.join(inside), tool, servers };
        make_room(&subject.folder)?;
        subject.succeed("init -input=false")?;
        // A data source may read what the first apply has made.
        for _ in 0..2 {
            subject.succeed("apply -auto-approve -refresh=false -input=false")?;
            if subject.changes(&[])?.is_some_and(|changes| changes.is_empty()) {
                return Ok(subject);
            }
        }
        let summary = subject.succeed("plan -refresh=false -summary")?;
        Err(format!("{source} has changes without any edit:\n{summary}").into())
    }

    fn measure(&self, options: &Options, all_singles: &mut Score, all_pairs: &mut Score) -> Result {
        let (mut edits, mut random) =
            (possible_edits(&self.folder)?, fastrand::Rng::with_seed(options.seed));
        random.shuffle(&mut edits);
        let (mut singles, mut pairs) = (Score::default(), Score::default());
        let (mut effective, mut refused, mut idle) = (Vec::new(), 0, 0);
        for edit in &edits {
            if effective.len() == options.edits {
                break;
            }
            match self.changes(&[edit])? {
                None => refused += 1,
                Some(changes) if changes.is_empty() => idle += 1,
                Some(changes) => {
                    let verdicts = report(&[edit], &changes, |change| judge(change, &[edit]));
                    [&mut singles, &mut *all_singles]
                        .into_iter()
                        .for_each(|score| score.add(&verdicts));
                    effective.push((
                        edit,
                        Vec::from_iter(changes.iter().map(|it| it["address"].clone())),
                    ));
                }
            }
        }
        let neighbours = effective.iter().zip(effective.iter().skip(1));
        let apart = neighbours.filter(|((a, _), (b, _))| (&a.file, a.line) != (&b.file, b.line));
        for ((a, of_a), (b, of_b)) in apart.take(options.pairs) {
            let Some(changes) = self.changes(&[a, b])? else { continue };
            // An object that only one of the edits changes must be put down to that one.
            let verdicts = report(&[a, b], &changes, |change| {
                match (of_a.contains(&change["address"]), of_b.contains(&change["address"])) {
                    (true, false) => judge(change, &[a]),
                    (false, true) => judge(change, &[b]),
                    _ => judge(change, &[a, b]),
                }
            });
            [&mut pairs, &mut *all_pairs].into_iter().for_each(|score| score.add(&verdicts));
        }
        println!(
            "Of {} possible edits, {refused} were tried and refused, and {idle} changed no object.",
            edits.len()
        );
        println!("One edit:  {singles}\nTwo edits: {pairs}");
        Ok(())
    }

    /// The objects that change with these edits, as `why -json` tells of them. `None` if planning fails.
    fn changes(&self, edits: &[&Edit]) -> Result<Option<Vec<Value>>> {
        edits.iter().try_for_each(|edit| self.write_line(edit, &edit.text))?;
        let planned =
            self.run("plan -refresh=false -input=false -detailed-exitcode -out=edited.plan")?;
        edits.iter().try_for_each(|edit| self.write_line(edit, &edit.was))?;
        match planned.status.code() {
            Some(0) => return Ok(Some(Vec::new())),
            Some(1) => return Ok(None),
            Some(2) => {}
            _ => return Err(format!("plan ended with {}", planned.status).into()),
        }
        // Every address has a dot in it.
        let explained: Value = serde_json::from_str(&self.succeed("why -json . edited.plan")?)?;
        let changes = explained["changes"].as_array().ok_or("why gave no changes")?;
        Ok(Some(changes.iter().filter(|change| change["action"] != "output").cloned().collect()))
    }

    fn write_line(&self, edit: &Edit, new: &str) -> Result {
        let path = self.folder.join(&edit.file);
        let text = fs::read_to_string(&path)?;
        let lines = (1..)
            .zip(text.lines())
            .map(|(number, old)| if number == edit.line { new } else { old });
        Ok(fs::write(path, lines.flat_map(|line| [line, "\n"]).collect::<String>())?)
    }

    fn run(&self, arguments: &str) -> Result<Output> {
        let mut command = Command::new(self.tool);
        self.servers.configure(&mut command).env("NO_COLOR", "1").current_dir(&self.folder);
        Ok(command.args(arguments.split(' ')).output()?)
    }

    fn succeed(&self, arguments: &str) -> Result<String> {
        let Output { status, stdout, stderr } = self.run(arguments)?;
        match status.success() {
            true => Ok(String::from_utf8(stdout)?),
            false => Err(format!("{arguments} failed:\n{}", String::from_utf8(stderr)?).into()),
        }
    }
}

/// Judges each change, and prints the edits with the worst of them.
fn report(edits: &[&Edit], changes: &[Value], judge: impl Fn(&Value) -> Verdict) -> Vec<Verdict> {
    let verdicts = Vec::from_iter(changes.iter().map(judge));
    if let Some((worst, change)) = verdicts.iter().zip(changes).max_by_key(|(verdict, _)| **verdict)
    {
        let edit = |it: &&Edit| {
            format!("{}:{} `{}` -> `{}`", it.file, it.line, it.was.trim(), it.text.trim())
        };
        println!(
            "{worst:?} ({}): {}",
            changes.len(),
            Vec::from_iter(edits.iter().map(edit)).join(" and ")
        );
        if *worst != Verdict::Right {
            println!("    {} {} {}", change["action"], change["address"], change["cause"]);
        }
    }
    verdicts
}
