//! The pages of `docs/reference` that are made from the code. Each test fails if its page is stale.
//! With `OROGEN_RECORD` set, it writes the page first.

mod commands;
mod diagnostics;
mod environment;
mod heat_types;

use std::path::Path;
use std::{env, fs};

use libtest_mimic::Trial;

use crate::{Result, trial};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
const REWRITE: &str = "OROGEN_RECORD=1 cargo test -p orogen -- reference::";

type Page = fn() -> Result<String>;

pub fn trials() -> Vec<Trial> {
    let pages: [(&str, Page); 4] = [
        ("commands", commands::page),
        ("diagnostics", diagnostics::page),
        ("environment", environment::page),
        ("heat-types", heat_types::page),
    ];
    pages.map(|(name, page)| trial(format!("reference::{name}"), move || check(name, page))).into()
}

fn check(name: &str, page: Page) -> Result {
    let file = format!("docs/reference/{name}.md");
    let wanted = format!("<!-- Made from the code by: {REWRITE} -->\n\n{}", page()?);
    let path = Path::new(ROOT).join(&file);
    if env::var_os("OROGEN_RECORD").is_some() {
        fs::write(&path, &wanted)?;
    }
    let stored = fs::read_to_string(&path).unwrap_or_default();
    if stored.lines().eq(wanted.lines()) {
        return Ok(());
    }
    let alike = stored.lines().zip(wanted.lines()).take_while(|(old, new)| old == new).count();
    Err(format!("{file} is stale from line {}. To write it again, run: {REWRITE}", alike + 1)
        .into())
}

/// Returns a Markdown table with an empty line before it, or nothing if there are no rows.
fn table(columns: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let line = |cells: Vec<String>| {
        let cells: Vec<_> = cells.iter().map(|it| it.replace('|', "\\|")).collect();
        format!("| {} |\n", cells.join(" | "))
    };
    let body: String = rows.into_iter().map(line).collect();
    if body.is_empty() {
        return body;
    }
    format!("\n| {} |\n{}|\n{body}", columns.join(" | "), "|---".repeat(columns.len()))
}

/// Returns the names in code type, with commas between them.
fn listed(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    Vec::from_iter(names.into_iter().map(|it| format!("`{}`", it.as_ref()))).join(", ")
}

/// Returns text for the terminal as Markdown. What is in backticks stays code, and flags become code.
fn prose(text: &str) -> String {
    let word = |word: &str| {
        let core = word.trim_end_matches(['.', ',', ';', ':']);
        let is_flag = core.starts_with('-') && core.contains(|c: char| c.is_ascii_alphabetic());
        match is_flag {
            true => format!("`{core}`{}", &word[core.len()..]),
            false => word.replace('*', "\\*").replace('<', "\\<"),
        }
    };
    let part = |(at, part): (usize, &str)| match at % 2 {
        0 => Vec::from_iter(part.split(' ').map(word)).join(" "),
        _ => format!("`{part}`"),
    };
    text.split('`').enumerate().map(part).collect()
}
