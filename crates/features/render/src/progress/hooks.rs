//! The engine's events as messages of the JSON stream.

use std::fmt;
use std::io;
use std::time::Duration;

use orogen_addr::InstanceAddr;
use orogen_state::event::{Activity, Event};
use serde::Serialize;

use super::stream::{Resource, field, write_message};
use super::tracker::{Job, Wording};
use super::words::{self, Words, clock, id_suffix};

/// Words the engine's events as the messages of the JSON stream.
pub(super) struct Hooks;

#[derive(Default, Serialize)]
struct Details<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    action: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    id_key: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    id_value: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    elapsed_seconds: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    provisioner: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    output: Option<&'a str>,
    #[serde(rename = "Msg", skip_serializing_if = "Option::is_none")]
    message: Option<&'a str>,
}

#[derive(Serialize)]
struct Hook<'a> {
    resource: Resource<'a>,
    #[serde(flatten)]
    details: Details<'a>,
}

impl<'a> Details<'a> {
    fn naming(id: Option<(&'a str, &'a str)>) -> Self {
        let (id_key, id_value) = id.unzip();
        Self { id_key, id_value, ..Self::default() }
    }

    fn provisioning(provisioner: &'a str) -> Self {
        Self { provisioner: Some(provisioner), ..Self::default() }
    }

    fn applying(
        action: &'a str,
        id: Option<(&'a str, &'a str)>,
        elapsed: Option<Duration>,
    ) -> Self {
        Self {
            action: Some(action),
            elapsed_seconds: elapsed.map(words::seconds),
            ..Self::naming(id)
        }
    }

    fn write(
        self,
        out: &mut Vec<u8>,
        kind: &str,
        addr: &'a InstanceAddr,
        text: fmt::Arguments<'_>,
    ) -> io::Result<()> {
        let hook = Hook { resource: addr.into(), details: self };
        write_message(out, "info", kind, format_args!("{addr}: {text}"), field("hook", hook))
    }
}

/// The name and words of an activity that the stream counts as part of an apply.
fn applied(activity: Activity) -> Option<(&'static str, Words)> {
    let action = match activity {
        Activity::Read => {
            return Some((
                "read",
                Words { doing: "Refreshing", still: "refreshing", noun: "Refresh" },
            ));
        }
        Activity::Create => "create",
        Activity::Update => "update",
        Activity::Delete => "delete",
        _ => return None,
    };
    Some((action, words::timed(activity)?))
}

fn ephemeral(out: &mut Vec<u8>, kind: &str, addr: &InstanceAddr, message: &str) -> io::Result<()> {
    Details { message: Some(message), ..Details::default() }.write(
        out,
        kind,
        addr,
        format_args!("{message}"),
    )
}

impl Wording for Hooks {
    fn tell(&self, out: &mut Vec<u8>, event: Event<'_>, elapsed: Duration) -> io::Result<()> {
        match event {
            Event::Started { addr, activity: Activity::Refresh, id, .. } => Details::naming(id)
                .write(
                    out,
                    "refresh_start",
                    addr,
                    format_args!("Refreshing state...{}", id_suffix(id)),
                ),
            Event::Ended { addr, activity: Activity::Refresh, id, failed: false, .. } => {
                Details::naming(id).write(
                    out,
                    "refresh_complete",
                    addr,
                    format_args!("Refresh complete{}", id_suffix(id)),
                )
            }
            Event::Started { addr, activity, id, .. } => {
                match (applied(activity), words::timed(activity)) {
                    (Some((action, words)), _) => {
                        let text = format_args!("{}...{}", words.doing, id_suffix(id));
                        Details::applying(action, id, None).write(out, "apply_start", addr, text)
                    }
                    (None, Some(words)) => ephemeral(
                        out,
                        "ephemeral_action_started",
                        addr,
                        &format!("{}...", words.doing),
                    ),
                    (None, None) => Ok(()),
                }
            }
            Event::Ended { addr, activity, id, failed, .. } => {
                match (applied(activity), words::timed(activity)) {
                    (Some((action, words)), _) => {
                        let (kind, outcome) = if failed {
                            ("apply_errored", "errored")
                        } else {
                            ("apply_complete", "complete")
                        };
                        let id = id.filter(|_| !failed && activity != Activity::Delete);
                        let text = format_args!(
                            "{} {outcome} after {}{}",
                            words.noun,
                            clock(elapsed),
                            id_suffix(id)
                        );
                        Details::applying(action, id, Some(elapsed)).write(out, kind, addr, text)
                    }
                    (None, Some(words)) if !failed => ephemeral(
                        out,
                        "ephemeral_action_complete",
                        addr,
                        &format!("{} complete", words.noun),
                    ),
                    (None, _) => Ok(()),
                }
            }
            Event::ProvisionerStarted { addr, provisioner } => {
                let text = format_args!("Provisioning with '{provisioner}'...");
                Details::provisioning(provisioner).write(out, "provision_start", addr, text)
            }
            Event::ProvisionerOutput { addr, provisioner, line } => words::printed_lines(line)
                .try_for_each(|line| {
                    let details =
                        Details { output: Some(line), ..Details::provisioning(provisioner) };
                    details.write(
                        out,
                        "provision_progress",
                        addr,
                        format_args!("({provisioner}): {line}"),
                    )
                }),
            Event::ProvisionerEnded { addr, provisioner, failed } => {
                let (kind, outcome) = if failed {
                    ("provision_errored", "errored")
                } else {
                    ("provision_complete", "complete")
                };
                Details::provisioning(provisioner).write(
                    out,
                    kind,
                    addr,
                    format_args!("({provisioner}) Provisioning {outcome}"),
                )
            }
            Event::Deferred { .. } => Ok(()),
        }
    }

    fn remind(
        &self,
        out: &mut Vec<u8>,
        job: &Job,
        _: Option<(&str, &str)>,
        elapsed: Duration,
    ) -> io::Result<()> {
        let Some((action, words)) = applied(job.activity) else {
            return Ok(());
        };
        let text = format_args!("Still {}... [{} elapsed]", words.still, clock(elapsed));
        Details::applying(action, None, Some(elapsed)).write(out, "apply_progress", &job.addr, text)
    }
}
