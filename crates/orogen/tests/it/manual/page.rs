//! A page of Markdown, read as the steps that it has its reader take.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use regex_lite::Regex;

use super::ROOT;
use crate::Result;

pub struct Page {
    pub steps: Vec<Step>,
}

pub enum Step {
    Save {
        path: String,
        contents: String,
    },
    /// In `shown`, a line of `...` stands for any lines.
    Run {
        script: String,
        shown: String,
    },
}

/// A guide shows the whole of what a command prints. Any other page may show a part of it.
pub fn is_guide(name: &str) -> bool {
    matches!(name, "README" | "getting-started" | "switching") || name.starts_with("guides/")
}

pub fn text_of(name: &str) -> Result<String> {
    let path = match name {
        "README" => "README.md".into(),
        "index" => "docs/README.md".into(),
        _ => format!("docs/{name}.md"),
    };
    Ok(fs::read_to_string(Path::new(ROOT).join(path))?)
}

impl Page {
    pub fn read(name: &str) -> Result<Self> {
        Self::parse(&text_of(name)?, is_guide(name))
    }

    pub fn parse(text: &str, is_guide: bool) -> Result<Self> {
        let parts: Vec<_> = text.split("```").collect();
        let mut steps = Vec::new();
        for at in (1..parts.len()).step_by(2) {
            let (language, body) = parts[at].split_once('\n').unwrap_or_default();
            match (path_to_save(parts[at - 1]), language) {
                (Some(path), _) => steps.push(Step::Save { path, contents: body.into() }),
                (_, "console") => steps.extend(commands_in(body, is_guide)?),
                (_, "sh") if body.lines().any(|line| line.starts_with("orogen ")) => {
                    let next = parts.get(at + 2).filter(|_| parts[at + 1].trim().is_empty());
                    let shown = next.and_then(|it| it.strip_prefix("text\n")).unwrap_or_default();
                    let script = format!("(set -e\n{body})");
                    steps.push(Step::Run { script, shown: as_a_part(shown) });
                }
                (_, "sh") => {}
                _ if is_guide => return Err(format!("neither saved nor run:\n{body}").into()),
                _ => {}
            }
        }
        Ok(Self { steps })
    }

    pub fn has_commands(&self) -> bool {
        self.steps.iter().any(|step| matches!(step, Step::Run { .. }))
    }

    /// As it is first saved.
    pub fn file(&self, name: &str) -> Option<&str> {
        self.steps.iter().find_map(|step| match step {
            Step::Save { path, contents } if path == name => Some(contents.as_str()),
            _ => None,
        })
    }
}

/// From the words that lead up to a block.
fn path_to_save(prose: &str) -> Option<String> {
    static ORDER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[Ss]ave\s+(?:this|it)\s+as\s+`([^`]+)`:\s*$").unwrap());
    Some(ORDER.captures(prose)?[1].into())
}

fn commands_in(block: &str, is_whole: bool) -> Result<Vec<Step>> {
    let mut commands = Vec::<(String, String)>::new();
    for line in block.split_inclusive('\n') {
        match (line.strip_prefix("$ "), commands.last_mut()) {
            // The command before it may then end with any status, since the page shows that.
            (Some("echo $?\n"), Some((script, _))) => *script += "echo $?\n",
            (Some(script), _) => commands.push((script.into(), String::new())),
            (None, Some((_, shown))) => *shown += line,
            (None, None) => return Err(format!("no command prints this:\n{block}").into()),
        }
    }
    let step = |(script, shown): (String, String)| Step::Run {
        script,
        shown: if is_whole { shown } else { as_a_part(&shown) },
    };
    Ok(commands.into_iter().map(step).collect())
}

fn as_a_part(shown: &str) -> String {
    format!("...\n{shown}...\n")
}
