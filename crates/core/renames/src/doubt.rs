//! The likely moves that are left to a person, and why.

use std::fmt;

use orogen_addr::Target;
use orogen_value::Str;
use rustc_hash::FxHashSet;

use crate::Search;
use crate::modules::Ends;
use crate::objects::{Id, lineage};

/// An ambiguous object is shown with no more candidates than this.
const MOST_CANDIDATES: usize = 3;

/// Why an old object is not paired with a new one.
pub(crate) enum Cause {
    Ambiguous(Vec<Id>),
    Secret(Id),
    NothingToCompare(Id),
    Differs(Id, Vec<Str>),
    Unknown(Id),
    Blocked(Id),
    /// Another new object, the witness, differs from its namesake in the old module.
    OtherModule {
        ends: Ends,
        witness: Id,
        attributes: Vec<Str>,
    },
    /// The witness differs from its namesake with the old key.
    OtherKey {
        new: Id,
        witness: Id,
        attributes: Vec<Str>,
    },
}

/// A move that may be right, but that nothing proves. It prints as a sentence, which holds no value.
pub struct Doubt {
    from: Target,
    to: Vec<Target>,
    reason: String,
}

impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let to = Vec::from_iter(self.to.iter().take(MOST_CANDIDATES).map(Target::to_string));
        let others = if self.to.len() > MOST_CANDIDATES { " or another" } else { "" };
        write!(f, "{} may be {}{others}, but {}.", self.from, to.join(" or "), self.reason)
    }
}

impl Search<'_> {
    /// Returns the moves that are left to a person. A module stands for all that is in it.
    pub fn doubts(&self) -> Vec<Doubt> {
        let open = || self.doubts.iter().filter(|&(&old, _)| self.is_old_free(old));
        let differs = |witness, attributes: &[Str]| {
            format!("{} differs in {}", self.objects.new.addr(witness), attributes.join(", "))
        };
        let (mut doubts, mut modules) = (Vec::new(), FxHashSet::default());
        for (_, cause) in open() {
            if let Cause::OtherModule { ends: (from, to), witness, attributes } = cause
                && !self.modules.contains_key(from)
                && modules.insert(from.clone())
            {
                let (from, to) = (Target::Module(from.clone()), vec![Target::Module(to.clone())]);
                doubts.push(Doubt { from, to, reason: differs(*witness, attributes) });
            }
        }
        for (&old, cause) in open() {
            let one = |new: &Id, reason: &str| (vec![*new], reason.to_owned());
            let (new, reason) = match cause {
                Cause::OtherModule { .. } => continue,
                Cause::Ambiguous(new) => (new.clone(), "others look just the same".into()),
                Cause::Secret(new) => one(new, "it holds a secret, and a new one may be meant"),
                Cause::NothingToCompare(new) => one(new, "they have no value to compare"),
                Cause::Differs(new, attributes) => {
                    one(new, &format!("they differ in {}", attributes.join(", ")))
                }
                Cause::Unknown(new) => one(new, "some of its arguments are not known until apply"),
                Cause::Blocked(new) => one(new, "another moved block or object is in the way"),
                Cause::OtherKey { new, witness, attributes } => {
                    one(new, &differs(*witness, attributes))
                }
            };
            let from = self.objects.old.addr(old);
            let free = new.into_iter().filter(|&new| self.is_new_free(new));
            let to =
                Vec::from_iter(free.map(|new| Target::from(self.objects.new.addr(new).clone())));
            if !to.is_empty() && !lineage(&from.module).any(|it| modules.contains(&it)) {
                doubts.push(Doubt { from: from.clone().into(), to, reason });
            }
        }
        doubts
    }
}
