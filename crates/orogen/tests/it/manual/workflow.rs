//! The guide to GitHub Actions, whose commands are the `run` steps of a workflow.

use orogen_syntax::Sources;
use orogen_yaml::{Dialect, Node};

use super::desk::{Desk, sealed};
use super::page::{Page, Step};
use super::reader;
use crate::Result;

const WORKFLOW: &str = ".github/workflows/orogen.yml";

/// A runner's variables, and a release on the disk whose program starts ours.
const RUNNER: &str = r#"
top=$(dirname "$PWD") version=$(orogen version | sed -n 's/^Orogen v//p')
export RUNNER_TEMP=$top/runner GITHUB_PATH=$top/path GITHUB_STEP_SUMMARY=$top/summary
name=orogen-$version-linux-x86_64 release=$top/releases/v$version
mkdir -p "$release/$name"
printf '#!/bin/sh\nexec "$TOOL" "$@"\n' >"$release/$name/orogen" && chmod +x "$release/$name/orogen"
(cd "$release" && tar -czf "$name.tar.gz" "$name" && sha256sum "$name.tar.gz" >"$name.tar.gz.sha256")
new_job() { rm -rf .terraform "$RUNNER_TEMP" && mkdir "$RUNNER_TEMP" && : >"$GITHUB_PATH"; }
step() { PATH=$(tr '\n' : <"$GITHUB_PATH")${PATH#*:} bash -e -c "$1"; }
"#;

/// Each job's steps run as after a push that goes well. Actions are left out, and the jobs share a folder.
pub fn passes_and_runs() -> Result {
    let mut page = Page::read("guides/github-actions")?;
    let text = page.file(WORKFLOW).ok_or("the workflow is gone")?;
    let workflow =
        orogen_yaml::parse_file(&Sources::default(), WORKFLOW, text.as_bytes(), Dialect::PyYaml)?;
    let entries = |name| {
        let mapping = workflow.get(name).and_then(Node::as_mapping);
        mapping.map(|it| &it.entries).ok_or(format!("the workflow has no {name}"))
    };
    let mut run = |script: &str, shown: &str| {
        page.steps.push(Step::Run { script: script.into(), shown: shown.into() });
    };

    run(&format!("actionlint {WORKFLOW}"), "");
    run("sed -i s/example-states/states/ main.tf", "");
    for variable in entries("env")? {
        let value = (variable.value.text().unwrap_or_default().replace('"', "\\\""))
            .replace("${{ vars.OROGEN_RELEASES }}", "file://$top/releases")
            .replace("${{ secrets.PLAN_PASSPHRASE }}", "0123456789abcdef");
        run(&format!("export {}=\"{value}\"", variable.name()), "");
    }
    for job in entries("jobs")? {
        run("new_job", "");
        for step in job.value.get("steps").and_then(Node::as_sequence).unwrap_or_default() {
            let field = |name| step.get(name).and_then(Node::text);
            let is_for_failures = field("if").is_some_and(|it| it.contains("failure()"));
            if let Some(script) = field("run").filter(|_| !is_for_failures) {
                run(&format!("step {}", shlex::try_quote(script)?), "...");
            }
        }
    }
    let heading = "### Plan: 1 to add, 0 to change, 0 to destroy.\n...";
    run(r#"cat "$GITHUB_STEP_SUMMARY""#, heading);
    run("orogen state list", "terraform_data.greeting");
    let refusal = "Error: Cannot read the saved plan
tfplan cannot be used: it is encrypted, and no encryption is configured for
...";
    run("TF_ENCRYPTION= orogen show tfplan", refusal);
    reader::follow(&page, &Desk::with_backend(sealed()?, "s3", RUNNER)?)
}
