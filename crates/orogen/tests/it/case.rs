//! The `.case` format: one story, played from top to bottom in a new folder.

use std::fmt;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use orogen_test_provider::{Cloud, Flavor};
use regex_lite::Regex;

use crate::{Result, codes};

#[derive(Clone)]
pub struct Case {
    /// Such as `core/count`.
    pub name: String,
    pub path: PathBuf,
    pub text: String,
    pub steps: Vec<Step>,
    /// Added to the environment of every step.
    pub variables: Vec<(&'static str, String)>,
}

#[derive(Clone)]
pub enum Step {
    Write { path: String, contents: String },
    Tool { line: String, ending: Ending },
    Shell { line: String },
}

/// How a run of the tool must end.
#[derive(Clone, Debug, PartialEq)]
pub enum Ending {
    Success,
    /// Only a scenario may say no more than this, since it is compared with OpenTofu.
    AnyFailure,
    /// It fails, and one of its errors has this code.
    Error(String),
}

impl Case {
    /// At any depth, so that no case lies where it is never played.
    pub fn all_in(root: &Path) -> Result<Vec<Self>> {
        let (mut cases, mut folders) = (Vec::new(), vec![root.to_owned()]);
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(folder)? {
                let path = entry?.path();
                if path.is_dir() {
                    folders.push(path);
                } else if path.extension().is_some_and(|it| it == "case") {
                    let case = Self::read(root, &path);
                    cases.push(case.map_err(|error| format!("{}: {error}", path.display()))?);
                }
            }
        }
        cases.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(cases)
    }

    fn read(root: &Path, path: &Path) -> Result<Self> {
        let name = path.strip_prefix(root)?.with_extension("").to_string_lossy().replace('\\', "/");
        Self::new(name, path, fs::read_to_string(path)?)
    }

    pub fn new(name: String, path: &Path, text: String) -> Result<Self> {
        let steps = [example_files(&text)?, parse(&text)?].concat();
        Ok(Self { name, path: path.into(), text, steps, variables: Vec::new() })
    }

    /// What follows `# NAME: ` on a line of the case.
    pub fn header(&self, name: &str) -> Option<&str> {
        header(&self.text, name)
    }

    /// Whether the case says `# providers: real`, or names a provider that is neither built in nor our own.
    pub fn needs_outside_providers(&self) -> bool {
        match self.header("providers") {
            Some("real") => true,
            Some("none") => false,
            _ => !self.providers().all(is_own),
        }
    }

    /// The real providers that the case names and the test provider imitates.
    pub fn imitations(&self) -> impl Iterator<Item = Cloud> {
        Cloud::ALL.into_iter().filter(|cloud| self.text.contains(cloud.name()))
    }

    /// How the test provider behaves: in protocol 6, unless the case says `# plugin: Protocol5` or `OldSdk`.
    pub fn plugin_flavor(&self) -> Result<Flavor> {
        let name = self.header("plugin").unwrap_or("Protocol6");
        Ok(Flavor::named(name).ok_or(format!("the test provider has no flavor {name}"))?)
    }

    /// Whether it runs a line of a Unix shell, or says `# system: linux`. Any other case runs on every system.
    pub fn needs_linux(&self) -> bool {
        let has_shell = self.steps.iter().any(|step| matches!(step, Step::Shell { .. }));
        match self.header("system") {
            Some(system) => system == "linux",
            None => has_shell || self.text.contains("local-exec"),
        }
    }

    pub fn compares_text(&self) -> bool {
        !self.header("text").is_some_and(|it| it.starts_with("skip"))
    }

    /// Fails if a step would accept any error, or names a code that does not exist.
    pub fn check_codes(&self) -> Result {
        for step in &self.steps {
            let fault = match step {
                Step::Tool { ending: Ending::AnyFailure, .. } => {
                    "a step that must fail names its error, as in `$? [missing-argument] validate`"
                }
                Step::Tool { ending: Ending::Error(code), .. } if !codes::is_declared(code)? => {
                    "no crate declares this code"
                }
                _ => continue,
            };
            return Err(format!("{}\n{step}{fault}", self.path.display()).into());
        }
        Ok(())
    }

    /// Whether a step runs after an apply, so that a second tool would have something to take over.
    pub fn goes_on_after_apply(&self) -> bool {
        self.steps.iter().rev().skip(1).any(Step::is_apply)
    }

    fn providers(&self) -> impl Iterator<Item = &str> {
        static MENTION: LazyLock<Regex> = LazyLock::new(|| {
            let pattern =
                r#"(?:\b(?:resource|data|ephemeral|provider) +"|provider::|hashicorp/)([a-z0-9]+)"#;
            Regex::new(pattern).unwrap()
        });
        MENTION.captures_iter(&self.text).filter_map(|found| Some(found.get(1)?.as_str()))
    }
}

fn header<'t>(text: &'t str, name: &str) -> Option<&'t str> {
    text.lines().find_map(|line| line.strip_prefix("# ")?.strip_prefix(name)?.strip_prefix(": "))
}

fn is_own(provider: &str) -> bool {
    matches!(provider, "terraform" | "test" | "cyclecloud")
        || Cloud::ALL.iter().any(|cloud| cloud.name() == provider)
}

/// The files of the example that a case names with `# example: NAME`.
fn example_files(text: &str) -> Result<Vec<Step>> {
    let Some(name) = header(text, "example") else {
        return Ok(Vec::new());
    };
    let top = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples").join(name);
    let (mut steps, mut folders) = (Vec::new(), vec![top.clone()]);
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().into_owned();
            // Not what a run in that folder has left behind.
            if name.starts_with('.') || name.contains(".tfstate") {
                continue;
            }
            match entry.path() {
                path if path.is_dir() => folders.push(path),
                path => steps.push(Step::Write {
                    contents: fs::read_to_string(&path)?,
                    path: path.strip_prefix(&top)?.to_string_lossy().into_owned(),
                }),
            }
        }
    }
    Ok(steps)
}

fn parse(text: &str) -> Result<Vec<Step>> {
    let mut steps = Vec::new();
    for whole in text.split_inclusive('\n') {
        let (mark, rest) = whole.split_once(' ').unwrap_or_default();
        let line = rest.trim().to_owned();
        match (mark, steps.last_mut()) {
            ("---", _) => steps.push(Step::Write { path: line, contents: String::new() }),
            ("$", _) => steps.push(Step::Tool { line, ending: Ending::Success }),
            ("$?", _) => steps.push(failing_step(&line)),
            ("!", _) => steps.push(Step::Shell { line }),
            (_, Some(Step::Write { contents, .. })) => *contents += whole,
            _ if whole.starts_with('#') || whole.trim().is_empty() => {}
            _ => return Err(format!("neither a step nor a comment: {}", whole.trim()).into()),
        }
    }
    if steps.last().is_none_or(|step| matches!(step, Step::Write { .. })) {
        return Err("a case must end with a step that runs something".into());
    }
    Ok(steps)
}

/// From what follows `$? `, which may start with `[CODE] `.
fn failing_step(text: &str) -> Step {
    match text.strip_prefix('[').and_then(|rest| rest.split_once("] ")) {
        Some((code, line)) => Step::Tool { line: line.into(), ending: Ending::Error(code.into()) },
        None => Step::Tool { line: text.into(), ending: Ending::AnyFailure },
    }
}

impl Step {
    pub fn is_apply(&self) -> bool {
        matches!(self, Self::Tool { line, .. } if line.starts_with("apply"))
    }

    pub fn must_fail(&self) -> bool {
        matches!(self, Self::Tool { ending, .. } if *ending != Ending::Success)
    }

    pub fn ends_as_marked(&self, status: i64) -> bool {
        match self {
            _ if self.must_fail() => (1..=3).contains(&status),
            Self::Tool { line, .. } if line.contains("-detailed-exitcode") => {
                status == 0 || status == 2
            }
            _ => status == 0,
        }
    }
}

/// As it is written in a case, with its line ending.
impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Write { path, contents } => write!(f, "--- {path}\n{contents}"),
            Self::Tool { line, ending: Ending::Success } => writeln!(f, "$ {line}"),
            Self::Tool { line, ending: Ending::AnyFailure } => writeln!(f, "$? {line}"),
            Self::Tool { line, ending: Ending::Error(code) } => writeln!(f, "$? [{code}] {line}"),
            Self::Shell { line } => writeln!(f, "! {line}"),
        }
    }
}

/// A mistyped step would otherwise be passed over, and its case would pass.
pub fn mistyped_steps_are_refused() -> Result {
    assert_eq!(parse("# About.\n--- a\n$x\n$? plan\n\n# Next.\n! true\n")?.len(), 3);
    for (text, error) in [
        ("$ plan\n!grep a b\n", "neither a step nor a comment: !grep a b"),
        ("! true &&\n  false\n", "neither a step nor a comment: false"),
        ("--- a\n$plan\n", "a case must end with a step that runs something"),
    ] {
        assert_eq!(parse(text).err().map(|it| it.to_string()).as_deref(), Some(error));
    }
    Ok(())
}
