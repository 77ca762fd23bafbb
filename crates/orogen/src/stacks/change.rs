//! Creating, updating and deleting a stack: what is checked, locked and undone around a [`Session`].

use orogen_heat::{Changes, Definition, Lowered, Purpose, Record, restore_replaced};
use orogen_state::State;
use orogen_syntax::{Diagnostic, Diagnostics};

use super::session::{Session, Verb};
use super::{CloudFlags, Stacks, Stored, is_name, not_found};
use crate::codes;
use crate::context::Context;

pub struct Settings {
    pub changes: Changes,
    pub keeps_existing: bool,
    pub converges: bool,
    pub is_dry_run: bool,
    pub rolls_back: Option<bool>,
    pub timeout_minutes: Option<u64>,
    pub tags: Option<Vec<String>>,
}

impl Settings {
    fn apply_to(&self, record: &mut Record) {
        let keeps = self.keeps_existing;
        record.rolls_back = self.rolls_back.unwrap_or(keeps && record.rolls_back);
        record.timeout_minutes = self.timeout_minutes.or(record.timeout_minutes.filter(|_| keeps));
        if self.tags.is_some() || !keeps {
            record.tags = self.tags.clone().unwrap_or_default();
        }
    }
}

/// Lowers a template without values for its parameters, and without a cloud.
pub fn validate(cx: &Context, changes: &Changes) -> Result<Lowered, Diagnostics> {
    cx.reserve_stdout();
    let session = Session::new(cx, None, Record::new("stack"), State::default());
    session.lower(&Definition::default(), changes, Purpose::Validate)
}

impl Stacks<'_> {
    /// Gives no record in a dry run. The name comes last among `words`.
    pub fn create(
        &self,
        words: &[String],
        settings: &Settings,
        flags: &CloudFlags,
    ) -> Result<Option<Record>, Diagnostics> {
        let name = only_name(self.cx, words, settings)?;
        if !is_name(name) {
            let detail = "Start it with a letter, and use up to 200 letters, digits, dashes, dots and underscores.";
            return Err(Diagnostic::error(codes::INVALID_STACK_NAME, detail).into());
        }
        let mut session = Session::new(self.cx, Some(flags), Record::new(name), State::default());
        settings.apply_to(&mut session.record);
        let lowered = session.lower(&Definition::default(), &settings.changes, Purpose::Run)?;
        if settings.is_dry_run {
            check_vacant(&Stored::of(self.place(name).read(self.cx, None)?)?)?;
            return session.run(Verb::Create, lowered).map(|()| None);
        }
        let (store, stored) = self.lock(name, flags)?;
        check_vacant(&stored)?;
        let _signals = session.hold(&store);
        let outcome = session.run(Verb::Create, lowered);
        if !session.has_begun {
            self.vacate(name, &store)?;
        }
        session.conclude(outcome, |_| Ok(Lowered::default()))
    }

    pub fn update(
        &self,
        words: &[String],
        settings: &Settings,
        flags: &CloudFlags,
    ) -> Result<Option<Record>, Diagnostics> {
        let name = self.find(only_name(self.cx, words, settings)?)?.name;
        let (store, stored) = self.lock(&name, flags)?;
        let before = stored.record.ok_or_else(|| not_found(&name, ""))?;
        let mut session = Session::new(self.cx, Some(flags), before.clone(), stored.state);
        restore_replaced(&mut session.state, None);
        let state_before = session.state.clone();
        settings.apply_to(&mut session.record);
        let earlier =
            if settings.keeps_existing { &before.definition } else { &Definition::default() };
        let lowered = session.lower(earlier, &settings.changes, Purpose::Run)?;
        session.converges = settings.converges;
        if settings.is_dry_run {
            return session.run(Verb::Update, lowered).map(|()| None);
        }
        let _signals = session.hold(&store);
        let outcome = session.run(Verb::Update, lowered);
        session.conclude(outcome, |session| {
            restore_replaced(&mut session.state, Some(&state_before));
            let as_it_was = Session::new(self.cx, Some(flags), before.clone(), State::default());
            as_it_was.lower(&before.definition, &Changes::default(), Purpose::Run)
        })
    }

    /// Asks first, unless `is_approved`. Tells whether it went ahead.
    pub fn delete(
        &self,
        names: &[String],
        is_approved: bool,
        flags: &CloudFlags,
    ) -> Result<bool, Diagnostics> {
        let names = names
            .iter()
            .map(|name| Ok(self.find(name)?.name))
            .collect::<Result<Vec<_>, Diagnostics>>()?;
        if !is_approved && !self.confirm_delete(&names)? {
            return Ok(false);
        }
        for name in &names {
            let (store, stored) = self.lock(name, flags)?;
            let record = stored.record.ok_or_else(|| not_found(name, ""))?;
            let mut session = Session::new(self.cx, Some(flags), record, stored.state);
            let _signals = session.hold(&store);
            session.run(Verb::Delete, Lowered::default())?;
            self.vacate(name, &store)?;
        }
        Ok(true)
    }

    fn confirm_delete(&self, names: &[String]) -> Result<bool, Diagnostic> {
        let title =
            format!("Are you sure you want to delete this stack(s) [y/N]? {}", names.join(", "));
        let question = crate::terminal::Question { title: &title, description: "", secret: false };
        let answer = self.cx.terminal.ask(&question).map_err(|mut error| {
            error.detail += " To delete without being asked, add --yes.";
            error
        })?;
        Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
    }
}

/// A stray word is most often the value in `-P NAME VALUE`, which lowering explains best.
fn only_name<'w>(
    cx: &Context,
    words: &'w [String],
    settings: &Settings,
) -> Result<&'w str, Diagnostics> {
    if let [name] = words {
        return Ok(name);
    }
    if settings.changes.template.is_some() {
        validate(cx, &settings.changes)?;
    }
    let detail =
        format!("Give one stack's name, not {}. A parameter is written NAME=VALUE.", words.len());
    Err(Diagnostic::error(codes::USAGE, detail).into())
}

fn check_vacant(stored: &Stored) -> Result<(), Diagnostic> {
    let detail = match &stored.record {
        Some(Record { name, status, .. }) => {
            format!(
                "The stack {name:?} exists, and is {}. Update it, or delete it first.",
                status.name
            )
        }
        None if stored.state.is_empty() => return Ok(()),
        None => "The state in which this stack would be kept belongs to something else.".into(),
    };
    Err(Diagnostic::error(codes::STACK_EXISTS, detail))
}
