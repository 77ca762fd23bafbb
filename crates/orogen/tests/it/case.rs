//! The `.case` format: one story, played from top to bottom in a new folder.

use std::fmt;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use orogen_test_provider::{Cloud, Flavor};
use regex_lite::Regex;

use crate::Result;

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
    Tool { line: String, must_fail: bool },
    Shell { line: String },
}

impl Case {
    pub fn all_in(root: &Path) -> Result<Vec<Self>> {
        let mut cases = Vec::new();
        for area in fs::read_dir(root)? {
            for file in fs::read_dir(area?.path())? {
                let path = file?.path();
                if path.extension().is_some_and(|it| it == "case") {
                    let name = path
                        .strip_prefix(root)?
                        .with_extension("")
                        .to_string_lossy()
                        .replace('\\', "/");
                    let text = fs::read_to_string(&path)?;
                    cases.push(Self {
                        name,
                        path,
                        steps: [example_files(&text)?, parse(&text)].concat(),
                        text,
                        variables: Vec::new(),
                    });
                }
            }
        }
        cases.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(cases)
    }

    /// Whether the case says `# providers: real`, or names a provider that is neither built in nor our own.
    pub fn needs_outside_providers(&self) -> bool {
        self.text.contains("# providers: real")
            || (!self.text.contains("# providers: none") && !self.providers().all(is_own))
    }

    /// The real providers that the case names and the test provider imitates.
    pub fn imitations(&self) -> impl Iterator<Item = Cloud> {
        Cloud::ALL.into_iter().filter(|cloud| self.text.contains(cloud.name()))
    }

    /// How the test provider behaves: in protocol 6, unless the case says `# plugin: Protocol5` or `OldSdk`.
    pub fn plugin_flavor(&self) -> Flavor {
        let is_named = |flavor: &Flavor| self.text.contains(&format!("# plugin: {flavor:?}"));
        Flavor::ALL.into_iter().find(is_named).unwrap_or(Flavor::Protocol6)
    }

    pub fn compares_text(&self) -> bool {
        !self.text.contains("# text: skip")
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

fn is_own(provider: &str) -> bool {
    matches!(provider, "terraform" | "test" | "cyclecloud")
        || Cloud::ALL.iter().any(|cloud| cloud.name() == provider)
}

/// The files of the example that a case names with `# example: NAME`.
fn example_files(text: &str) -> Result<Vec<Step>> {
    let Some(name) = text.lines().find_map(|line| line.strip_prefix("# example: ")) else {
        return Ok(Vec::new());
    };
    let mut steps = Vec::new();
    for file in
        fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples").join(name))?
    {
        let file = file?;
        let path = file.file_name().to_string_lossy().into_owned();
        // Not what a run in that folder has left behind.
        if !path.starts_with('.') && !path.contains(".tfstate") {
            steps.push(Step::Write { path, contents: fs::read_to_string(file.path())? });
        }
    }
    Ok(steps)
}

fn parse(text: &str) -> Vec<Step> {
    let mut steps = Vec::new();
    for whole in text.split_inclusive('\n') {
        let (mark, rest) = whole.split_once(' ').unwrap_or_default();
        let line = rest.trim().to_owned();
        match (mark, steps.last_mut()) {
            ("---", _) => steps.push(Step::Write { path: line, contents: String::new() }),
            ("$" | "$?", _) => steps.push(Step::Tool { line, must_fail: mark == "$?" }),
            ("!", _) => steps.push(Step::Shell { line }),
            (_, Some(Step::Write { contents, .. })) => *contents += whole,
            _ => {}
        }
    }
    steps
}

impl Step {
    pub fn ends_as_marked(&self, status: i64) -> bool {
        match self {
            Self::Tool { must_fail: true, .. } => (1..=3).contains(&status),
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
            Self::Tool { line, must_fail } => {
                writeln!(f, "${} {line}", if *must_fail { "?" } else { "" })
            }
            Self::Shell { line } => writeln!(f, "! {line}"),
        }
    }
}
