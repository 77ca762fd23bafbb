//! Follows causes to their ends, from one root's plan into another's.

use rustc_hash::FxHashMap;

use crate::Review;
use crate::cause::{Cause, Causes, Certainty, Step, StepId};
use crate::index::Index;

/// A step, and the position of the root whose plan it explains.
pub(crate) type RootStep = (usize, StepId);

pub(crate) fn indexes<'a>(reviews: &[Review<'a>]) -> Vec<Index<'a>> {
    reviews.iter().map(|review| Index::new(*review)).collect()
}

/// The causes of the plans of all roots.
pub(crate) struct AllCauses<'a> {
    pub of_root: Vec<Causes<'a>>,
    positions: FxHashMap<&'a str, usize>,
    ends: FxHashMap<RootStep, Option<Cause>>,
}

impl<'a> AllCauses<'a> {
    pub fn new(reviews: &[Review<'a>], indexes: &'a [Index<'a>]) -> Self {
        Self {
            of_root: indexes.iter().map(Causes::new).collect(),
            positions: reviews.iter().enumerate().map(|(at, review)| (review.root, at)).collect(),
            ends: FxHashMap::default(),
        }
    }

    pub fn step(&self, (root, id): RootStep) -> &Step {
        self.of_root[root].step(id)
    }

    /// The steps that explain this one. An output of another root is explained by that root's plan.
    pub fn because(&mut self, (root, id): RootStep) -> Vec<RootStep> {
        if let Some(output) = self.step((root, id)).upstream.clone()
            && let Some(&upstream) = self.positions.get(output.root.as_str())
        {
            return vec![(upstream, self.of_root[upstream].of_output(&output.name))];
        }
        self.of_root[root].because(id).into_iter().map(|cause| (root, cause)).collect()
    }

    /// The cause at the end of the likeliest way back from a step.
    pub fn first_cause(&mut self, start: RootStep) -> Cause {
        // A loop and not recursion, as a chain can be as long as the plan.
        let (mut way, mut next) = (Vec::new(), Some(start));
        while let Some(step) = next.filter(|step| !self.ends.contains_key(step)) {
            self.ends.insert(step, None);
            way.push(step);
            next = self
                .step(step)
                .cause
                .is_none()
                .then(|| self.because(step).first().copied())
                .flatten();
        }
        let mut end = next.and_then(|step| self.ends[&step].clone());
        for id in way.into_iter().rev() {
            let step = self.step(id);
            end = match (end, &step.upstream) {
                (Some(cause), Some(output)) if cause.certainty != Certainty::Unknown => {
                    Some(Cause { through: Some(output.to_string()), ..cause })
                }
                (_, Some(output)) => Some(Cause::known(output.to_string(), step.span)),
                (end, None) => end.or(step.cause.clone()),
            };
            self.ends.insert(id, end.clone());
        }
        end.unwrap_or_default()
    }
}
