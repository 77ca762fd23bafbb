//! Collects references, and checks all of each that can be checked without values.

use orogen_addr::{InstanceKey, Mode, Name};
use orogen_config::BuiltIn;
use orogen_config::{Condition, Repetition, ResourceBlock};
use orogen_lang::{CompiledBlock, ContentId, Expression, ProviderFunctionRef, Traversal};
use orogen_syntax::{Diagnostic, Diagnostics, did_you_mean};
use orogen_value::schema::Block;
use orogen_value::{PathStep, Type};

use rustc_hash::FxHashMap;

use super::reference::{Resolved, key_at, name_at, steps_from};
use super::unit::{CallItem, Item, Part, ResourceItem, Slot, Unit, Use};
use crate::codes;

/// The names that exist only inside certain blocks.
#[derive(Clone, Copy, Default)]
pub(super) struct BlockContext<'p> {
    pub count: bool,
    pub each: bool,
    /// The schema of `self`, where there is one.
    pub this: Option<&'p Block>,
    /// Whether this is an action's configuration, which has `caller`.
    pub caller: bool,
    /// The `check` block whose data source may be read.
    pub check: Option<&'p Name>,
}

impl BlockContext<'_> {
    pub fn inside(repetition: &Repetition) -> Self {
        Self {
            count: matches!(repetition, Repetition::Count(_)),
            each: matches!(repetition, Repetition::ForEach(_)),
            ..Self::default()
        }
    }
}

/// Gathers and checks the references of one item.
pub(super) struct ReferenceCollector<'c, 'a> {
    pub unit: &'c Unit<'a>,
    /// Every unit that this one calls.
    pub units: &'c [Unit<'a>],
    pub uses: Vec<Use>,
    /// For a module call: what each argument refers to, by the slot of its variable.
    pub arguments: FxHashMap<Slot, Vec<Use>>,
    /// The calls of providers' functions.
    pub calls: Vec<ProviderFunctionRef>,
    /// Whether an expression outside a provider's schema calls an `assume…` function.
    pub assumes: bool,
    pub self_references: Diagnostics,
    pub provisioner_self_uses: Vec<Part>,
    pub latent_faults: FxHashMap<ContentId, Diagnostics>,
    pub diagnostics: Diagnostics,
}

impl<'c, 'a> ReferenceCollector<'c, 'a> {
    pub fn new(unit: &'c Unit<'a>, units: &'c [Unit<'a>]) -> Self {
        Self {
            unit,
            units,
            uses: Vec::new(),
            arguments: FxHashMap::default(),
            calls: Vec::new(),
            assumes: false,
            self_references: Diagnostics::new(),
            provisioner_self_uses: Vec::new(),
            latent_faults: FxHashMap::default(),
            diagnostics: Diagnostics::new(),
        }
    }

    pub fn expression(&mut self, expression: &Expression, place: BlockContext<'_>) {
        self.calls.extend_from_slice(expression.provider_functions());
        self.assumes |= expression.assumes();
        expression.references().iter().for_each(|traversal| self.add(traversal, place, false));
    }

    pub fn body(&mut self, body: &CompiledBlock, place: BlockContext<'_>) {
        self.calls.extend_from_slice(body.provider_functions());
        for traversal in body.references() {
            let span = traversal.span();
            match self.check(traversal, place, false) {
                Ok(found) => self.uses.extend(found),
                Err(error) if let Some(content) = body.content_with(traversal) => {
                    self.latent_faults.entry(content).or_default().push(error.at(span));
                    // What it names is a dependency all the same.
                    if let Ok((Resolved::Item(slot), _)) = self.unit.resolve(traversal) {
                        let (part, path) = (Part::Whole, Default::default());
                        self.uses.push(Use { slot, part, path, span, is_depends_on: false });
                    }
                }
                Err(error) => self.diagnostics.push(error.at(span)),
            }
        }
    }

    pub fn conditions(&mut self, conditions: &[Condition], place: BlockContext<'_>) {
        for condition in conditions {
            self.expression(&condition.condition, place);
            self.expression(&condition.error_message, place);
        }
    }

    pub fn repetition(&mut self, repetition: &Repetition) {
        if let Some(expression) = repetition.expression() {
            self.expression(expression, BlockContext::default());
        }
    }

    pub fn depends_on(&mut self, traversals: &[Traversal]) {
        traversals.iter().for_each(|traversal| self.add(traversal, BlockContext::default(), true));
    }

    fn add(&mut self, traversal: &Traversal, place: BlockContext<'_>, is_depends_on: bool) {
        match self.check(traversal, place, is_depends_on) {
            Ok(found) => self.uses.extend(found),
            Err(error) => self.diagnostics.push(error.at(traversal.span())),
        }
    }

    fn check(
        &mut self,
        traversal: &Traversal,
        place: BlockContext<'_>,
        is_depends_on: bool,
    ) -> Result<Option<Use>, Diagnostic> {
        let (resolved, named) = self.unit.resolve(traversal)?;
        let slot = match resolved {
            Resolved::Item(slot) => slot,
            Resolved::BuiltIn(built_in) => return place.check(built_in, traversal).map(|()| None),
            Resolved::Runs => return Ok(None),
        };
        let (part, used) = match &self.unit.items[slot] {
            Item::Resource(_) if self.unit.broken[slot] => (Part::Whole, traversal.steps.len()),
            Item::Resource(item) => self.resource(item, traversal, named, place)?,
            Item::Call(item) => self.call(item, traversal, named)?,
            Item::Action(_) => {
                let detail = "An action has no value. It can be named only in the actions of an action_trigger.";
                return Err(Diagnostic::error(
                    codes::MISPLACED_REFERENCE.titled("Invalid reference"),
                    detail,
                ));
            }
            _ => (Part::Whole, named),
        };
        if is_depends_on && used < traversal.steps.len() {
            return Err(Diagnostic::error(
                codes::INVALID_DEPENDS_ON,
                "depends_on takes whole objects, such as a resource or a module. Leave out the attribute.",
            ));
        }
        let path = steps_from(traversal, used).into();
        Ok(Some(Use { slot, part, path, span: traversal.span(), is_depends_on }))
    }

    fn resource(
        &mut self,
        item: &ResourceItem<'_>,
        traversal: &Traversal,
        named: usize,
        place: BlockContext<'_>,
    ) -> Result<(Part, usize), Diagnostic> {
        let ResourceBlock { addr, repetition, check, .. } = item.block;
        if let Some(check) = check.as_ref().filter(|&check| Some(check) != place.check) {
            return Err(Diagnostic::error(
                codes::MISPLACED_REFERENCE,
                format!("{addr} can be read only inside check \"{check}\", which declares it."),
            ));
        }
        if traversal.steps.len() == named {
            return Ok((Part::Whole, named));
        }
        let is_keyed = name_at(traversal, named).is_none();
        let missing_key = |argument: &str, example: &str| {
            Diagnostic::error(
                codes::MISSING_INSTANCE_KEY,
                format!(
                    "{addr} has {argument}, so say which instance is meant: {addr}[{example}]."
                ),
            )
        };
        match repetition {
            Repetition::Count(_) if !is_keyed => return Err(missing_key("count", "0")),
            Repetition::ForEach(_) if !is_keyed => return Err(missing_key("for_each", "\"KEY\"")),
            Repetition::Single | Repetition::Enabled(_) if is_keyed => {
                return Err(Diagnostic::error(
                    codes::UNEXPECTED_INSTANCE_KEY,
                    format!("{addr} has neither count nor for_each. Remove the key in brackets."),
                ));
            }
            _ => {}
        }
        let used = named + usize::from(is_keyed);
        let steps = steps_from(traversal, used);
        if addr.mode == Mode::List {
            // Its schema is that of its arguments, and its value has the results.
            return Ok((Part::Whole, used));
        }
        check_attributes(&item.schema.block, &steps)?;
        if self.unit.warns_of_deprecations && is_deprecated(&item.schema.block, &steps) {
            let detail = format!("The provider has deprecated this attribute of {addr}.");
            self.diagnostics.warning(traversal.span(), codes::DEPRECATED, detail);
        }
        let key = key_at(traversal, named).unwrap_or(InstanceKey::None);
        Ok((if key.is_none() { Part::Whole } else { Part::Instance(key) }, used))
    }

    fn call(
        &mut self,
        item: &CallItem<'_>,
        traversal: &Traversal,
        named: usize,
    ) -> Result<(Part, usize), Diagnostic> {
        let is_keyed = key_at(traversal, named).is_some();
        let used = named + usize::from(is_keyed);
        let called = &self.units[item.unit];
        let name = name_at(traversal, used).filter(|_| is_keyed == item.call.repetition.is_keyed());
        let Some((name, &slot)) = name.and_then(|name| called.names.outputs.get_key_value(name))
        else {
            // An output that does not exist is an error only where its value is needed.
            return Ok((Part::Whole, used + usize::from(name_at(traversal, used).is_some())));
        };
        if let Item::Output(orogen_config::Output { deprecated: Some(advice), .. }) =
            &called.items[slot]
            && called.warns_of_deprecations
        {
            let detail = format!("Output \"{name}\" of this module is deprecated: {advice}");
            let summary = codes::DEPRECATED.titled("Value derived from a deprecated source");
            self.diagnostics.warning(traversal.span(), summary, detail);
        }
        Ok((Part::Output(slot), used + 1))
    }
}

impl BlockContext<'_> {
    /// Checks that a built-in value exists in this place, and that `self` has the attributes used.
    fn check(&self, built_in: BuiltIn, traversal: &Traversal) -> Result<(), Diagnostic> {
        match built_in {
            BuiltIn::CountIndex if !self.count => Err(out_of_place(built_in)),
            BuiltIn::EachKey | BuiltIn::EachValue if !self.each => Err(out_of_place(built_in)),
            BuiltIn::Caller if !self.caller => Err(out_of_place(built_in)),
            BuiltIn::SelfObject => {
                let schema = self.this.ok_or_else(|| out_of_place(built_in))?;
                check_attributes(schema, &steps_from(traversal, 0))
            }
            _ => Ok(()),
        }
    }
}

/// The error for `count`, `each`, `self` or `caller` in a place that does not have it.
pub(crate) fn out_of_place(built_in: BuiltIn) -> Diagnostic {
    let (name, detail) = match built_in {
        BuiltIn::CountIndex => (
            "count",
            "count.index exists only inside a block that sets count, and not in its count or its prevent_destroy.",
        ),
        BuiltIn::SelfObject => {
            ("self", "self exists only in provisioner, connection and postcondition blocks.")
        }
        BuiltIn::Caller => ("caller", "caller exists only in the config block of an action."),
        _ => (
            "each",
            "each.key and each.value exist only inside a block that sets for_each, and not in its for_each or its \
             prevent_destroy.",
        ),
    };
    Diagnostic::error(
        codes::MISPLACED_REFERENCE.titled(format!("Reference to \"{name}\" out of place")),
        detail,
    )
}

/// Whether `steps` lead to, or through, an attribute or a block that the provider has deprecated.
fn is_deprecated(schema: &Block, steps: &[PathStep]) -> bool {
    let block = steps.first().and_then(PathStep::name).and_then(|name| schema.blocks().get(name));
    block.is_some_and(|nested| nested.block.deprecated)
        || (1..=steps.len())
            .any(|end| schema.attribute_at(&steps[..end]).is_some_and(|it| it.deprecated))
}

/// Checks that `steps` can lead somewhere in an object of this schema.
pub(super) fn check_attributes(schema: &Block, steps: &[PathStep]) -> Result<(), Diagnostic> {
    let mut ty = schema.implied_type();
    for step in steps {
        ty = match (ty, step) {
            (Type::Object(object), _) if step.name().is_some() => {
                let name = step.name().unwrap_or_default();
                object.get(name).ok_or_else(|| {
                    let hint = did_you_mean(name, object.names());
                    let detail = format!("This object has no attribute named \"{name}\".{hint}");
                    Diagnostic::error(codes::UNSUPPORTED_ATTRIBUTE, detail)
                })?
            }
            (Type::Map(element), _) | (Type::List(element), PathStep::Key(_)) => element,
            (Type::Dynamic | Type::Tuple(_), _) => return Ok(()),
            _ => return Err(cannot_step_into(ty, step)),
        };
    }
    Ok(())
}

fn cannot_step_into(ty: &Type, step: &PathStep) -> Diagnostic {
    let advice = match ty {
        Type::List(_) => " Pick an element with [0], or all of them with [*].",
        Type::Set(_) => " Its elements have no keys: use a for expression, one() or tolist().",
        _ => "",
    };
    let summary = match step {
        PathStep::Attr(_) => codes::UNSUPPORTED_ATTRIBUTE,
        PathStep::Key(_) => codes::INVALID_INDEX,
    };
    Diagnostic::error(summary, format!("A value of type {} has no {step}.{advice}", ty.keyword()))
}

impl super::Program<'_> {
    /// Checks a reference that is made in a module's scope from outside the configuration.
    pub fn check_reference(
        &self,
        site: super::SiteId,
        traversal: &Traversal,
    ) -> Result<(), Diagnostics> {
        let mut collector = ReferenceCollector::new(self.unit(site), &self.units);
        collector.add(traversal, BlockContext::default(), false);
        collector.diagnostics.into_result(())
    }
}
