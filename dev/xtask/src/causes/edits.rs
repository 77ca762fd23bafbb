//! The edits that can be made to the inputs of a root module, found line by line in files that `fmt` has laid out.

use std::fs;
use std::path::Path;

use crate::Result;

/// One line of a file, and what it becomes. No edit moves another line.
pub struct Edit {
    pub file: String,
    /// Counted from 1.
    pub line: usize,
    pub text: String,
    /// The line that a right cause points at: this one or, for an element or a removal, the one that opens what
    /// is around it.
    pub cause_line: usize,
    /// What the line was.
    pub was: String,
}

/// Gives each `module` block of a folder an empty first line, on which an argument can be added.
pub fn make_room(folder: &Path) -> Result {
    for file in files(folder)? {
        let text = fs::read_to_string(folder.join(&file))?;
        let line =
            |line: &str| format!("{line}\n{}", if opens(line, "module ") { "\n" } else { "" });
        fs::write(folder.join(file), text.lines().map(line).collect::<String>())?;
    }
    Ok(())
}

/// Every edit of a `module` or `locals` block: a constant changed, a line removed, or a switch of the module
/// that is not set, set against its default.
pub fn possible_edits(folder: &Path) -> Result<Vec<Edit>> {
    let mut edits = Vec::new();
    for file in files(folder)? {
        let text = fs::read_to_string(folder.join(&file))?;
        let lines = Vec::from_iter(text.lines());
        let mut add = |at: usize, text: String, cause: usize| {
            let (file, was) = (file.clone(), lines[at].to_owned());
            edits.push(Edit { file, line: at + 1, text, cause_line: cause + 1, was });
        };
        for start in (0..lines.len())
            .filter(|&at| opens(lines[at], "module ") || opens(lines[at], "locals "))
        {
            let end = start
                + lines[start..]
                    .iter()
                    .position(|line| *line == "}")
                    .ok_or("a block has no end")?;
            let mut heredoc = None;
            for at in start + 1..end {
                let line = lines[at].split(" #").next().unwrap_or_default().trim_end();
                if heredoc.is_some() || line.contains("<<") {
                    let marker = heredoc.or(line.rsplit(['<', '-']).next());
                    heredoc = marker.filter(|marker| *marker != line.trim());
                    continue;
                }
                let is_outer = |outer: &usize| {
                    !lines[*outer].trim().is_empty() && indent(lines[*outer]) < indent(line)
                };
                let Some(around) = (start..at).rfind(is_outer) else { continue };
                let (name, value) = line.split_once(" = ").unwrap_or(("", line.trim_start()));
                let is_element = name.is_empty();
                if matches!(name.trim(), "source" | "version")
                    || is_element && !value.starts_with('"')
                {
                    continue;
                }
                if let Some(new) = changed(value.trim_end_matches(',')) {
                    let (head, comma) = (
                        &line[..line.len() - value.len()],
                        if value.ends_with(',') { "," } else { "" },
                    );
                    add(at, format!("{head}{new}{comma}"), if is_element { around } else { at });
                }
                // A local value that is removed leaves its users without one.
                if !value.ends_with(['{', '[', '(']) && !opens(lines[around], "locals ") {
                    add(at, String::new(), around);
                }
            }
            for (name, value) in unset_switches(folder, &lines[start..end])? {
                add(start + 1, format!("  {name} = {value}"), start + 1);
            }
        }
    }
    Ok(edits)
}

fn files(folder: &Path) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(folder)? {
        names.extend(entry?.file_name().into_string().ok().filter(|name| name.ends_with(".tf")));
    }
    names.sort();
    Ok(names)
}

fn opens(line: &str, kind: &str) -> bool {
    line.starts_with(kind) && line.ends_with('{')
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// Another constant of the same kind, which is likely to be valid too.
fn changed(value: &str) -> Option<String> {
    if let Ok(switch) = value.parse::<bool>() {
        return Some((!switch).to_string());
    } else if let Ok(number) = value.parse::<i64>() {
        return Some((number + 1).to_string());
    } else if let Some(items) = value.strip_prefix("[\"").and_then(|it| it.strip_suffix("\"]")) {
        return Some(match items.rsplit_once("\", \"") {
            Some((fewer, _)) => format!("[\"{fewer}\"]"),
            None => format!("[{}]", changed(&format!("\"{items}\""))?),
        });
    }
    let text = value.strip_prefix('"')?.strip_suffix('"')?;
    let is_network =
        text.contains('/') && text.chars().all(|c| c.is_ascii_digit() || "./".contains(c));
    Some(match text.split_once('.').filter(|_| is_network) {
        Some((first, rest)) => format!("\"{}.{rest}\"", first.parse::<u8>().ok()?.wrapping_add(1)),
        None => format!("\"{text}x\""),
    })
}

/// The variables of a called module that have `true` or `false` as their default and that `block` does not set,
/// each with the other value.
fn unset_switches(folder: &Path, block: &[&str]) -> Result<Vec<(String, bool)>> {
    let argument = |line: &str, name: &str| {
        let (own, value) = line.strip_prefix("  ")?.split_once(" = ")?;
        (own.trim_end() == name).then(|| value.trim_matches('"').to_owned())
    };
    let Some(source) = block.iter().find_map(|line| argument(line, "source")) else {
        return Ok(Vec::new());
    };
    let (called, mut switches) = (folder.join(source), Vec::new());
    for file in files(&called)? {
        let text = fs::read_to_string(called.join(file))?;
        let mut name = "";
        for line in text.lines() {
            if opens(line, "") && indent(line) == 0 {
                name = line
                    .strip_prefix("variable \"")
                    .and_then(|it| it.split('"').next())
                    .unwrap_or_default();
            }
            if let Some(default) = argument(line, "default").and_then(|it| it.parse::<bool>().ok())
                && !name.is_empty()
                && block.iter().all(|line| argument(line, name).is_none())
            {
                switches.push((name.to_owned(), !default));
            }
        }
    }
    Ok(switches)
}
