//! The `encryption` block and `TF_ENCRYPTION`, turned into ciphers.

mod blocks;
mod methods;

use orogen_backend::encryption::{Cipher, Method};
use orogen_config::Module;
use orogen_syntax::{Body, Diagnostics};

use super::{Evaluate, root};
use crate::context::{Context, setting};
use crate::flags::VariableFlags;
use crate::variables::Variables;
use blocks::{Blocks, Target};
use methods::Methods;

const VARIABLE: &str = "TF_ENCRYPTION";

#[derive(Clone, Default)]
pub struct Encryption {
    pub state: Cipher,
    pub plan: Cipher,
    pub remote_states: Cipher,
}

impl Encryption {
    /// For a command that has not loaded the configuration.
    pub fn load(cx: &Context, flags: &VariableFlags) -> Result<Self, Diagnostics> {
        Self::load_with(cx, &Variables::collect(flags, cx.may_ask(true), cx)?)
    }

    /// For one that needs the variables itself too. A variable file may be a pipe, which is read only once.
    pub fn load_with(cx: &Context, variables: &Variables<'_>) -> Result<Self, Diagnostics> {
        root::with_root(cx, variables, |root, evaluate| Self::new(cx, root, evaluate))
    }

    pub fn new(cx: &Context, root: &Module, evaluate: Evaluate<'_>) -> Result<Self, Diagnostics> {
        let block = root.encryption.as_ref();
        let mut diagnostics = Diagnostics::new();
        let from_variable = setting(VARIABLE).map(|text| parse(cx, &text, &mut diagnostics));
        let bodies = block.iter().flat_map(|block| &block.bodies);
        let mut blocks = Blocks::new(block.map(|block| block.span));
        for body in bodies.chain(&from_variable) {
            blocks.merge(body, &mut diagnostics);
        }
        let built = (diagnostics.into_result(())).and_then(|()| Self::build(cx, &blocks, evaluate));
        built.map_err(|diagnostics| without_secrets(cx, diagnostics))
    }

    fn build(cx: &Context, blocks: &Blocks, evaluate: Evaluate<'_>) -> Result<Self, Diagnostics> {
        let mut methods = Methods::new(blocks, &cx.sources, evaluate);
        let mut of = |target: Option<&Target>| target.map(|target| methods.of(target)).transpose();
        let state = of(blocks.state.as_ref())?.unwrap_or_default();
        let plan = of(blocks.plan.as_ref())?.unwrap_or_default();
        let mut remote = of(blocks.remote_default.as_ref())?.unwrap_or(vec![Method::Unencrypted]);
        for target in blocks.remote_named.values() {
            remote.extend(methods.of(target)?);
        }
        Ok(Self {
            state: Cipher::new(state),
            plan: Cipher::new(plan),
            remote_states: Cipher::new(remote),
        })
    }
}

fn parse(cx: &Context, text: &str, diagnostics: &mut Diagnostics) -> Body {
    let is_json = text.trim_start().starts_with('{');
    let name = format!("{VARIABLE}{}", if is_json { ".json" } else { "" });
    orogen_syntax::parse_file(&cx.sources, &name, text.as_bytes(), diagnostics)
}

/// A diagnostic shows the values and the source line involved, and here either may be a passphrase.
fn without_secrets(cx: &Context, mut diagnostics: Diagnostics) -> Diagnostics {
    for diagnostic in diagnostics.iter_mut() {
        diagnostic.values.clear();
        diagnostic.related.clear();
        let place = diagnostic.span.map(|span| cx.sources.describe(span));
        if let Some(place) = place.filter(|place| place.starts_with(VARIABLE)) {
            diagnostic.span = None;
            diagnostic.detail += &format!(" This is at {place}.");
        }
    }
    diagnostics
}
