//! What a changed value may have come from, and which of those to believe.

use std::rc::Rc;

use orogen_state::plan::UpstreamOutput;
use orogen_syntax::Span;
use orogen_value::{Path, Type, Value};
use rustc_hash::FxHashSet;

use crate::difference::Difference;
use crate::index::ChangeId;

/// The most leads of each kind that are kept for one value.
const MAX_KEPT: usize = 24;
const MAX_TOLD: usize = 3;

/// One possible cause of a value's change.
#[derive(Clone)]
pub(super) struct Lead {
    pub origin: Origin,
    /// The first named value on the way to the origin.
    pub via: Option<Rc<Hop>>,
    /// Whether it only helps to choose the value, as a condition or an index does. It can then change to no effect.
    is_steering: bool,
}

/// A variable, local value, output, data source or provider block that a lead passes through.
pub(super) struct Hop {
    pub name: String,
    pub span: Span,
    pub next: Option<Rc<Hop>>,
}

/// Where a lead ends: the change, drift or input that may be the cause.
#[derive(Clone, PartialEq)]
pub(super) enum Origin {
    /// An input that is known to have changed. `path` leads to the edited part of it, and `outline` is its name
    /// without the keys on that path.
    Edit { name: String, outline: String, path: String, span: Span },
    /// A part of another object that the plan changes.
    Change { id: ChangeId, path: Path, is_unknown: bool },
    /// A part of another object that was changed outside, and that the plan leaves so.
    Drift { id: ChangeId, path: Path },
    /// An output that the plan of another root changes. The span is where it enters this one.
    Upstream { output: UpstreamOutput, is_unknown: bool, span: Span },
    /// A function that gives something new each time.
    Impure { name: String, span: Span },
    /// Something that has no fingerprint, so that it may or may not have changed.
    Input { name: String, span: Span, value: Option<Value>, is_default: bool },
}

/// All that was found behind one value.
#[derive(Clone, Default)]
pub(super) struct Leads {
    leads: Vec<Lead>,
    /// Whether the value depends on `count.index`.
    pub is_by_index: bool,
    /// Whether an expression on the way has no fingerprint.
    pub may_be_edited: bool,
    /// The first constant on the way.
    pub constant: Option<Span>,
}

/// The leads that are worth telling, best first.
pub(super) struct Verdict {
    pub leads: Vec<Lead>,
    /// Whether they are known to have changed. Otherwise they are guesses.
    pub is_known: bool,
    pub may_be_edited: bool,
}

/// How well a lead explains a change, the best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    /// The value is unknown, and so is the lead.
    MakesUnknown,
    /// It has changed, and the value is made from it.
    Feeds,
    /// It has no fingerprint, but it shows in the new value and not in the old.
    LooksNew,
    /// It has changed, and helps to choose the value.
    Steers,
    Possible,
    /// It looks unchanged, or cannot be what a known value is made from.
    Unlikely,
}

impl Origin {
    pub fn edit(name: String, span: Span) -> Self {
        Self::Edit { outline: name.clone(), name, path: String::new(), span }
    }

    fn is_unknown(&self) -> bool {
        matches!(
            self,
            Self::Change { is_unknown: true, .. }
                | Self::Upstream { is_unknown: true, .. }
                | Self::Impure { .. }
        )
    }

    fn is_edit(&self) -> bool {
        matches!(self, Self::Edit { .. })
    }
}

impl Lead {
    fn rank(&self, effect: Option<&Difference>) -> Rank {
        match &self.origin {
            origin if origin.is_unknown() && effect.is_some_and(Difference::is_unknown) => {
                Rank::MakesUnknown
            }
            Origin::Change { is_unknown: true, .. } | Origin::Upstream { is_unknown: true, .. } => {
                Rank::Unlikely
            }
            Origin::Input { value, is_default, .. } => {
                match value.as_ref().zip(effect).and_then(|(value, effect)| is_new(value, effect)) {
                    Some(true) => Rank::LooksNew,
                    None if !is_default => Rank::Possible,
                    _ => Rank::Unlikely,
                }
            }
            _ if self.is_steering => Rank::Steers,
            _ => Rank::Feeds,
        }
    }
}

impl Leads {
    pub fn is_empty(&self) -> bool {
        self.leads.is_empty()
    }

    pub fn has_unknown(&self) -> bool {
        self.leads.iter().any(|lead| lead.origin.is_unknown())
    }

    /// Whether the value is made from an input that is known to have changed.
    pub fn has_edit(&self) -> bool {
        self.leads.iter().any(|lead| lead.origin.is_edit() && !lead.is_steering)
    }

    pub fn add(&mut self, origin: Origin) {
        self.keep(Lead { origin, via: None, is_steering: false });
    }

    pub fn add_input(&mut self, name: String, span: Span, value: Option<Value>) {
        self.add(Origin::Input { name, span, value, is_default: false });
    }

    fn keep(&mut self, lead: Lead) {
        let kind = |it: &Lead| {
            (std::mem::discriminant(&it.origin), it.origin.is_unknown(), it.is_steering)
        };
        let alike = self.leads.iter().filter(|kept| kind(kept) == kind(&lead));
        if alike.clone().count() < MAX_KEPT && alike.clone().all(|kept| kept.origin != lead.origin)
        {
            self.leads.push(lead);
        }
    }

    pub fn extend(&mut self, other: &Self) {
        other.leads.iter().for_each(|lead| self.keep(lead.clone()));
        self.is_by_index |= other.is_by_index;
        self.may_be_edited |= other.may_be_edited;
        self.constant = self.constant.or(other.constant);
    }

    /// Adds what `find` finds, as leads that only help to choose the value.
    pub fn steered_by(&mut self, find: impl FnOnce(&mut Self)) {
        let mut found = Self::default();
        find(&mut found);
        found.leads.iter_mut().for_each(|lead| lead.is_steering = true);
        self.extend(&Self { constant: None, ..found });
    }

    /// These leads, as they are seen from outside the named value that they were found in.
    pub fn via(mut self, name: &str, span: Span) -> Self {
        for lead in &mut self.leads {
            lead.via = Some(Rc::new(Hop { name: name.into(), span, next: lead.via.take() }));
        }
        self
    }

    /// What is known to have changed comes before what only may have.
    pub fn judge(&self, effect: Option<&Difference>) -> Verdict {
        let ranked = Vec::from_iter(self.leads.iter().map(|lead| (lead.rank(effect), lead)));
        let best =
            ranked.iter().map(|(rank, _)| *rank).filter(|rank| *rank != Rank::Unlikely).min();
        // A condition that has changed may have the same outcome, if something else can explain the change.
        let is_rival = |rank, lead: &Lead| {
            best == Some(Rank::Steers) && rank == Rank::Possible && !lead.is_steering
        };
        let has_rival = ranked.iter().any(|(rank, lead)| is_rival(*rank, lead));
        let mut named = FxHashSet::default();
        let told =
            ranked.iter().filter(|(rank, lead)| Some(*rank) == best || is_rival(*rank, lead));
        let mut leads = Vec::from_iter(told.map(|(_, lead)| (*lead).clone()));
        // The keys of a secret are secret too.
        if effect.is_some_and(|it| it.before.contains_marks() || it.after.contains_marks()) {
            for lead in &mut leads {
                if let Origin::Edit { name, outline, .. } = &mut lead.origin {
                    name.clone_from(outline);
                }
            }
        }
        // Several parts of one input are one lead to a reader.
        leads.retain(|lead| match &lead.origin {
            Origin::Input { name, .. } => named.insert(name.clone()),
            _ => true,
        });
        leads.sort_by_key(|lead| !lead.origin.is_edit());
        let is_known =
            matches!(best, Some(Rank::MakesUnknown | Rank::Feeds | Rank::Steers)) && !has_rival;
        Verdict { leads, is_known, may_be_edited: self.may_be_edited && !is_known }
    }
}

impl Verdict {
    /// Keeps only the edits of the entry `key`, if there are any. They are why that instance comes or goes.
    pub fn narrow_to(&mut self, key: &str) {
        let ends = [format!(".{key}"), format!("[{key:?}]")];
        let is_of_key = |lead: &Lead| matches!(&lead.origin, Origin::Edit { path, .. } if ends.iter().any(|end| path.ends_with(end)));
        if self.leads.iter().any(is_of_key) {
            self.leads.retain(is_of_key);
        }
    }

    /// The leads that there is room to tell, and whether any edit is left out.
    pub fn told(&self) -> (&[Lead], bool) {
        let (told, others) = self.leads.split_at(self.leads.len().min(MAX_TOLD));
        (told, others.iter().any(|lead| lead.origin.is_edit()))
    }
}

/// Whether `input` shows in the new value and not in the old. Nothing if it does not show at all.
fn is_new(input: &Value, effect: &Difference) -> Option<bool> {
    if input.known_equal(&effect.after) == Some(true) && !input.is_null() {
        return Some(true);
    }
    let text = |value: &Value| Some(value.convert(&Type::String).ok()?.as_str()?.to_owned());
    let word = text(input).filter(|word| !word.is_empty())?;
    let uses = |value: &Value| {
        let text = text(value).unwrap_or_default();
        let stands_alone = |(at, _): &(usize, &str)| {
            !text[..*at].ends_with(char::is_alphanumeric)
                && !text[at + word.len()..].starts_with(char::is_alphanumeric)
        };
        text.match_indices(&word).filter(stands_alone).count()
    };
    Some(uses(&effect.after)).filter(|&now| now > 0).map(|now| now > uses(&effect.before))
}
