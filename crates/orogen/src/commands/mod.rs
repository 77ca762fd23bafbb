//! The table of commands.
//!
//! A command is a struct that derives [`clap::Args`] and implements [`Run`]. The struct's doc comment is its
//! help, whose first paragraph is the line in the list of commands. Every `bool` field takes `-x`, `-x=true`
//! and `-x=false`; one that is on by default says `default_value_t = true`, and its help is that of
//! `-x=false`.

mod apply;
mod cloud_config_check;
mod console;
mod fmt;
mod force_unlock;
mod get;
mod gitlab_note;
mod gitlab_pipeline;
mod graph;
mod heat;
mod import;
mod init;
mod login;
mod metadata_functions;
mod modules;
mod orchestration;
mod output;
mod plan;
mod providers;
mod providers_lock;
mod providers_mirror;
mod providers_schema;
mod query;
mod refresh;
mod roots;
mod show;
mod stack;
mod stack_calls;
mod stack_resource;
mod state_identities;
mod state_list;
mod state_mv;
mod state_pull;
mod state_push;
mod state_replace_provider;
mod state_rm;
mod state_show;
mod taint;
mod test;
mod timings;
mod validate;
mod version;
mod why;
mod workspace;

use orogen_syntax::Diagnostic;

use crate::context::Context;
use crate::exit::{Exit, Outcome};
use crate::flags::{JsonForm, JsonTarget};
use crate::{codes, flags};

/// Sorted by name. A name of several words is a subcommand.
#[rustfmt::skip]
pub const COMMANDS: &[Command] = &[
    Command::new::<apply::Apply>("apply"),
    Command::new::<cloud_config_check::CloudConfigCheck>("cloud-config check"),
    Command::new::<console::Console>("console"),
    Command::new::<apply::Destroy>("destroy"),
    Command::new::<fmt::Fmt>("fmt"),
    Command::new::<force_unlock::ForceUnlock>("force-unlock"),
    Command::new::<get::Get>("get"),
    Command::new::<gitlab_note::GitlabNote>("gitlab note"),
    Command::new::<gitlab_pipeline::GitlabPipeline>("gitlab pipeline"),
    Command::new::<graph::Graph>("graph"),
    Command::new::<stack::Check>("heat action-check"),
    Command::new::<stack_resource::Events>("heat event-list"),
    Command::new::<stack::OutputList>("heat output-list"),
    Command::new::<heat::OutputShow>("heat output-show"),
    Command::new::<stack_resource::List>("heat resource-list"),
    Command::new::<stack_resource::MarkUnhealthy>("heat resource-mark-unhealthy"),
    Command::new::<stack_resource::Show>("heat resource-show"),
    Command::new::<stack_resource::Signal>("heat resource-signal"),
    Command::new::<orchestration::ResourceTypeList>("heat resource-type-list"),
    Command::new::<stack::Abandon>("heat stack-abandon"),
    Command::new::<stack::Adopt>("heat stack-adopt"),
    Command::new::<heat::StackCreate>("heat stack-create"),
    Command::new::<stack::Delete>("heat stack-delete"),
    Command::new::<heat::StackList>("heat stack-list"),
    Command::new::<stack::Show>("heat stack-show"),
    Command::new::<heat::StackUpdate>("heat stack-update"),
    Command::new::<stack::TemplateShow>("heat template-show"),
    Command::new::<heat::TemplateValidate>("heat template-validate"),
    Command::new::<import::Import>("import"),
    Command::new::<init::Init>("init"),
    Command::new::<login::Login>("login"),
    Command::new::<login::Logout>("logout"),
    Command::new::<metadata_functions::MetadataFunctions>("metadata functions"),
    Command::new::<modules::Modules>("modules"),
    Command::new::<orchestration::ResourceTypeList>("orchestration resource type list"),
    Command::new::<orchestration::TemplateValidate>("orchestration template validate"),
    Command::new::<output::Output>("output"),
    Command::new::<plan::MakePlan>("plan"),
    Command::new::<providers::Providers>("providers"),
    Command::new::<providers_lock::ProvidersLock>("providers lock"),
    Command::new::<providers_mirror::ProvidersMirror>("providers mirror"),
    Command::new::<providers_schema::ProvidersSchema>("providers schema"),
    Command::new::<query::Query>("query"),
    Command::new::<refresh::Refresh>("refresh"),
    Command::new::<roots::ListRoots>("roots"),
    Command::new::<show::Show>("show"),
    Command::new::<stack::Abandon>("stack abandon"),
    Command::new::<stack::Adopt>("stack adopt"),
    Command::new::<stack::AlarmPoll>("stack alarm poll"),
    Command::new::<stack::Check>("stack check"),
    Command::new::<stack::Create>("stack create"),
    Command::new::<stack::Delete>("stack delete"),
    Command::new::<stack::EnvironmentShow>("stack environment show"),
    Command::new::<stack_resource::Events>("stack event list"),
    Command::new::<stack::Export>("stack export"),
    Command::new::<stack_resource::Failures>("stack failures list"),
    Command::new::<stack::FileList>("stack file list"),
    Command::new::<stack::List>("stack list"),
    Command::new::<stack::OutputList>("stack output list"),
    Command::new::<stack::OutputShow>("stack output show"),
    Command::new::<stack_resource::List>("stack resource list"),
    Command::new::<stack_resource::MarkUnhealthy>("stack resource mark unhealthy"),
    Command::new::<stack_resource::Show>("stack resource show"),
    Command::new::<stack_resource::Signal>("stack resource signal"),
    Command::new::<stack::Show>("stack show"),
    Command::new::<stack::TemplateShow>("stack template show"),
    Command::new::<stack::Update>("stack update"),
    Command::new::<state_identities::StateIdentities>("state identities"),
    Command::new::<state_list::StateList>("state list"),
    Command::new::<state_list::StateList>("state ls"),
    Command::new::<state_mv::StateMv>("state move"),
    Command::new::<state_mv::StateMv>("state mv"),
    Command::new::<state_pull::StatePull>("state pull"),
    Command::new::<state_push::StatePush>("state push"),
    Command::new::<state_rm::StateRm>("state remove"),
    Command::new::<state_replace_provider::StateReplaceProvider>("state replace-provider"),
    Command::new::<state_rm::StateRm>("state rm"),
    Command::new::<state_show::StateShow>("state show"),
    Command::new::<taint::Taint>("taint"),
    Command::new::<test::Test>("test"),
    Command::new::<timings::Timings>("timings"),
    Command::new::<taint::Untaint>("untaint"),
    Command::new::<validate::Validate>("validate"),
    Command::new::<version::Version>("version"),
    Command::new::<why::Why>("why"),
    Command::new::<workspace::Delete>("workspace delete"),
    Command::new::<workspace::List>("workspace list"),
    Command::new::<workspace::New>("workspace new"),
    Command::new::<workspace::Select>("workspace select"),
    Command::new::<workspace::Show>("workspace show"),
];

/// Each group of subcommands, with its line of help. A group's name alone is no command.
pub const GROUPS: &[(&str, &str)] = &[
    ("cloud-config", "Check the user data of servers"),
    ("gitlab", "Plan and apply from GitLab CI"),
    ("heat", "Run Heat templates, as the older heat client does"),
    ("metadata", "Describe the language to other programs"),
    ("orchestration", "Check Heat templates, and list their types"),
    ("orchestration resource", "List the types that a Heat template can use"),
    ("orchestration resource type", "List the types that a Heat template can use"),
    ("orchestration template", "Check a Heat template"),
    ("stack", "Run Heat templates, as the openstack client does"),
    ("stack alarm", "Act on a stack's alarms"),
    ("stack environment", "Show a stack's environment"),
    ("stack event", "List what has happened to a stack"),
    ("stack failures", "List what has failed in a stack"),
    ("stack file", "List a stack's files"),
    ("stack output", "List and show a stack's outputs"),
    ("stack resource", "List, show, signal and mark a stack's resources"),
    ("stack resource mark", "Have the next update replace a resource"),
    ("stack template", "Show a stack's template"),
    ("state", "Inspect and edit the state"),
    ("workspace", "Keep several states for one configuration"),
];

/// Commands of Terraform, OpenTofu and the OpenStack clients that are refused, with what to do instead.
pub const UNSUPPORTED: &[(&[&str], &str)] = &[
    (&["env"], "Use `orogen workspace`."),
    (&["push"], "Use a backend, and run `orogen apply`."),
    (
        &["stacks"],
        "Use `orogen plan -all` and `orogen apply -all`, which work on many root modules.",
    ),
    (
        &["stack cancel", "heat stack-cancel-update"],
        "Interrupt the command that is changing the stack. An update then finishes or undoes its work.",
    ),
    (
        &["stack hook", "heat hook-clear", "heat hook-poll"],
        "Read an update's --dry-run first, or forbid changes with restricted_actions.",
    ),
    (
        &["stack resource metadata", "heat resource-metadata"],
        "A resource's metadata is not kept. Use `orogen stack resource show`.",
    ),
    (
        &["stack resume", "stack suspend", "heat action-resume", "heat action-suspend"],
        "Suspend and resume the servers that `orogen stack resource list` shows, with the openstack client.",
    ),
    (
        &["stack snapshot", "heat snapshot-list", "heat stack-restore", "heat stack-snapshot"],
        "Back up servers and volumes with the openstack client, and the stack with `orogen stack export`.",
    ),
];

/// A command whose flags have been parsed.
pub trait Run: clap::Args {
    /// A command that names a form takes `-json` and `-json-into`, and writes through [`Context::say`],
    /// [`Context::write_text`] and [`Context::write_json`], which do as those flags ask.
    const JSON: Option<JsonForm> = None;

    fn run(self, cx: &Context) -> Outcome;
}

/// A row of the table of commands.
pub struct Command {
    pub name: &'static str,
    define: fn(clap::Command) -> clap::Command,
    json: Option<JsonForm>,
    run: fn(&clap::ArgMatches, &Context) -> Outcome,
}

impl Command {
    const fn new<C: Run>(name: &'static str) -> Self {
        Self {
            name,
            define: C::augment_args,
            json: C::JSON,
            run: |matches, cx| match C::from_arg_matches(matches) {
                Ok(command) => command.run(cx),
                Err(error) => Err(Diagnostic::error(codes::USAGE, error.to_string()).into()),
            },
        }
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        COMMANDS.iter().find(|command| command.name == name)
    }

    pub fn definition(&self) -> clap::Command {
        let command = (self.define)(clap::Command::new(self.name));
        self.json.into_iter().fold(command, |command, form| form.add_flags(command))
    }

    pub fn run(&self, words: &[String], cx: &Context) -> Outcome {
        let parse = if has_posix_flags(self.name) { flags::parse_posix } else { flags::parse };
        let matches = parse(self.definition(), words)?;
        if let Some(form) = self.json
            && let Some(target) = JsonTarget::of(&matches)?
        {
            cx.open_json(target)?;
            if form == JsonForm::Stream {
                cx.open_stream();
            }
        }
        (self.run)(&matches, cx)
    }
}

/// Whether a command takes its flags as the OpenStack clients do, and not as Terraform does.
pub fn has_posix_flags(name: &str) -> bool {
    matches!(name.split(' ').next(), Some("heat" | "orchestration" | "stack"))
}

/// The words that may follow `group`, sorted, or the first words when `group` is empty.
pub fn words_after(group: &str) -> Vec<&'static str> {
    let mut words: Vec<_> = COMMANDS
        .iter()
        .filter_map(|command| match group {
            "" => Some(command.name),
            _ => command.name.strip_prefix(group)?.strip_prefix(' '),
        })
        .filter_map(|rest| rest.split(' ').next())
        .collect();
    words.sort_unstable();
    words.dedup();
    words
}
