//! An address as people write it after `-target`, in which `*` stands for any text.

use std::str::FromStr;

use derive_more::Display;

use crate::parse::{split, split_module};
use crate::{AddressError, ConfigResource, InstanceKey, ModulePath, Resource, Step, Target};

/// An address whose names and string keys may hold `*`. A star never reaches past its own name or key.
#[derive(Clone, Debug, PartialEq, Eq, Display)]
#[display("{text}")]
pub struct AddressPattern {
    text: String,
    /// The address, with the stars left in its names and keys.
    shape: Target,
}

/// One part of an address. Every module has three, and every resource four.
#[derive(Clone, Copy)]
enum Part<'p> {
    Word(&'p str),
    Key(&'p InstanceKey),
}

impl AddressPattern {
    /// Whether it is written with a star. Without one, it is an ordinary address.
    pub fn has_stars(&self) -> bool {
        self.text.contains('*')
    }

    /// Returns the ordinary address that is written just so, if there is one. A key may hold a real star.
    pub fn literal(&self) -> Option<Target> {
        self.text.parse().ok()
    }

    /// Whether it names data sources, ephemeral resources or actions, and so no managed resource.
    pub fn is_unmanaged(&self) -> bool {
        self.shape.mode().is_some_and(|mode| mode != crate::Mode::Managed)
    }

    /// Returns the addresses that it stands for. If any has the very keys that are written, stars and all, it
    /// stands for those alone.
    pub fn select<'t>(&self, known: impl IntoIterator<Item = &'t Target>) -> Vec<&'t Target> {
        let all = Vec::from_iter(known.into_iter().filter(|it| self.matches(it, glob)));
        let is_literal = |it: &&Target| self.matches(it, |written, key| written == key);
        let literal = Vec::from_iter(all.iter().copied().filter(is_literal));
        if literal.is_empty() { all } else { literal }
    }

    /// Returns the address that is the fewest slips away.
    pub fn nearest<'t>(&self, known: impl IntoIterator<Item = &'t Target>) -> Option<&'t Target> {
        let written = parts(&self.shape);
        known.into_iter().min_by_key(|&target| {
            let actual = parts(target);
            // They are lined up at the end, since it is the module that people forget.
            let pairs = written.iter().rev().zip(actual.iter().rev());
            let slips: usize = pairs.map(|(&written, &actual)| slips(written, actual)).sum();
            (slips + written.len().abs_diff(actual.len()), target)
        })
    }

    /// Whether the instances of the module call at `path` must be known to say what it stands for.
    pub fn needs_instances_of_call(&self, path: &ModulePath) -> bool {
        let (steps, names) = (self.shape.module().steps(), path.names());
        let ends_at_call = matches!(self.shape, Target::Module(_))
            && steps.len() == names.len()
            && steps.last().is_some_and(|step| step.key.is_none());
        names.len() <= steps.len()
            && !ends_at_call
            && steps.iter().zip(names).all(|(step, name)| glob(&step.name, name))
    }

    /// Whether the instances of this block must be known to say what it stands for.
    pub fn needs_instances_of(&self, block: &ConfigResource) -> bool {
        let Target::Instance(addr) = &self.shape else { return false };
        let (written, actual) = (&addr.resource, &block.resource);
        addr.module.steps().len() == block.module.names().len()
            && self.needs_instances_of_call(&block.module)
            && written.mode == actual.mode
            && glob(&written.type_name, &actual.type_name)
            && glob(&written.name, &actual.name)
    }

    fn matches(&self, target: &Target, key_fits: impl Fn(&str, &str) -> bool) -> bool {
        let (written, actual) = (parts(&self.shape), parts(target));
        let fits = |(at, pair)| match pair {
            (&Part::Word(written), &Part::Word(actual)) => glob(written, actual),
            (Part::Key(InstanceKey::Name(written)), Part::Key(InstanceKey::Name(actual))) => {
                key_fits(written, actual)
            }
            // A module on the way that is written without a key stands for each of its instances.
            (Part::Key(InstanceKey::None), Part::Key(_)) if at + 1 < written.len() => true,
            (Part::Key(written), Part::Key(actual)) => written == actual,
            _ => false,
        };
        written.len() == actual.len() && written.iter().zip(&actual).enumerate().all(fits)
    }
}

fn parts(target: &Target) -> Vec<Part<'_>> {
    let mut parts = Vec::new();
    for step in target.module().steps() {
        parts.extend([Part::Word("module"), Part::Word(&step.name), Part::Key(&step.key)]);
    }
    let (Resource { mode, type_name, name }, key) = match target {
        Target::Module(_) => return parts,
        Target::Resource(addr) => (&addr.resource, &InstanceKey::None),
        Target::Instance(addr) => (&addr.resource, &addr.key),
    };
    parts.extend([mode.as_str(), type_name, name].map(Part::Word));
    parts.push(Part::Key(key));
    parts
}

/// How many letters of `written` would have to change to give `actual`.
fn slips(written: Part<'_>, actual: Part<'_>) -> usize {
    let [written, actual] = [written, actual].map(|part| match part {
        Part::Word(word) => word.to_owned(),
        Part::Key(key) => key.to_string(),
    });
    if glob(&written, &actual) { 0 } else { strsim::osa_distance(&written, &actual) }
}

/// Whether `text` is `pattern` with some text, or none, in place of each star.
fn glob(pattern: &str, text: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = text.strip_prefix(first).and_then(|text| text.strip_suffix(last));
    between
        .and_then(|text| middle.split('*').try_fold(text, |text, it| Some(text.split_once(it)?.1)))
        .is_some()
}

impl From<Target> for AddressPattern {
    fn from(shape: Target) -> Self {
        Self { text: shape.to_string(), shape }
    }
}

impl FromStr for AddressPattern {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        let mut steps = split(text, true)?;
        let (module, rest) = split_module(&steps)?;
        match rest {
            // `module.a.*` is all that the module holds.
            [Step::Name(only)] if only == "*" && !module.is_root() => _ = steps.pop(),
            [Step::Name(only)] if only == "*" => {}
            // `aws_iam_*` is every resource of those types.
            [Step::Name(only)] if only.contains('*') => steps.push(Step::Name("*".into())),
            [Step::Name(mode), Step::Name(only)] if mode == "data" && only.contains('*') => {
                steps.push(Step::Name("*".into()));
            }
            _ => {}
        }
        Ok(Self { text: text.trim().to_owned(), shape: Target::from_steps(&steps)? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn known() -> Vec<Target> {
        let all = r#"a_b.web a_b.web["eu-1"] a_b.web["us-1"] a_c.db a_c.db[0] data.a_b.web
            a_d.dns a_d.dns["*.x"] a_d.dns["w.x"] module.app module.app["p"] module.app["p"].a_b.inner
            module.net module.net.a_e.vpc"#;
        all.split_whitespace().map(|it| it.parse().unwrap()).collect()
    }

    #[test]
    fn a_pattern_selects_addresses_of_its_own_kind() {
        for (pattern, expected) in [
            (r#"a_b.web["*-1"]"#, r#"a_b.web["eu-1"] a_b.web["us-1"]"#),
            (r#"a_b.web["e*u*1"]"#, r#"a_b.web["eu-1"]"#),
            (r#"a_b.web["eu-1*1"]"#, ""),
            ("*.*", "a_b.web a_c.db a_d.dns"),
            ("*_c", "a_c.db"),
            ("a_c.db[*]", "a_c.db"),
            ("a_c.*[0]", "a_c.db[0]"),
            ("data.*", "data.a_b.web"),
            ("module.*", "module.app module.net"),
            ("module.net.*", "module.net"),
            (r#"module.a*["*"]"#, r#"module.app["p"]"#),
            ("module.*.a_b.*", r#"module.app["p"].a_b.inner"#),
            (r#"a_d.dns["*.x"]"#, r#"a_d.dns["*.x"]"#),
            (r#"*.*["*.x"]"#, r#"a_d.dns["*.x"]"#),
            (r#"a_d.dns["*x"]"#, r#"a_d.dns["*.x"] a_d.dns["w.x"]"#),
        ] {
            let known = known();
            let found = pattern.parse::<AddressPattern>().unwrap().select(&known);
            assert_eq!(Vec::from_iter(found.iter().map(|it| it.to_string())).join(" "), expected);
        }
    }

    #[test]
    fn the_nearest_address_mends_a_slip_or_a_missing_module() {
        for (pattern, expected) in [
            ("a_b.wbe", "a_b.web"),
            (r#"a_b.web["ue-1"]"#, r#"a_b.web["eu-1"]"#),
            ("a_e.vpc", "module.net.a_e.vpc"),
            ("module.ent.*", "module.net"),
        ] {
            let known = known();
            let nearest = pattern.parse::<AddressPattern>().unwrap().nearest(&known);
            assert_eq!(nearest.unwrap().to_string(), expected);
        }
    }

    #[test]
    fn what_is_no_address_is_no_pattern() {
        for text in ["", "*", "a_b", "*.*.*", "a_b.c[1*]", "a_b.c[*][*]", "module"] {
            assert!(text.parse::<AddressPattern>().is_err(), "{text}");
        }
    }
}
