//! Flags of the commands that plan: what to plan, and how to carry it out.

use std::fs;

use orogen_addr::{AddressPattern, InstanceAddr, Mode, Target};
use orogen_lib::{
    Converge, DEFAULT_PARALLELISM, LintRules, Patterns, PlanMode, PlanOptions, Refresh, Root,
    RootsPlanRequest,
};
use orogen_syntax::{Diagnostic, Diagnostics, Sources, Span};

use super::{LockFlags, StatePathFlags, VariableFlags, split_root};
use crate::codes;
use crate::errors::file_error;

#[derive(clap::Args)]
pub struct OperationFlags {
    #[command(flatten)]
    pub variables: VariableFlags,
    #[command(flatten)]
    pub lock: LockFlags,
    #[command(flatten)]
    pub paths: StatePathFlags,
    #[command(flatten)]
    pub lint: LintFlags,
    /// Do not ask for variables that have no value.
    #[arg(long, default_value_t = true)]
    pub input: bool,
    /// How many objects to work on at once, in all roots together. By default 10 in each, and more while only reading.
    #[arg(long, value_name = "N", value_parser = parallelism)]
    pub parallelism: Option<usize>,
    /// How many objects of one provider or resource type to work on at once, as in aws_route53_record=1. May be repeated.
    #[arg(long, value_name = "NAME=N", value_parser = named_limit)]
    parallelism_for: Vec<(String, usize)>,
}

impl OperationFlags {
    /// Gives a root the lock, the state files and the parallelism that these flags ask for.
    pub fn configure(&self, root: Root) -> Root {
        let root = root.with_locking(self.lock.locking()).with_state_files(self.paths.files());
        let limits = self.parallelism_for.iter();
        let root = limits.fold(root, |root, (name, width)| root.with_parallelism_for(name, *width));
        self.parallelism.into_iter().fold(root.with_lint(self.lint.rules()), Root::with_parallelism)
    }
}

#[derive(Default, clap::Args)]
pub struct LintFlags {
    /// Warn of what these rules find in the root module, as in -lint=all or -lint='all,!core:unused-local'.
    #[arg(long, value_name = "RULES")]
    lint: Vec<String>,
}

impl LintFlags {
    pub fn rules(&self) -> LintRules {
        LintRules::parse(&self.lint.join(","))
    }
}

pub fn parallelism(text: &str) -> Result<usize, &'static str> {
    match text.parse::<u32>() {
        Ok(0) => Ok(DEFAULT_PARALLELISM),
        Ok(count) => Ok(count as usize),
        Err(_) => Err("it must be a positive whole number"),
    }
}

fn named_limit(text: &str) -> Result<(String, usize), &'static str> {
    let limit =
        text.split_once('=').and_then(|(name, width)| Some((name.to_owned(), width.parse().ok()?)));
    limit
        .filter(|(name, width)| !name.is_empty() && *width > 0)
        .ok_or("it must be a provider or a resource type, then = and a number above 0")
}

#[derive(clap::Args)]
pub struct TargetFlags {
    /// Work only on this module, resource or instance, and what it depends on. `*` stands for any text. May be repeated.
    #[arg(long, value_name = "ADDRESS")]
    target: Vec<String>,
    /// Read -target addresses from a file, one a line. May be repeated.
    #[arg(long, value_name = "PATH")]
    target_file: Vec<String>,
    /// Leave out this module, resource or instance, and what depends on it. `*` stands for any text. May be repeated.
    #[arg(long, value_name = "ADDRESS")]
    exclude: Vec<String>,
    /// Read -exclude addresses from a file, one a line. May be repeated.
    #[arg(long, value_name = "PATH")]
    exclude_file: Vec<String>,
}

#[derive(clap::Args)]
pub struct PlanningFlags {
    /// Plan to destroy every object in the state.
    #[arg(long)]
    pub destroy: bool,
    /// Plan only to bring the state up to date with the real objects.
    #[arg(long)]
    refresh_only: bool,
    /// Do not read the real objects first. Faster, but blind to changes made elsewhere.
    #[arg(long, default_value_t = true)]
    refresh: bool,
    /// Read only the objects that would change, judging by the state. Faster, but blind to changes made to the others.
    #[arg(long)]
    minimal_refresh: bool,
    /// Replace this instance even if it has not changed. `*` stands for any text. May be repeated.
    #[arg(long, value_name = "ADDRESS")]
    replace: Vec<String>,
    /// Invoke this action and change nothing. With -target, that names the action's caller.
    #[arg(long, value_name = "ADDRESS")]
    invoke: Option<Target>,
    /// Defer what cannot be planned until other changes are made. An apply then goes on, round by round.
    #[arg(long)]
    converge: bool,
    /// Refuse to destroy or replace more than this many objects, all rounds together.
    #[arg(long, value_name = "N")]
    pub max_destroy: Option<usize>,
    #[command(flatten)]
    targets: TargetFlags,
}

impl TargetFlags {
    pub fn options(&self, sources: &Sources) -> Result<PlanOptions, Diagnostics> {
        let mut errors = Diagnostics::new();
        let targets = addresses("target", &self.target, &self.target_file, sources, &mut errors);
        let excludes =
            addresses("exclude", &self.exclude, &self.exclude_file, sources, &mut errors);
        if !targets.is_empty() && !excludes.is_empty() {
            errors.push(incompatible(
                "Use either -target and -target-file, or -exclude and -exclude-file.",
            ));
        }
        if targets.is_empty() && !self.target_file.is_empty() && !errors.has_errors() {
            let detail = "The -target-file holds no address. Add one or, to work on every object, leave the flag out.";
            errors.push(Diagnostic::error(codes::NOTHING_TARGETED, detail));
        }
        let patterns = Patterns { targets, excludes, ..Patterns::default() };
        errors.into_result(PlanOptions { patterns, ..PlanOptions::default() })
    }
}

impl PlanningFlags {
    pub fn options(&self, sources: &Sources) -> Result<PlanOptions, Diagnostics> {
        let mut errors = Diagnostics::new();
        let mut options = errors.ok(self.common_options(sources)).unwrap_or_default();
        options.patterns.replace =
            self.replace.iter().filter_map(|text| errors.ok(to_replace(text))).collect();
        errors.into_result(options)
    }

    /// The request for many roots, in which -replace takes `ROOT:ADDRESS`.
    pub fn roots_request(&self, sources: &Sources) -> Result<RootsPlanRequest, Diagnostics> {
        let replacement = |text: &String| match split_root(text) {
            ("", _) => Err(incompatible("For many roots, write -replace=ROOT:ADDRESS.")),
            (root, address) => Ok((root.to_owned(), to_replace(address)?)),
        };
        Ok(RootsPlanRequest {
            options: self.common_options(sources)?,
            replace: self.replace.iter().map(replacement).collect::<Result<_, _>>()?,
            max_destroy: self.max_destroy,
            out: None,
        })
    }

    fn common_options(&self, sources: &Sources) -> Result<PlanOptions, Diagnostics> {
        let mut errors = Diagnostics::new();
        let targeted = errors.ok(self.targets.options(sources)).unwrap_or_default();
        let mode = match (self.destroy, self.refresh_only) {
            (true, _) => PlanMode::Destroy,
            (false, true) => PlanMode::RefreshOnly,
            (false, false) => PlanMode::Normal,
        };
        let changes =
            self.destroy || !self.replace.is_empty() || !targeted.patterns.excludes.is_empty();
        for (conflicts, detail) in [
            (
                self.invoke.is_some() && changes,
                "-invoke cannot be used with -destroy, -replace or -exclude.",
            ),
            (self.destroy && self.refresh_only, "A plan that destroys cannot be -refresh-only."),
            (
                self.refresh_only && !self.refresh,
                "With -refresh=false, -refresh-only has nothing to do.",
            ),
            (
                self.minimal_refresh && (self.refresh_only || !self.refresh),
                "-minimal-refresh cannot be used with -refresh-only or -refresh=false.",
            ),
            (
                mode != PlanMode::Normal && !self.replace.is_empty(),
                "A plan that destroys or only refreshes cannot -replace anything.",
            ),
        ] {
            errors.extend(conflicts.then(|| incompatible(detail)));
        }
        let refresh = match (self.refresh, self.minimal_refresh) {
            (false, _) => Refresh::None,
            (true, true) => Refresh::Minimal,
            (true, false) => Refresh::All,
        };
        errors.into_result(PlanOptions {
            mode,
            refresh,
            converge: self.converge.then(Converge::default),
            invoke: self.invoke.clone(),
            ..targeted
        })
    }
}

const ONLY_MANAGED: &str = "Only an instance of a `resource` block can be named here.";

pub fn managed_instance(text: &str) -> Result<InstanceAddr, Diagnostic> {
    let addr: InstanceAddr = text.parse().map_err(|error| invalid_resource(text, error))?;
    match addr.resource.mode {
        Mode::Managed => Ok(addr),
        _ => Err(invalid_resource(text, ONLY_MANAGED)),
    }
}

fn to_replace(text: &str) -> Result<AddressPattern, Diagnostic> {
    let pattern: AddressPattern = text.parse().map_err(|error| invalid_resource(text, error))?;
    if !pattern.has_stars() {
        managed_instance(text)?;
    }
    if pattern.is_unmanaged() { Err(invalid_resource(text, ONLY_MANAGED)) } else { Ok(pattern) }
}

fn invalid_resource(text: &str, reason: impl ToString) -> Diagnostic {
    let summary = codes::INVALID_ADDRESS.titled(format!("Invalid resource address {text:?}"));
    Diagnostic::error(summary, reason.to_string())
}

fn addresses(
    flag: &str,
    written: &[String],
    files: &[String],
    sources: &Sources,
    errors: &mut Diagnostics,
) -> Vec<AddressPattern> {
    let parse = |text: &str, span: Option<Span>| {
        let invalid = |error| {
            Diagnostic::error(
                codes::INVALID_ADDRESS.titled(format!("Invalid -{flag} address {text:?}")),
                format!("{error}"),
            )
        };
        text.parse::<AddressPattern>().map_err(|error| invalid(error).at(span))
    };
    let mut targets: Vec<_> =
        written.iter().filter_map(|text| errors.ok(parse(text, None))).collect();
    for path in files {
        let unreadable = |error| file_error(&format!("Cannot read the -{flag}-file"), path, error);
        let text = fs::read(path).and_then(|bytes| Ok(orogen_text::decode(&bytes)?.into_owned()));
        let Some(text) = errors.ok(text.map_err(unreadable)) else {
            continue;
        };
        let file = sources.add(path.as_str(), text.as_str());
        let mut start = 0;
        for line in text.split_inclusive('\n') {
            let span = Span { file, start, end: start + line.trim_end().len() as u32 };
            start += line.len() as u32;
            let address = line.trim();
            if !address.is_empty() && !address.starts_with('#') {
                targets.extend(errors.ok(parse(address, Some(span))));
            }
        }
    }
    targets
}

fn incompatible(detail: &str) -> Diagnostic {
    Diagnostic::error(codes::CONFLICTING_OPTIONS.titled("Incompatible flags"), detail)
}
