//! Reading addresses from text, or from the steps of a reference in a configuration.

use std::str::FromStr;

use unicode_normalization::UnicodeNormalization;

use crate::{
    AddressError, ConfigResource, InstanceAddr, InstanceKey, Mode, ModuleInstance, ModuleStep,
    Name, ProviderAddr, ProviderConfigAddr, Resource, ResourceAddr, Target,
};

type Result<T> = std::result::Result<T, AddressError>;

fn fail<T>(reason: &str) -> Result<T> {
    Err(AddressError::new(reason))
}

/// One part of an address: `a.b[0]` is two names and a key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    Name(Name),
    Key(InstanceKey),
}

fn split_steps(text: &str) -> Result<Vec<Step>> {
    split(text, false)
}

/// With `takes_stars`, a name may hold `*`, and `[*]` is read as the lack of a key.
pub(crate) fn split(text: &str, takes_stars: bool) -> Result<Vec<Step>> {
    let mut rest = text.trim();
    let mut steps = vec![Step::Name(take_name(&mut rest, takes_stars)?)];
    while !rest.is_empty() {
        if let Some(after) = rest.strip_prefix('.') {
            rest = after.trim_start();
            steps.push(Step::Name(take_name(&mut rest, takes_stars)?));
        } else if let Some(after) = rest.strip_prefix('[') {
            rest = after.trim_start();
            let key = match rest.strip_prefix('*').filter(|_| takes_stars) {
                Some(after) => {
                    rest = after;
                    InstanceKey::None
                }
                None => take_key(&mut rest)?,
            };
            steps.push(Step::Key(key));
            let Some(after) = rest.trim_start().strip_prefix(']') else {
                return fail("a key must end with ]");
            };
            rest = after;
        } else {
            return fail("the parts of an address are joined by dots");
        }
        rest = rest.trim_start();
    }
    Ok(steps)
}

fn take_name(rest: &mut &str, takes_stars: bool) -> Result<Name> {
    let is_star = |c: char| takes_stars && c == '*';
    let continues = |c: char| {
        c.is_ascii_alphanumeric() || matches!(c, '_' | '-') || !(c.is_ascii() || c.is_whitespace())
    };
    let (name, after) =
        rest.split_at(rest.find(|c| !continues(c) && !is_star(c)).unwrap_or(rest.len()));
    if !name.starts_with(|c: char| c.is_alphabetic() || c == '_' || is_star(c)) {
        return fail("a name must start with a letter or an underscore");
    }
    *rest = after;
    Ok(name.into())
}

fn take_key(rest: &mut &str) -> Result<InstanceKey> {
    if let Some(after) = rest.strip_prefix('"') {
        *rest = after;
        return take_string(rest).map(InstanceKey::Name);
    }
    let (digits, after) =
        rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len()));
    *rest = after;
    digits.parse().map(InstanceKey::Index).or_else(|_| {
        fail("a key is a whole number or a string in double quotes; in a shell, put single quotes around the whole address")
    })
}

/// Reads up to and past the closing quote. The result is in NFC, as the keys of `for_each` are.
fn take_string(rest: &mut &str) -> Result<Name> {
    let mut text = Name::new();
    loop {
        if rest.starts_with("$${") || rest.starts_with("%%{") {
            text.push_str(&rest[1..3]);
            *rest = &rest[3..];
        } else if rest.starts_with("${") || rest.starts_with("%{") {
            return fail("a key cannot hold a template");
        } else {
            match take_char(rest)? {
                '"' if text.is_ascii() => return Ok(text),
                '"' => return Ok(text.nfc().collect()),
                '\\' => text.push(take_escape(rest)?),
                c => text.push(c),
            }
        }
    }
}

fn take_char(rest: &mut &str) -> Result<char> {
    let mut chars = rest.chars();
    let Some(c) = chars.next() else {
        return fail("a key lacks its closing quote");
    };
    *rest = chars.as_str();
    Ok(c)
}

fn take_escape(rest: &mut &str) -> Result<char> {
    let length = match take_char(rest)? {
        'n' => return Ok('\n'),
        'r' => return Ok('\r'),
        't' => return Ok('\t'),
        c @ ('"' | '\\') => return Ok(c),
        'u' => 4,
        'U' => 8,
        _ => 0,
    };
    let code = rest.get(..length).and_then(|hex| u32::from_str_radix(hex, 16).ok());
    let Some(c) = code.and_then(char::from_u32) else {
        return fail("a key has an unknown escape after a backslash");
    };
    *rest = &rest[length..];
    Ok(c)
}

fn split_key(steps: &[Step]) -> (InstanceKey, &[Step]) {
    match steps {
        [Step::Key(key), rest @ ..] => (key.clone(), rest),
        _ => (InstanceKey::None, steps),
    }
}

pub(crate) fn split_module(mut steps: &[Step]) -> Result<(ModuleInstance, &[Step])> {
    let mut path = Vec::new();
    while matches!(steps, [Step::Name(word), ..] if word == "module") {
        let [_, Step::Name(name), rest @ ..] = steps else {
            return fail("\"module\" must be followed by the name of a module call");
        };
        let (key, rest) = split_key(rest);
        path.push(ModuleStep { name: name.clone(), key });
        steps = rest;
    }
    Ok((path.into_iter().collect(), steps))
}

impl Target {
    /// Reads an address from the steps that a configuration writes.
    pub fn from_steps(steps: &[Step]) -> Result<Self> {
        let (module, steps) = split_module(steps)?;
        let (mode, steps) = match steps {
            [] if !module.is_root() => return Ok(Self::Module(module)),
            [Step::Name(word), rest @ ..] if word == "data" => (Mode::Data, rest),
            [Step::Name(word), rest @ ..] if word == "ephemeral" => (Mode::Ephemeral, rest),
            [Step::Name(word), rest @ ..] if word == "action" => (Mode::Action, rest),
            _ => (Mode::Managed, steps),
        };
        let [Step::Name(type_name), Step::Name(name), rest @ ..] = steps else {
            return fail("a resource is written TYPE.NAME");
        };
        let resource = Resource { mode, type_name: type_name.clone(), name: name.clone() };
        match split_key(rest) {
            (InstanceKey::None, []) => Ok(Self::Resource(ResourceAddr { module, resource })),
            (key, []) => Ok(Self::Instance(InstanceAddr { module, resource, key })),
            _ => fail("only an instance key may follow a resource's name"),
        }
    }
}

impl FromStr for Target {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self> {
        Self::from_steps(&split_steps(text)?)
    }
}

/// A resource written without a key is its keyless instance.
impl TryFrom<Target> for InstanceAddr {
    type Error = AddressError;

    fn try_from(target: Target) -> Result<Self> {
        match target {
            Target::Module(_) => fail("a resource is needed here, not a module"),
            Target::Resource(addr) => Ok(addr.instance(InstanceKey::None)),
            Target::Instance(addr) => Ok(addr),
        }
    }
}

impl FromStr for InstanceAddr {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self> {
        text.parse::<Target>()?.try_into()
    }
}

/// Drops any keys, which old states have in their dependencies.
impl FromStr for ConfigResource {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self> {
        Ok(text.parse::<InstanceAddr>()?.config())
    }
}

/// The empty string is the root module.
impl FromStr for ModuleInstance {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self> {
        if text.is_empty() {
            return Ok(Self::root());
        }
        match text.parse()? {
            Target::Module(module) => Ok(module),
            _ => fail("a module is needed here, not a resource"),
        }
    }
}

impl ProviderConfigAddr {
    /// Reads the form that state holds, with the key that a provider with `for_each` adds.
    /// The old form `provider.aws` means `-/aws`, whose publisher is not known.
    pub fn parse_instance(text: &str) -> Result<(Self, InstanceKey)> {
        let steps = split_steps(text)?;
        let (module, steps) = split_module(&steps)?;
        let (provider, rest) = match steps {
            [Step::Name(word), Step::Key(InstanceKey::Name(source)), rest @ ..]
                if word == "provider" =>
            {
                (source.parse()?, rest)
            }
            [Step::Name(word), Step::Name(name), rest @ ..] if word == "provider" => {
                (ProviderAddr::legacy(name), rest)
            }
            _ => return fail("a provider configuration is written provider[\"SOURCE\"]"),
        };
        let (alias, rest) = match rest {
            [Step::Name(alias), rest @ ..] => (Some(alias.clone()), rest),
            _ => (None, rest),
        };
        match split_key(rest) {
            (key, []) => Ok((Self { module: module.path(), provider, alias }, key)),
            _ => fail("only an alias and a key may follow a provider's source"),
        }
    }
}
