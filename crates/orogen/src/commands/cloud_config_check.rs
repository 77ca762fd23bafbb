//! `orogen cloud-config check`

use std::fs::File;
use std::io::{self, Read};

use orogen_cloudconfig::{Destination, Finding, MAX_SIZE, Weight};
use orogen_syntax::{Diagnostic, Severity};
use serde_json::json;

use super::{Exit, Outcome, Run};
use crate::codes;
use crate::context::Context;

/// Say what would go wrong with user data at boot
///
/// Each file may be a cloud-config, a script, a Jinja template or a multipart message: plain, in base64 or
/// gzipped. "-" is standard input. The exit status is 1 if there is an error. No value or line is ever shown.
#[derive(clap::Args)]
pub struct CloudConfigCheck {
    /// Answer in JSON
    #[arg(long)]
    json: bool,
    /// Do not hold the files to the 64 KB that OpenStack's Nova takes
    #[arg(long, default_value_t = true)]
    nova_limit: bool,
    #[arg(required = true, value_name = "FILE")]
    files: Vec<String>,
}

impl Run for CloudConfigCheck {
    fn run(self, cx: &Context) -> Outcome {
        let destination = Destination { is_cloud_init: true, is_nova: self.nova_limit };
        let (mut listed, mut is_valid) = (Vec::new(), true);
        for file in &self.files {
            let findings = match read(file) {
                Ok(bytes) => orogen_cloudconfig::check(&bytes, destination),
                Err(error) => {
                    vec![Finding::new(Weight::Fault, "Cannot read the file", format!("{error}."))]
                }
            };
            is_valid &= findings.iter().all(|finding| severity(finding) != Severity::Error);
            match self.json {
                true => listed.extend(findings.iter().map(|finding| as_json(file, finding))),
                false => cx.report(Vec::from_iter(findings.iter().map(|it| diagnostic(file, it)))),
            }
        }
        if self.json {
            let answer = json!({"format_version": "1.0", "valid": is_valid, "findings": listed});
            cx.terminal.print_line(&format!("{answer:#}"));
        } else if is_valid {
            cx.terminal.print_line(&format!(
                "{} The user data has no errors.",
                cx.terminal.success("Success!")
            ));
        }
        Ok(if is_valid { Exit::SUCCESS } else { Exit::FAILURE })
    }
}

/// Reads enough for the checks to know if it is too large, even in base64.
fn read(file: &str) -> io::Result<Vec<u8>> {
    let source: Box<dyn Read> = match file {
        "-" => Box::new(io::stdin()),
        path => Box::new(File::open(path)?),
    };
    let mut bytes = Vec::new();
    source.take(2 * MAX_SIZE as u64).read_to_end(&mut bytes).map(|_| bytes)
}

fn severity(finding: &Finding) -> Severity {
    if finding.weight == Weight::Fault { Severity::Error } else { Severity::Warning }
}

/// It has no span, which would show the line.
fn diagnostic(file: &str, finding: &Finding) -> Diagnostic {
    let detail = format!("  on {}:\n\n{}", finding.place(file), finding.detail);
    Diagnostic::new(severity(finding), codes::CLOUD_CONFIG.titled(finding.summary), detail)
}

fn as_json(file: &str, finding: &Finding) -> serde_json::Value {
    json!({
        "severity": if severity(finding) == Severity::Error { "error" } else { "warning" },
        "code": codes::CLOUD_CONFIG.code().as_str(),
        "summary": finding.summary,
        "detail": finding.detail,
        "file": file,
        "part": finding.part,
        "line": finding.line,
        "key": finding.key(),
    })
}
