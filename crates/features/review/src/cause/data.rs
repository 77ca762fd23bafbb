//! Follows the result of a data source back: to its arguments, or to the world that it reads.

use std::rc::Rc;

use orogen_addr::{InstanceAddr, InstanceKey, ResourceAddr};
use orogen_config::ResourceBlock;
use orogen_state::Attributes;
use orogen_state::plan::UpstreamOutput;
use orogen_syntax::Span;
use orogen_value::Value;

use super::evaluate::stored_value;
use super::lead::{Leads, Origin};
use super::scope::Scope;
use super::trace::Tracer;
use crate::difference::{Pick, differences};

/// One instance of a data source whose result has changed.
pub(super) struct Reading {
    before: Value,
    after: Value,
    leads: Leads,
}

impl<'a> Tracer<'a> {
    /// Adds why `part` of a data source that was read while planning is no longer what the state had.
    pub fn data(
        &self,
        block: &ResourceBlock,
        key: Option<&Pick>,
        part: &[Pick],
        scope: &Scope<'a>,
        out: &mut Leads,
    ) {
        let addr = scope.resource(&block.addr);
        if key == Some(&Pick::Shape) {
            return self.repetition(&block.repetition, scope, out);
        }
        let key = key.and_then(Pick::instance_key);
        if self.remote_state(&addr, key.as_ref(), part, block.span, out) {
            return;
        }
        out.steered_by(|out| self.repetition(&block.repetition, scope, out));
        let Some(reads) = &self.index.plan.earlier_reads else {
            let mut leads = Leads::default();
            self.body(
                &block.body,
                &[],
                &self.evaluator.any_instance(scope, &block.repetition),
                &mut leads,
            );
            out.steered_by(|out| out.extend(&leads.via(&addr.config().to_string(), block.span)));
            return out.add_input(format!("what {} reads", addr.config()), block.span, None);
        };
        let from = addr.instance(key.clone().unwrap_or(InstanceKey::None));
        let is_named = |it: &InstanceAddr| {
            it.resource_addr() == addr && key.as_ref().is_none_or(|key| *key == it.key)
        };
        for (instance, earlier) in reads.range(from..).take_while(|(it, _)| is_named(it)) {
            let reading = self.reading(instance, earlier.as_deref(), block, scope);
            if !differences(&reading.before, &reading.after, part).is_empty() {
                out.extend(&reading.leads);
            }
        }
    }

    fn reading(
        &self,
        addr: &InstanceAddr,
        earlier: Option<&str>,
        block: &ResourceBlock,
        scope: &Scope<'a>,
    ) -> Rc<Reading> {
        if let Some(known) = self.readings.borrow().get(addr) {
            return known.clone();
        }
        let now =
            self.index.plan.prior_state.object(addr, None).and_then(|it| match &it.attributes {
                Attributes::Json(text) => Some(&**text),
                Attributes::Flat(_) => None,
            });
        let [before, after] =
            [earlier, now].map(|it| it.and_then(stored_value).unwrap_or(Value::NULL));
        let (name, mut leads) = (addr.config().to_string(), Leads::default());
        self.body(
            &block.body,
            &[],
            &self.evaluator.instance(scope, &block.repetition, &addr.key),
            &mut leads,
        );
        let written = block.body.items();
        let mut arguments = (written.attributes.iter().map(|it| &it.name))
            .chain(written.blocks.iter().map(|it| it.produced_kind()));
        let is_asked_anew = leads.has_edit()
            || arguments
                .any(|it| !differences(&before, &after, &[Pick::Name(it.text.clone())]).is_empty());
        let mut found = Leads::default();
        if earlier.is_none() {
            self.repetition(&block.repetition, scope, &mut found);
            found = found.via(&name, block.span);
        }
        if is_asked_anew {
            found.extend(&leads.via(&name, block.span));
        } else if earlier.is_some() {
            found.add(Origin::edit(format!("a new result of {name}"), block.span));
        }
        found.constant = None;
        let reading = Rc::new(Reading { before, after, leads: found });
        self.readings.borrow_mut().insert(addr.clone(), reading.clone());
        reading
    }

    /// Adds the outputs that `part` of a `terraform_remote_state` takes from the plan of another root, and
    /// tells whether there are any.
    fn remote_state(
        &self,
        addr: &ResourceAddr,
        key: Option<&InstanceKey>,
        part: &[Pick],
        span: Span,
        out: &mut Leads,
    ) -> bool {
        let (links, mut is_linked) = (&self.index.plan.links, false);
        let reads = links.reads.range(addr.instance(InstanceKey::None)..);
        let reads = reads.take_while(|(read, _)| read.resource_addr() == *addr);
        for (_, root) in reads.filter(|(read, _)| key.is_none_or(|key| *key == read.key)) {
            let is_taken = |output: &&UpstreamOutput| match part {
                _ if output.root != *root => false,
                [Pick::Name(attribute), ..] if attribute != "outputs" => false,
                [_, Pick::Name(name), ..] => *name == output.name,
                _ => true,
            };
            for output in links.changed.keys().filter(is_taken) {
                is_linked |= self.upstream(output, span, out);
            }
        }
        is_linked
    }

    /// Adds an output of another root if it changes, and tells whether it does.
    pub fn upstream(&self, output: &UpstreamOutput, span: Span, out: &mut Leads) -> bool {
        let changed = self.index.plan.links.changed.get(output);
        changed
            .inspect(|&&is_unknown| {
                out.add(Origin::Upstream { output: output.clone(), is_unknown, span })
            })
            .is_some()
    }
}
