//! The first cause of a change, in a few words that name no instance, so that like changes share them.

use orogen_syntax::{Sources, Span};
use serde::Serialize;

use crate::words::{Place, visible};

/// Where the explanation of a change ends. The default is a cause that is not known.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Cause {
    pub certainty: Certainty,
    /// What it is, and where that is written. Of several, at least one is the cause.
    pub origins: Vec<(String, Option<Span>)>,
    /// The provider block, or the output of another root, that passes it on.
    pub through: Option<String>,
}

/// How much the plan shows of a cause.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Certainty {
    Known,
    /// An object is created, and all that there is to say is that it does not exist.
    New,
    /// The origins feed the change, but nothing tells whether they have changed.
    Guess,
    #[default]
    Unknown,
}

impl Cause {
    pub fn known(what: impl Into<String>, span: Option<Span>) -> Self {
        Self { certainty: Certainty::Known, origins: vec![(what.into(), span)], through: None }
    }

    /// Words that can stand alone, or above the changes that follow from it.
    pub fn heading(&self, sources: &Sources) -> String {
        let origin = |(name, span): &(String, Option<Span>)| match Place::of(sources, *span) {
            Some(place) => format!("{name} ({place})"),
            None => name.clone(),
        };
        let origins = self.origins.iter().map(origin).collect::<Vec<_>>().join(" or ");
        let lead = match self.certainty {
            Certainty::Known => "Because of ",
            Certainty::New => "Not in the state yet",
            Certainty::Guess => "Cause not known, perhaps ",
            Certainty::Unknown => "Cause not known",
        };
        let through = self.through.as_ref().map(|it| format!(", through {it}")).unwrap_or_default();
        visible(&format!("{lead}{origins}{through}")).into()
    }
}
