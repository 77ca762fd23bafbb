//! What a parameter's value must satisfy.

use orogen_syntax::{Diagnostic, Span};
use orogen_yaml::Node;

use super::{ParameterType, Version, address, entries, invalid, items, only_keys};
use crate::data::{Data, parse_number};
use crate::error::Violation;
use crate::{codes, pattern};

/// One constraint on a parameter's value.
#[derive(Clone)]
pub(crate) struct Constraint {
    rule: Rule,
    description: Option<String>,
    pub span: Span,
}

#[derive(Clone)]
enum Rule {
    Length(Bounds),
    Range(Bounds),
    Modulo {
        step: f64,
        offset: f64,
    },
    Values(Vec<Data>),
    Pattern(fancy_regex::Regex),
    Local(fn(&str) -> Result<(), Violation>),
    /// One that only the cloud can check, if anyone can.
    Remote(String),
}

#[derive(Clone, Copy)]
struct Bounds(Option<f64>, Option<f64>);

fn malformed(detail: impl Into<String>, span: Span) -> Diagnostic {
    invalid(codes::INVALID_CONSTRAINT, detail, span)
}

fn number(owner: &Node, key: &str) -> Result<Option<f64>, Diagnostic> {
    let read = |node: &Node| {
        let number = parse_number(&Data::of_node(node)).and_then(|it| it.as_float());
        number.ok_or_else(|| malformed(format!("{key} must be a number."), node.span))
    };
    owner.get(key).filter(|it| !it.is_null()).map(read).transpose()
}

impl Rule {
    fn values(node: &Node, ty: ParameterType) -> Result<Self, Diagnostic> {
        let convert = |node: &Node| match ty {
            ParameterType::List => Ok(Data::of_node(node).to_python().into()),
            _ => (ty.convert(&Data::of_node(node)))
                .map_err(|clause| malformed(format!("Each allowed value {clause}."), node.span)),
        };
        items(node, "The allowed values")?
            .iter()
            .map(convert)
            .collect::<Result<_, _>>()
            .map(Self::Values)
    }

    fn pattern(node: &Node) -> Result<Self, Diagnostic> {
        let text =
            node.as_str().ok_or_else(|| malformed("A pattern must be a string.", node.span))?;
        pattern::compile(text)
            .map(Self::Pattern)
            .map_err(|why| malformed(why.sentence(), node.span))
    }

    fn suits(&self, ty: ParameterType) -> bool {
        use ParameterType::*;
        match self {
            Self::Length(_) => matches!(ty, String | List | Json),
            Self::Range(_) | Self::Modulo { .. } => ty == Number,
            Self::Pattern(_) => ty == String,
            Self::Values(_) | Self::Local(_) | Self::Remote(_) => ty != Json,
        }
    }
}

impl Constraint {
    fn new(
        rule: Rule,
        description: Option<&Node>,
        ty: ParameterType,
        span: Span,
    ) -> Result<Self, Diagnostic> {
        if !rule.suits(ty) {
            return Err(malformed(
                "This kind of constraint does not suit the parameter's type.",
                span,
            ));
        }
        Ok(Self { rule, description: description.and_then(Node::text).map(str::to_owned), span })
    }

    pub fn of_hot(node: &Node, ty: ParameterType, version: Version) -> Result<Self, Diagnostic> {
        let keys = [
            "description",
            "length",
            "range",
            "allowed_values",
            "allowed_pattern",
            "custom_constraint",
            "modulo",
        ];
        only_keys(
            node,
            &keys[..6 + usize::from(version >= Version::Ocata)],
            "key",
            "A constraint",
        )?;
        // Of several in one item, Heat takes only the first in this order.
        let given = entries(node, "A constraint")?;
        let order =
            ["range", "length", "modulo", "allowed_values", "allowed_pattern", "custom_constraint"];
        let Some(entry) = order.iter().find_map(|key| given.iter().find(|it| it.name() == *key))
        else {
            return Err(malformed(format!("Give one of: {}.", order.join(", ")), node.span));
        };
        let (value, span) = (&entry.value, entry.key_span);
        let bounds = || {
            only_keys(value, &["min", "max"], "key", "This constraint")?;
            match Bounds(number(value, "min")?, number(value, "max")?) {
                Bounds(None, None) => Err(malformed("Give min, max or both.", span)),
                bounds => Ok(bounds),
            }
        };
        let rule = match entry.name() {
            "length" => Rule::Length(bounds()?),
            "range" => Rule::Range(bounds()?),
            "modulo" => match (number(value, "step")?, number(value, "offset")?) {
                (Some(step), Some(offset))
                    if offset.abs() < step.abs()
                        && step * offset >= 0.0
                        && step.fract() == 0.0
                        && offset.fract() == 0.0 =>
                {
                    Rule::Modulo { step, offset }
                }
                _ => {
                    return Err(malformed(
                        "Give a whole step, and a smaller offset of the same sign.",
                        span,
                    ));
                }
            },
            "allowed_values" => Rule::values(value, ty)?,
            "allowed_pattern" => Rule::pattern(value)?,
            _ => {
                let name = value.text().unwrap_or_default();
                match address::check_named(name) {
                    Some(check) => Rule::Local(check),
                    None if name.contains('.')
                        || matches!(name, "cron_expression" | "expiration" | "timezone") =>
                    {
                        Rule::Remote(name.to_owned())
                    }
                    None => {
                        return Err(malformed(
                            format!("There is no custom constraint {name:?}."),
                            span,
                        ));
                    }
                }
            }
        };
        Self::new(rule, node.get("description"), ty, span)
    }

    /// All those of a parameter in the CloudFormation form.
    pub fn of_cfn(node: &Node, ty: ParameterType) -> Result<Vec<Self>, Diagnostic> {
        let bounds = |least, most| -> Result<_, Diagnostic> {
            let bounds = Bounds(number(node, least)?, number(node, most)?);
            Ok(bounds.0.or(bounds.1).map(|_| bounds))
        };
        let rules = [
            bounds("MinValue", "MaxValue")?.map(Rule::Range),
            bounds("MinLength", "MaxLength")?.map(Rule::Length),
            node.get("AllowedValues").map(|values| Rule::values(values, ty)).transpose()?,
            node.get("AllowedPattern").map(Rule::pattern).transpose()?,
        ];
        let description = node.get("ConstraintDescription");
        rules
            .into_iter()
            .flatten()
            .map(|rule| Self::new(rule, description, ty, node.span))
            .collect()
    }

    /// The name of a constraint that [`check`](Self::check) leaves to the cloud.
    pub fn remote(&self) -> Option<&str> {
        if let Rule::Remote(name) = &self.rule { Some(name) } else { None }
    }

    /// Checks a converted value, unless only a cloud can.
    pub fn check(&self, value: &Data) -> Result<(), Violation> {
        let each = value.as_list().unwrap_or(std::slice::from_ref(value));
        let demand = |holds, clause: String| if holds { Ok(()) } else { Err(Violation(clause)) };
        let result = match &self.rule {
            Rule::Length(bounds) => {
                let length =
                    value.as_str().map_or(value.children().count(), |it| it.chars().count());
                bounds.check(length as f64, "have a length of")
            }
            Rule::Range(bounds) => bounds.check(value.as_float().unwrap_or(f64::NAN), "be"),
            Rule::Modulo { step, offset } => demand(
                value.as_float().is_some_and(|it| (it - offset) % step == 0.0),
                format!("must be {offset} more than a multiple of {step}"),
            ),
            Rule::Values(allowed) => demand(
                each.iter().all(|it| allowed.contains(it)),
                format!("must be among {}", Data::list(allowed.clone()).to_json()),
            ),
            Rule::Pattern(pattern) => demand(
                pattern::matches_whole(pattern, value.as_str().unwrap_or_default()) == Ok(true),
                "must match its allowed pattern".into(),
            ),
            Rule::Local(check) => each.iter().try_for_each(|it| check(&it.to_python())),
            Rule::Remote(_) => Ok(()),
        };
        result.map_err(|clause| match &self.description {
            Some(text) => Violation(format!("{clause}: {}", text.trim().trim_end_matches('.'))),
            None => clause,
        })
    }
}

impl Bounds {
    fn check(self, value: f64, verb: &str) -> Result<(), Violation> {
        match self {
            Self(least, most)
                if least.is_none_or(|it| value >= it) && most.is_none_or(|it| value <= it) =>
            {
                Ok(())
            }
            Self(Some(least), Some(most)) => Err(format!("must {verb} {least} to {most}").into()),
            Self(Some(least), None) => Err(format!("must {verb} at least {least}").into()),
            Self(None, most) => {
                Err(format!("must {verb} at most {}", most.unwrap_or_default()).into())
            }
        }
    }
}
