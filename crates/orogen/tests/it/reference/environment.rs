//! The page of environment variables.
//!
//! The variables behind a backend's arguments are read from their declarations. All others are described in
//! `variables.txt`, which is held to the source in both directions: each string there that looks like a
//! variable must be described, and each described variable must be there.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use regex_lite::Regex;

use super::{ROOT, listed, table};
use crate::Result;

const LIST: &str = "crates/orogen/tests/it/reference/variables.txt";

/// A file that has one of these deals with the environment.
const MENTIONS: &[&str] = &["nvironment", "env::", ".env(", ".envs(", "setting(", "variable("];
/// A string after one of these is a variable, in capitals or not.
const LOOKUPS: &[&str] = &["environment.path(", ".get_os(", "env::var(", "env::var_os("];
/// A string after one of these is a placeholder in help, or is read by the compiler.
const NO_LOOKUPS: &[&str] = &["value_name = ", "value_name(", "env!("];

const INTRODUCTION: &str = "\
# Environment variables

These are the variables that orogen reads. An empty one counts as unset, except for `TF_VAR_<name>`.
Providers inherit the whole environment, and read variables of their own.

In a name, a part such as `<name>` stands for text that you choose. Where a row for a backend's argument has
several variables, the first one that is set counts. An argument in the configuration wins over its variables.
";

pub fn page() -> Result<String> {
    let sources = sources()?;
    let List { mut sections, other_words } = List::read()?;
    sections.iter_mut().try_for_each(|it| it.add_arguments(&sources))?;

    let names = || sections.iter().flat_map(|it| &it.rows).flat_map(|(names, _)| names);
    let pieces: BTreeSet<_> = names().flat_map(|it| it.split('+')).map(pattern).collect();
    let mut faults = Vec::new();
    for source in &sources {
        for word in source.possible_variables() {
            if !pieces.contains(&word) && !other_words.contains(&word) {
                faults.push(format!("{word} is in {}, and is not listed", source.path.display()));
            }
        }
    }
    let strings = sources.iter().flat_map(Source::words);
    let strings: BTreeSet<_> = strings.map(|(_, it)| pattern(it).to_uppercase()).collect();
    let unused =
        pieces.iter().chain(&other_words).filter(|it| !strings.contains(&it.to_uppercase()));
    faults.extend(unused.map(|word| format!("{word} is listed, and is not in the source")));
    if !faults.is_empty() {
        return Err(format!("Mend {LIST}: {}.", faults.join("; ")).into());
    }

    let mut page = INTRODUCTION.to_owned();
    for Section { title, rows, .. } in sections {
        let shown = |names: Vec<String>| listed(names.iter().map(|it| it.replace('+', "_")));
        let rows = rows.into_iter().map(|(names, meaning)| vec![shown(names), meaning]);
        page += &format!("\n## {title}\n{}", table(&["variable", "meaning"], rows));
    }
    Ok(page)
}

/// Gives `TF_VAR_<name>`, `TF_VAR_{name}` and the prefix `TF_VAR_` the one form `TF_VAR_*`.
fn pattern(name: &str) -> String {
    let parts = name.split(['<', '>', '{', '}']).step_by(2);
    let star = if name.ends_with('_') { "*" } else { "" };
    Vec::from_iter(parts).join("*") + star
}

/// What `variables.txt` holds. Its first lines give its form.
#[derive(Default)]
struct List {
    sections: Vec<Section>,
    /// The strings that look like variables, and are not read as such.
    other_words: BTreeSet<String>,
}

struct Section {
    title: String,
    /// The file that declares the arguments of this section's backend.
    arguments: Option<String>,
    rows: Vec<(Vec<String>, String)>,
}

impl List {
    fn read() -> Result<Self> {
        let mut list = Self::default();
        let text = fs::read_to_string(Path::new(ROOT).join(LIST))?;
        for line in text.lines().filter(|it| !it.is_empty() && !it.starts_with('#')) {
            let (head, rest) = line.split_once(": ").ok_or(format!("no colon in {line}"))?;
            match (head, list.sections.last_mut()) {
                ("section", _) => list.sections.push(Section {
                    title: rest.into(),
                    arguments: None,
                    rows: vec![],
                }),
                ("not read", _) => list.other_words.extend(rest.split(' ').map(pattern)),
                ("arguments", Some(section)) => section.arguments = Some(rest.into()),
                (names, Some(section)) => {
                    section.rows.push((names.split(' ').map(String::from).collect(), rest.into()))
                }
                (_, None) => return Err(format!("no section before {line}").into()),
            }
        }
        Ok(list)
    }
}

impl Section {
    /// Adds a row for each `text("region").env(&[...])` whose variables have no row yet.
    fn add_arguments(&mut self, sources: &[Source]) -> Result {
        let Some(file) = &self.arguments else { return Ok(()) };
        let source = sources.iter().find(|it| it.path.ends_with(file));
        let text = &source.ok_or(format!("there is no {file}"))?.text;
        let argument = Regex::new(r#"\("(\w+)"[^()]*\)\s*\.env\(&\[([^\]]+)\]"#)?;
        for found in argument.captures_iter(text) {
            let names: Vec<_> = found[2].split('"').skip(1).step_by(2).map(String::from).collect();
            if !self.rows.iter().any(|(described, _)| *described == names) {
                self.rows.push((names, format!("The argument `{}`.", &found[1])));
            }
        }
        self.rows.sort();
        Ok(())
    }
}

/// A file of the product, without its tests.
struct Source {
    path: PathBuf,
    text: String,
}

/// Reads every crate but those in `core`, which cannot reach the environment.
fn sources() -> Result<Vec<Source>> {
    let mut found = Vec::new();
    let mut paths = vec![PathBuf::from("crates")];
    while let Some(path) = paths.pop() {
        let whole = Path::new(ROOT).join(&path);
        let skipped = ["crates/core", "examples", "tests", "tests.rs"];
        if skipped.iter().any(|it| path.ends_with(it)) {
            continue;
        } else if whole.is_dir() {
            for entry in fs::read_dir(whole)? {
                paths.push(path.join(entry?.file_name()));
            }
        } else if path.extension().is_some_and(|it| it == "rs") {
            let mut text = fs::read_to_string(whole)?;
            text.truncate(text.find("\nmod tests {").unwrap_or(text.len()));
            found.push(Source { path, text });
        }
    }
    Ok(found)
}

impl Source {
    /// Yields each string that is a single word, after the code that comes just before it.
    fn words(&self) -> impl Iterator<Item = (&str, &str)> {
        let is_word = |text: &str| text.chars().all(|c| c.is_alphanumeric() || "_{}".contains(c));
        let pieces = || self.text.split('"');
        pieces().zip(pieces().skip(1)).filter(move |(_, it)| it.len() > 1 && is_word(it))
    }

    /// Returns each string that may be the name of a variable. In a file that deals with the environment,
    /// that is every word in capitals. In any other, it is a word with one of our own prefixes.
    fn possible_variables(&self) -> BTreeSet<String> {
        let is_near = MENTIONS.iter().any(|it| self.text.contains(it));
        let possible = self.words().filter_map(|(before, word)| {
            let follows = |starts: &[&str]| starts.iter().any(|it| before.ends_with(it));
            let word = pattern(word);
            let is_in_capitals =
                word.starts_with(char::is_uppercase) && word == word.to_uppercase();
            let is_own = word.starts_with("TF_") || word.starts_with("OROGEN_");
            let looks_so = is_in_capitals && (is_near || is_own) && !follows(NO_LOOKUPS);
            (looks_so || follows(LOOKUPS)).then_some(word)
        });
        possible.collect()
    }
}
