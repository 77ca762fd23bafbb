//! The page of commands and flags, made from what `-help` prints.

use super::{prose, table};
use crate::sandbox::Sandbox;
use crate::{OROGEN, Result};

const COMMANDS: &str = "Commands";
const GLOBAL_FLAGS: &str = "Global flags, before the command";
const COMMON_FLAGS: &str = "Flags of every command";

const INTRODUCTION: &str = "\
# Commands and flags

This page has what `orogen -help` and `orogen COMMAND -help` print.
[The command line](../concepts/command-line.md) explains how flags are written, and lists the exit codes.
The `stack`, `heat` and `orchestration` commands also take
[OpenStack's flags for credentials](../openstack.md#credentials).
";

pub fn page() -> Result<String> {
    let sandbox = Sandbox::new()?;
    let top = Help::of(&sandbox, "")?;
    let mut page = INTRODUCTION.to_owned() + &top.subcommands();
    for (title, help) in [(GLOBAL_FLAGS, &top), (COMMON_FLAGS, &Help::of(&sandbox, "version")?)] {
        assert!(help.rows(title).next().is_some(), "-help has no table called {title}");
        page += &format!("\n## {title}\n{}", help.described(title, "flag"));
    }
    add_sections(&mut page, &sandbox, &top)?;
    Ok(page)
}

fn add_sections(page: &mut String, sandbox: &Sandbox, parent: &Help) -> Result {
    for (word, about) in parent.rows(COMMANDS) {
        let help = Help::of(sandbox, &parent.name_of(word))?;
        let level = if parent.name.is_empty() { "##" } else { "###" };
        // A group that lies within another is only a step on the way to its commands.
        if !help.paragraphs.is_empty() || parent.name.is_empty() {
            *page += &format!("\n{level} orogen {}\n\n```text\n{}\n```\n", help.name, help.usage);
            if help.paragraphs.is_empty() {
                *page += &format!("\n{}.\n", prose(about));
            }
            help.paragraphs.iter().for_each(|it| *page += &format!("\n{}\n", prose(it)));
            *page += &help.described("Arguments", "argument");
            *page += &help.described("Flags", "flag");
        }
        add_sections(page, sandbox, &help)?;
    }
    Ok(())
}

/// The help of one command, or of a group of commands.
#[derive(Default)]
struct Help {
    /// The words after `orogen`.
    name: String,
    usage: String,
    /// A group has none.
    paragraphs: Vec<String>,
    /// Each row of each table: the table's title, a label and a description.
    rows: Vec<(String, String, String)>,
}

impl Help {
    fn of(sandbox: &Sandbox, name: &str) -> Result<Self> {
        let words: Vec<_> = name.split_whitespace().chain(["-help"]).collect();
        let done = sandbox.run(OROGEN, &words, &[])?;
        assert_eq!(done.status, 0, "{name}: {}", done.stderr);
        let mut help = Self { name: name.into(), ..Self::default() };
        for block in done.stdout.split("\n\n") {
            if let Some(usage) = block.strip_prefix("Usage: ") {
                help.usage = usage.replace("[global flags] ", "");
            } else if block.starts_with(' ') {
                help.paragraphs.push(crate::sandbox::on_one_line(block));
            } else {
                let (title, lines) = block.split_once(":\n").ok_or("a table has no title")?;
                lines.lines().try_for_each(|line| help.add_line(title, line))?;
            }
        }
        Ok(help)
    }

    fn add_line(&mut self, title: &str, line: &str) -> Result {
        if line.starts_with("   ") {
            let (_, _, description) = self.rows.last_mut().ok_or("a table starts in a row")?;
            *description += &format!(" {}", line.trim());
        } else {
            let (label, description) = line.trim().split_once("  ").unwrap_or((line.trim(), ""));
            self.rows.push((title.into(), label.into(), description.trim().into()));
        }
        Ok(())
    }

    fn rows(&self, title: &str) -> impl Iterator<Item = (&str, &str)> {
        let rows = self.rows.iter().filter(move |(own, ..)| own == title);
        rows.map(|(_, label, description)| (label.as_str(), description.as_str()))
    }

    fn name_of(&self, subcommand: &str) -> String {
        format!("{} {subcommand}", self.name).trim().into()
    }

    fn subcommands(&self) -> String {
        let row = |(word, about)| vec![format!("[`{word}`](#orogen-{word})"), prose(about)];
        table(&["command", "what it does"], self.rows(COMMANDS).map(row))
    }

    fn described(&self, title: &str, column: &str) -> String {
        let rows = self.rows(title).filter(|(_, text)| column == "flag" || !text.is_empty());
        let row = |(label, text)| vec![format!("`{label}`"), prose(text)];
        table(&[column, "meaning"], rows.map(row))
    }
}
