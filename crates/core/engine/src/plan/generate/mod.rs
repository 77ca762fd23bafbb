//! `-generate-config-out`: writes a resource block for an imported object, and plans with it.
//!
//! `draft` holds an object's arguments and writes them as text. `tidy` asks the provider which of them to leave
//! out, and `references` links the objects that are imported together.

mod draft;
mod references;
mod tidy;

use orogen_addr::{Flavor, InstanceAddr, LocalProvider};
use orogen_config::Import;
use orogen_state::plan::{Action, Plan, ResourceChange};
use orogen_syntax::{Diagnostic, Sources};

use self::draft::Draft;
use self::references::References;
pub(super) use self::tidy::draft_for;
use super::Planner;
use super::import::ImportRequest;
use crate::codes;
use crate::dag::{NodeId, Outcome};
use crate::object::{ObjectHandle, ReplaceOptions};
use crate::program::{Program, ProviderLink, provider_of, resource_schema};
use crate::walk::InstanceScope;

/// A block that is written once every import is known.
pub(super) struct Generated {
    addr: InstanceAddr,
    provider: Option<LocalProvider>,
    draft: Draft,
}

impl Planner<'_> {
    /// The provider that a block generated for this import would have.
    pub(super) fn generator<'i>(
        &'i self,
        node: NodeId,
        import: &'i Import,
    ) -> Result<ProviderLink<'i>, Diagnostic> {
        let block = self.walk.program.import_target(node, import);
        let advice = if !block.module.is_root() {
            "Write its resource block: one can be generated only in the root module."
        } else if import.for_each.is_some() || import.to.len() > 2 {
            "Write its resource block: one with count or for_each cannot be generated."
        } else if !self.request.options.generate_config {
            "Write its resource block, or have one written with: plan -generate-config-out=generated.tf"
        } else {
            let program: &Program<'i> = self.walk.program;
            let provider = provider_of(
                program.unit(Program::ROOT).module,
                import.provider.as_ref(),
                &import.block.resource,
            );
            return program.choose_provider(Program::ROOT, &provider, import.provider.as_ref());
        };
        Err(Diagnostic::error(
            codes::MISSING_IMPORT_TARGET,
            format!("{block} is not in the configuration. {advice}"),
        ))
    }

    pub(super) async fn generate(
        &self,
        node: NodeId,
        import: &Import,
        env: InstanceScope<'_>,
        addr: InstanceAddr,
        wanted: &ImportRequest,
    ) -> Outcome {
        if self.request.state.instance(&addr).is_some() {
            return Ok(());
        }
        let walk = &self.walk;
        let provider = env.served(walk.report(self.generator(node, import))?, &addr)?;
        let schema = resource_schema(&walk.engine.schemas, &provider.addr.provider, &addr.resource);
        let schema = walk.report(schema.map_err(|error| error.at(import.to_span)))?;
        let handle = ObjectHandle::new(walk, addr, provider, schema.clone(), None);
        let live = self.import(&handle, wanted).await?;
        self.keep(&handle, Some(&live))?;

        let asks_provider = walk.engine.setup.flavor == Flavor::Terraform;
        let draft = draft_for(&handle, env, &live, asks_provider).await?;
        let planned = match draft.evaluate(env, &schema.block) {
            Some(config) => {
                let config = handle.mark(&config, &live.value.secret_paths());
                handle.diff(&config, Some(&live), ReplaceOptions::default()).await
            }
            None => Err(handle.fail(
                codes::INVALID_IMPORT.titled("Cannot generate a whole block"),
                "The provider does not give all that the block requires. Complete it by hand.",
            )),
        };
        // The text is worth having even if the provider refuses it: the user mends it by hand.
        let outcome = planned.as_ref().map(drop).map_err(|&failed| failed);
        let change = planned.unwrap_or_else(|_| {
            handle.change(Action::NoOp, live.value.clone(), live.value.clone())
        });
        let provider = import.provider.as_ref().map(|provider| provider.local.clone());
        self.generated.borrow_mut().push(Generated { addr: handle.addr.clone(), provider, draft });
        self.propose(None, ResourceChange { importing: Some(wanted.key.clone()), ..change });
        outcome
    }

    /// Gives each change of a generated block its text.
    pub(super) fn write_generated(&self, plan: &mut Plan) {
        let mut blocks = self.generated.take();
        if blocks.is_empty() {
            return;
        }
        blocks.sort_by(|a, b| a.addr.cmp(&b.addr));
        let references = References::among(plan, &blocks);
        let mut variables =
            self.walk.engine.setup.config.module.variables.keys().cloned().collect();
        for Generated { addr, provider, draft } in &blocks {
            let refer = &mut |name: &str, text: &str| references.expression(addr, name, text);
            let text =
                draft.resource_block(&addr.resource, provider.as_ref(), &mut variables, refer);
            if let Some(at) = plan.position_of(addr) {
                plan.changes[at].generated_config = Some(formatted(text));
            }
        }
    }
}

pub(super) fn formatted(text: String) -> String {
    let bytes = orogen_syntax::format(&Sources::new(), "generated", text.as_bytes());
    bytes.ok().and_then(|bytes| String::from_utf8(bytes).ok()).unwrap_or(text)
}
