//! The steps that some changes lead to, as one flat list. Chains can be long, and share their ends.

use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::across::{AllCauses, RootStep};
use crate::words::Place;

#[derive(Serialize)]
pub(crate) struct ListedStep {
    pub link: &'static str,
    pub text: String,
    pub place: Option<Place>,
    /// The positions in the list of the steps that explain it.
    pub because: Vec<usize>,
}

/// Numbers steps as they are met.
#[derive(Default)]
pub(crate) struct StepList {
    numbers: FxHashMap<RootStep, usize>,
    order: Vec<RootStep>,
}

impl StepList {
    pub fn number(&mut self, step: RootStep) -> usize {
        *self.numbers.entry(step).or_insert_with(|| {
            self.order.push(step);
            self.order.len() - 1
        })
    }

    /// The steps that have a number, and all that explain them.
    pub fn finish(
        mut self,
        causes: &mut AllCauses<'_>,
        reviews: &[crate::Review<'_>],
    ) -> Vec<ListedStep> {
        let mut steps = Vec::new();
        while let Some(&id) = self.order.get(steps.len()) {
            let because = causes.because(id).into_iter().map(|cause| self.number(cause)).collect();
            let step = causes.step(id);
            let place = Place::of(reviews[id.0].sources, step.span);
            steps.push(ListedStep { link: step.link, text: step.text.clone(), place, because });
        }
        steps
    }
}
