//! Takes a page's steps in one shell, as its reader would, and compares what is printed.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use regex_lite::Regex;

use super::desk::Desk;
use super::page::{Page, Step};
use crate::sandbox::Sandbox;
use crate::{OROGEN, Result};

/// Each question is answered with `yes`. A command must succeed, unless the page shows an error.
pub fn follow(page: &Page, desk: &Desk) -> Result {
    if !page.has_commands() {
        return Err("the page has no command to run".into());
    }
    let notes = desk.sandbox.folder().with_file_name("steps");
    fs::create_dir(&notes)?;
    let mut shell =
        format!("export NO_COLOR=1 PATH=$PROGRAMS:$PATH\nset -e\n{}\nset +e\n", desk.given);
    for (index, step) in page.steps.iter().enumerate() {
        let note = format!(r#""$NOTES/{index}""#);
        shell += &match step {
            Step::Save { path, contents } => {
                fs::write(notes.join(index.to_string()), contents)?;
                format!("mkdir -p \"$(dirname '{path}')\" && cp {note} '{path}' || exit\n")
            }
            Step::Run { script, .. } => {
                format!("{{ {script}\n}} >{note} 2>&1 <<<yes; echo $? >{note}.status\n")
            }
        };
    }
    let programs = Path::new(OROGEN).with_file_name("");
    let (programs, folder) = (programs.to_string_lossy(), notes.to_string_lossy());
    let settings = [("TOOL", OROGEN), ("PROGRAMS", &*programs), ("NOTES", &*folder)];
    let done = desk.sandbox.run("bash", &["-c", &shell], &settings)?;
    if done.status != 0 {
        return Err(format!("the shell ended early\n{}{}", done.stdout, done.stderr).into());
    }

    let mut faults = String::new();
    for (index, step) in page.steps.iter().enumerate() {
        let Step::Run { script, shown } = step else { continue };
        let printed = fs::read_to_string(notes.join(index.to_string()))?;
        let status: u8 =
            fs::read_to_string(notes.join(format!("{index}.status")))?.trim().parse()?;
        let shows_error = shown.lines().any(|line| line.starts_with("Error: "));
        if status != u8::from(shows_error) || !is_as_shown(shown, &printed) {
            let script = script.trim_end();
            faults += &format!("\n$ {script}\n--- shown\n{shown}--- status {status}\n{printed}");
        }
    }
    if faults.is_empty() { Ok(()) } else { Err(faults.into()) }
}

fn is_as_shown(shown: &str, printed: &str) -> bool {
    fn fits(shown: &[String], printed: &[String]) -> bool {
        match shown.split_first() {
            Some((gap, rest)) if gap == "..." => {
                (0..=printed.len()).any(|skipped| fits(rest, &printed[skipped..]))
            }
            Some((line, rest)) => printed.first() == Some(line) && fits(rest, &printed[1..]),
            None => printed.is_empty(),
        }
    }
    // A terminal echoes the answer, and a pipe does not.
    let shown = shown.replace("Enter a value: yes\n", "Enter a value:\n");
    fits(&steady_lines(&shown), &steady_lines(printed))
}

/// The lines that are not empty, without colours or what differs in each run.
fn steady_lines(text: &str) -> Vec<String> {
    static UNSTEADY: LazyLock<Regex> = LazyLock::new(|| {
        let colour = r"\x1b\[[0-9;]*m";
        let id = "[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}";
        let (time, duration) = (r"\d{4}-\d\d-\d\d[T ][0-9:]+Z", r"after \d+s");
        Regex::new(&[colour, id, time, duration].join("|")).unwrap()
    });
    static FLOATING_IP: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"203\.0\.113\.\d+").unwrap());
    let text = FLOATING_IP.replace_all(text, "203.0.113.N");
    let text = UNSTEADY.replace_all(&text, "");
    text.lines().map(str::trim_end).filter(|line| !line.is_empty()).map(String::from).collect()
}

pub fn wrong_pages_fail() -> Result {
    const RIGHT: &str = "Save this as `a/main.tf`:\n```hcl\noutput \"n\" { value = 1 }\n```\n\
        ```console\n$ cd a\n$ orogen apply\n...\nOutputs:\nn = 1\n$ orogen output\nn = 1\n```";
    let check = |text: &str| {
        follow(&Page::parse(text, true)?, &Desk::new(Sandbox::new()?, "unset TF_CLI_CONFIG_FILE"))
    };
    check(RIGHT)?;
    for (right, wrong, error) in [
        ("value = 1", "value = 2", "--- status 0\nn = 2"),
        ("output\nn = 1", "output\nn = 1\nm = 2", "$ orogen output\n"),
        ("output\nn = 1", "output", "$ orogen output\n"),
        ("Outputs:\nn = 1", "n = 1\n...\nOutputs:\n...", "$ orogen apply\n"),
        ("output\nn = 1", "output -wrong\n...", "--- status 1\n"),
        ("orogen output\nn = 1", "echo Error: none\nError: none", "--- status 0\n"),
        ("Save this as", "Here is", "neither saved nor run"),
        ("```console", "```sh", "no command to run"),
    ] {
        let said = check(&RIGHT.replace(right, wrong)).err().map(|it| it.to_string());
        assert!(said.as_ref().is_some_and(|it| it.contains(error)), "{wrong}: {said:?}");
    }
    Ok(())
}
