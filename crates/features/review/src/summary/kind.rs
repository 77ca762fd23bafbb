//! The sorts of change that a reader tells apart, the most dangerous first.

use std::collections::BTreeMap;

use orogen_render::{Ink, is_announced};
use orogen_state::plan::{Action, ResourceChange};

/// What a change does to its object, the most harmful first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum ChangeKind {
    Destroy,
    Replace,
    Forget,
    Update,
    Create,
    Import,
    Move,
    Read,
}

impl ChangeKind {
    pub fn of(change: &ResourceChange) -> Option<Self> {
        Some(match change.action {
            _ if !is_announced(change) => return None,
            Action::Open => return None,
            Action::Delete => Self::Destroy,
            Action::DeleteThenCreate | Action::CreateThenDelete => Self::Replace,
            Action::Forget | Action::ForgetThenCreate => Self::Forget,
            Action::Update => Self::Update,
            Action::Create => Self::Create,
            Action::Read => Self::Read,
            Action::NoOp if change.importing.is_some() => Self::Import,
            Action::NoOp => Self::Move,
        })
    }

    pub fn destroys(self) -> bool {
        self <= Self::Replace
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Destroy => "Destroy",
            Self::Replace => "Replace",
            Self::Forget => "Forget",
            Self::Update => "Update",
            Self::Create => "Create",
            Self::Import => "Import",
            Self::Move => "Move",
            Self::Read => "Read",
        }
    }

    pub fn ink(self) -> Ink {
        match self {
            Self::Destroy | Self::Replace => Ink::BoldRed,
            Self::Forget | Self::Update => Ink::BoldYellow,
            Self::Create => Ink::BoldGreen,
            Self::Import | Self::Move | Self::Read => Ink::BoldCyan,
        }
    }
}

/// `1 to destroy, 2 to replace`, from kinds that each come with a number of objects.
pub(crate) fn tally(counts: impl IntoIterator<Item = (ChangeKind, usize)>) -> String {
    let mut sums = BTreeMap::<_, usize>::new();
    counts.into_iter().for_each(|(kind, count)| *sums.entry(kind).or_default() += count);
    let words =
        sums.into_iter().map(|(kind, sum)| format!("{sum} to {}", kind.title().to_lowercase()));
    Vec::from_iter(words).join(", ")
}

pub(crate) fn symbol(action: Action) -> &'static str {
    match action {
        Action::Create => "+",
        Action::Update => "~",
        Action::Delete => "-",
        Action::DeleteThenCreate => "-/+",
        Action::CreateThenDelete => "+/-",
        Action::Read => "<=",
        Action::Forget => ".",
        Action::ForgetThenCreate => "./+",
        Action::NoOp | Action::Open => "=",
    }
}
