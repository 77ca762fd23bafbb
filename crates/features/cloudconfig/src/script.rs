//! Whether a script can be started, which its first line and its line ends decide.

use orogen_syntax::nearest_name;

use crate::Finding;
use crate::Weight::{Doubt, Fault};

pub const CANNOT_RUN: &str = "Script cannot be run";

/// `text` as cloud-init stores a script: CRLF becomes LF, but only if the first line ends in it.
pub fn as_stored(text: &str) -> String {
    let first_line = text.split_inclusive('\n').next().unwrap_or_default();
    if first_line.ends_with("\r\n") { text.replace("\r\n", "\n") } else { text.to_owned() }
}

/// Whether the text starts with a `#!` line that has a carriage return in it.
pub fn has_return_in_first_line(bytes: &[u8]) -> bool {
    bytes.starts_with(b"#!") && bytes.iter().take_while(|it| **it != b'\n').any(|it| *it == b'\r')
}

/// Checks a script that is stored as `text`.
pub fn check(text: &str) -> Option<Finding> {
    if let Some(detail) = why_it_cannot_start(text) {
        return Some(Finding::new(Fault, CANNOT_RUN, detail).on_line(1));
    }
    // A script may well write a file that needs such line ends.
    let mut commands = text.split_inclusive('\n').take_while(|line| !line.contains("<<"));
    let is_shell =
        text.lines().next().is_some_and(|line| line.split(' ').any(|it| it.ends_with("sh")));
    let at =
        commands.position(|line| is_shell && line.ends_with("\r\n") && !line.starts_with('#'))?;
    let detail = "This line ends in CRLF and the first does not, so cloud-init does not convert the script, and the \
                  carriage return becomes part of the command. Give all lines the same ending.";
    Some(Finding::new(Doubt, "Line ends are mixed", detail).on_line(at + 1))
}

fn why_it_cannot_start(text: &str) -> Option<&'static str> {
    let Some(line) = text.lines().next().and_then(|line| line.strip_prefix("#!")) else {
        return Some(
            "A script must have \"#!\" as its very first characters, with no space or empty line before \
             them. cloud-init fails to start this one. In HCL, <<-EOT takes the indentation off a heredoc.",
        );
    };
    let words: Vec<_> = line.split_whitespace().collect();
    Some(match words[..] {
        _ if has_return_in_first_line(text.as_bytes()) => {
            "The \"#!\" line has a carriage return that cloud-init does not take off, so the interpreter is not \
             found. Save the script with LF line ends."
        }
        [name, ..] if nearest_name(name.trim_matches('/'), ["cloud-config"]).is_some() => {
            "\"#!\" makes this a script, whose interpreter does not exist, so none of it takes effect. The \
             header is \"#cloud-config\"."
        }
        [env, first, _, ..] if env.ends_with("/env") && !first.starts_with('-') => {
            "Linux gives env all the rest of the line as one name, and no program has it. Write \"env -S\", or \
             set the options inside the script."
        }
        [name, ..] if name.contains('/') && !name.ends_with('/') => return None,
        _ => "The interpreter is not looked for in PATH. Give its whole path, as in \"#!/bin/sh\".",
    })
}

/// A boothook is a script below a header. Newer releases run one without a `#!` line too.
pub fn check_boothook(text: &str) -> Option<Finding> {
    let text = as_stored(text);
    let script = text.strip_prefix("#cloud-boothook").unwrap_or(&text).trim_start();
    let above = text[..text.len() - script.len()].matches('\n').count();
    script.starts_with("#!").then(|| check(script))?.map(|finding| finding.moved_down(above))
}
