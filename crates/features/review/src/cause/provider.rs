//! Follows an attribute that its block does not set to the provider's block, which may have a default for it.

use orogen_inputs::is_copied_setting;
use orogen_state::plan::ResourceChange;
use orogen_syntax::Span;

use super::lead::{Leads, Origin};
use super::scope::Scope;
use super::trace::Tracer;
use crate::difference::{Difference, Pick};
use crate::twins::Twin;

/// What the name of a provider's block starts with, among the hops of a lead.
pub(super) const PROVIDER: &str = "provider \"";

impl Tracer<'_> {
    /// Adds what the default comes from, and tells where it is written, if it is.
    pub fn provider_default(
        &self,
        change: &ResourceChange,
        effect: &Difference,
        out: &mut Leads,
    ) -> Option<Span> {
        let (twin, own) = (Twin::joined_at(&effect.path), Pick::of_path(&effect.path));
        let part = match (twin, own.first()?) {
            (Some(twin), _) => Vec::from_iter(
                twin.defaults.iter().map(|it| Pick::Name((*it).into())).chain(own[1..].to_vec()),
            ),
            (None, Pick::Name(name)) if is_copied_setting(name) => own,
            _ => return None,
        };
        let (addr, depth) = (&change.provider, change.provider.module.names().len());
        let scope = Scope::new(
            self.index.config,
            &change.addr.module.steps().iter().take(depth).cloned().collect(),
        )?;
        let module = &scope.config.module;
        let block = module.providers.values().find(|it| {
            let provider = module.provider_for(&it.local.name).with_host(&addr.provider.host);
            provider == addr.provider && it.local.alias == addr.alias
        })?;
        let repetition =
            block.for_each.clone().map(orogen_config::Repetition::ForEach).unwrap_or_default();
        let inside = self.evaluator.instance(&scope, &repetition, &change.provider_key);
        let (name, mut leads) = (format!("{PROVIDER}{}\"", block.local), Leads::default());
        let written = self.body(&block.body, &part, &inside, &mut leads);
        match twin.zip(written) {
            // The block's own argument is the same, so the defaults have changed, whatever changed them.
            Some((twin, span))
                if !leads.judge(Some(effect)).is_known && effect.after.is_known() =>
            {
                out.add(Origin::edit(format!("a change of {} in {name}", twin.defaults[0]), span));
            }
            _ => out.extend(&leads.via(&name, block.span)),
        }
        written
    }
}
