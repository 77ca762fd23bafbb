//! The one path from a configuration to a plan, and from a plan to a state that is kept.
//!
//! Commands, tests and stacks all go this way. They differ in their providers, and in their [`Keeper`].

use orogen_addr::ModulePath;
use orogen_config::Config;
use orogen_engine::{
    Advisor, Engine, Inputs, Interrupt, Overrides, PlanOptions, Progress, Setup, Turn,
};
use orogen_provider::{ProviderFactory, Provisioners};
use orogen_state::event::Observer;
use orogen_state::plan::{Plan, PlanMode};
use orogen_state::{Fingerprints, Recorder, State};
use orogen_syntax::{Diagnostic, Diagnostics};

use crate::{Deprecations, Root, codes};

impl Root {
    /// Sets up an engine with these parts and this root's settings. The session's interrupt stops it.
    pub(crate) fn setup<'a>(
        &'a self,
        config: &'a Config,
        providers: &'a dyn ProviderFactory,
        provisioners: &'a Provisioners,
        advisor: &'a dyn Advisor,
        observer: &'a dyn Observer,
        workspace: &'a str,
    ) -> Setup<'a> {
        Setup {
            config,
            sources: &self.sources,
            providers,
            provisioners,
            host: &self.host,
            observer,
            advisor,
            flavor: self.flavor(),
            shows_secrets: self.shows_secrets,
            workspace,
            original_dir: &self.original_dir,
            parallelism: self.parallelism.clone(),
            timings: self.timings.clone(),
            upstream: None,
            interrupt: self.session.interrupt.clone(),
            overrides: Overrides::default(),
            deprecations: Box::new(|path| is_warned_of(self.deprecations, config, path)),
        }
    }
}

/// Keeps what an apply does, so that no object is lost however the apply ends.
pub trait Keeper {
    /// Gets ready for `plan`. After an error nothing is applied.
    fn begin(&mut self, _plan: &Plan) -> Result<(), Diagnostic> {
        Ok(())
    }

    /// Whether the state gets fingerprints of its inputs, from which a later plan's causes are found.
    fn keeps_fingerprints(&self) -> bool {
        false
    }

    /// Is told of each change as it is made.
    fn recorder(&self) -> &dyn Recorder;

    /// Stores the state that the apply left, and gives all that there is to report.
    fn keep(&mut self, plan: &Plan, state: &State, diagnostics: Diagnostics) -> Diagnostics;
}

/// An engine for one configuration, with the values of its variables.
pub struct Runner<'a> {
    pub engine: Engine<'a>,
    pub config: &'a Config,
    pub inputs: &'a Inputs,
    interrupt: Interrupt,
}

impl<'a> Runner<'a> {
    /// Compiles the configuration, and loads the schemas that it and `state` need.
    pub fn new(setup: Setup<'a>, inputs: &'a Inputs, state: &State) -> Result<Self, Diagnostics> {
        let (config, interrupt) = (setup.config, setup.interrupt.clone());
        Ok(Self { engine: Engine::new(setup, state)?, config, inputs, interrupt })
    }

    /// Makes a plan, which is `errored` if the diagnostics beside it hold an error. Fails if there is none at all.
    pub fn plan(
        &self,
        state: &State,
        options: &PlanOptions,
    ) -> Result<(Plan, Diagnostics), Diagnostics> {
        self.engine.plan(state, self.inputs, options)
    }

    /// Applies `plan`, and has `keeper` store the outcome, whatever it is. Fails only if nothing was begun.
    pub fn apply(
        &self,
        plan: &Plan,
        keeper: &mut dyn Keeper,
    ) -> Result<(State, Diagnostics), Diagnostic> {
        self.apply_turn(plan, keeper, &Turn::default(), &mut Progress::default())
    }

    /// As [`Self::apply`], for one turn of a plan that is applied along with those of other roots.
    pub fn apply_turn(
        &self,
        plan: &Plan,
        keeper: &mut dyn Keeper,
        turn: &Turn,
        progress: &mut Progress,
    ) -> Result<(State, Diagnostics), Diagnostic> {
        if self.interrupt.is_raised() {
            return Err(Diagnostic::error(codes::INTERRUPTED, "Nothing was applied."));
        }
        keeper.begin(plan)?;
        let (mut state, diagnostics) =
            self.engine.apply(plan, self.inputs, keeper.recorder(), turn, progress);
        if keeper.keeps_fingerprints() {
            state.fingerprints = self.fingerprints(plan, &state, !diagnostics.has_errors());
        }
        let diagnostics = keeper.keep(plan, &state, diagnostics);
        Ok((state, diagnostics))
    }

    /// What the objects of `state` are made from, now that `plan` has been applied to it.
    fn fingerprints(
        &self,
        plan: &Plan,
        state: &State,
        has_succeeded: bool,
    ) -> Option<Fingerprints> {
        let earlier = plan.prior_state.fingerprints.as_ref();
        let goal = || orogen_inputs::fingerprints(self.config, plan, self.engine.schemas(), state);
        match plan.mode {
            _ if state.is_empty() => None,
            PlanMode::Normal if has_succeeded && plan.is_whole() => Some(goal()),
            PlanMode::Normal => Some(earlier?.part_way_to(&goal())),
            PlanMode::Destroy | PlanMode::RefreshOnly => earlier.cloned(),
        }
    }
}

fn is_warned_of(wanted: Deprecations, config: &Config, path: &ModulePath) -> bool {
    let is_local =
        |child: &&Config| child.source.starts_with("./") || child.source.starts_with("../");
    match wanted {
        Deprecations::All => true,
        Deprecations::None => false,
        Deprecations::Local => (path.names().iter())
            .try_fold(config, |parent, name| parent.children.get(name).filter(is_local))
            .is_some(),
    }
}
