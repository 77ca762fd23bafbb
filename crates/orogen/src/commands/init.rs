use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use orogen_addr::ProviderAddr;
use orogen_config::{Loader, Module, NoVariables};
use orogen_install::{
    LockFile, ModuleInstaller, Progress, ProviderInstaller, Requirements, Session,
};
use orogen_state::StateFile;
use orogen_syntax::{Diagnostic, Diagnostics};

use super::{Exit, Outcome, Run};
use crate::codes;
use crate::context::Context;
use crate::flags::{LockFlags, VariableFlags};
use crate::installed::{self, Installed, Report, TestFlags, Tested, failure, providers_of};
use crate::store::{self, BackendFlags, Stores};
use crate::variables::Variables;

/// Set up the backend, and install the modules and providers
///
/// Run it in a new folder, and again when a module's source, a provider's version or the backend changes.
/// It is always safe to repeat.
#[derive(clap::Args)]
pub struct Init {
    #[command(flatten)]
    backend: BackendFlags,
    /// First copy this module into the current folder, which must have no configuration
    #[arg(long, value_name = "SOURCE")]
    from_module: Option<String>,
    /// Do not install modules
    #[arg(long, default_value_t = true)]
    get: bool,
    /// Never ask a question
    #[arg(long, default_value_t = true)]
    input: bool,
    /// Print one JSON message a line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    lock: LockFlags,
    /// With "readonly", verify against the lock file but never change it
    #[arg(long, value_name = "MODE", value_parser = ["readonly", ""])]
    lockfile: Option<String>,
    /// Take providers from this folder, and from nowhere else. May be repeated.
    #[arg(long, value_name = "PATH")]
    plugin_dir: Vec<String>,
    #[command(flatten)]
    tests: TestFlags,
    /// Select the newest allowed versions of modules and providers, in place of those in use
    #[arg(long)]
    upgrade: bool,
    #[command(flatten)]
    variables: VariableFlags,
    /// Concerns only the remote backends, which are refused where they are configured.
    #[arg(long, hide = true)]
    ignore_remote_version: bool,
}

impl Run for Init {
    fn run(self, cx: &Context) -> Outcome {
        self.initialize(cx, &Report::new(cx, self.json))
    }
}

impl Init {
    fn is_readonly(&self) -> bool {
        self.lockfile.as_deref() == Some("readonly")
    }

    fn may_ask(&self, cx: &Context) -> bool {
        cx.may_ask(self.input && !self.json)
    }

    fn initialize(&self, cx: &Context, report: &Report<'_>) -> Outcome {
        if self.upgrade && self.is_readonly() {
            let detail =
                "-upgrade changes the lock file, which -lockfile=readonly forbids. Give only one.";
            return Err(Diagnostic::error(codes::CONFLICTING_OPTIONS, detail).into());
        }
        let workspace = store::workspace(cx)?;
        // First, as the module may bring a lock file.
        if let Some(source) = self.from_module.as_ref().filter(|source| !source.is_empty()) {
            copy_module(cx, report, source, &workspace)?;
        }
        let installed = self.open(cx)?;
        let session = Session::new(&installed.workdir, &installed.settings, report);
        let variables = Variables::collect(&self.variables, self.may_ask(cx), cx)?;
        let loader = installed::loader(cx, &variables, &workspace);
        let (root, found) = loader.module(".");
        if root.files.is_empty() && !found.has_errors() {
            report.note("This folder has no configuration, so there is nothing to initialize.");
            return Ok(Exit::SUCCESS);
        }

        // A fault of the backend does not hide those of the modules.
        let mut diagnostics = Diagnostics::new();
        let stores = (!found.has_errors())
            .then(|| diagnostics.ok(self.set_up_backend(cx, report, &loader, &root)))
            .flatten();
        let tested = diagnostics.ok(self.load(cx, report, &session, &loader, &root));
        let (Some(stores), Some(tested)) = (stores, tested) else {
            return Err(diagnostics);
        };

        report.heading("Initializing provider plugins...");
        let requirements = tested.requirements(&installed, self.state(cx, &stores)?.as_deref())?;
        if tested.config.provider_requirements().keys().any(|it| installed.embeds(it)) {
            let (address, version) = (orogen_cyclecloud::address(), orogen_cyclecloud::version());
            report.step(&format!(
                "- {} v{version} is built into orogen, as no registry has it",
                address.short()
            ));
        }
        self.install_providers(cx, report, &session, &installed, &requirements)?;
        report.success("Orogen has been successfully initialized!");
        Ok(Exit::SUCCESS)
    }

    fn open(&self, cx: &Context) -> Result<Installed, Diagnostics> {
        let mut installed = Installed::open(cx)?;
        let dirs = self.plugin_dir.iter().filter(|dir| !dir.is_empty());
        let dirs: Vec<_> = dirs.map(PathBuf::from).collect();
        if !self.plugin_dir.is_empty() {
            (installed.workdir.record_plugin_dirs(&dirs))
                .map_err(failure(codes::FILE_ERROR.titled("Cannot record -plugin-dir")))?;
        }
        if !dirs.is_empty() {
            installed.settings = installed.settings.with_local_mirrors(&dirs);
        }
        Ok(installed)
    }

    fn set_up_backend(
        &self,
        cx: &Context,
        report: &Report<'_>,
        loader: &Loader<'_>,
        root: &Module,
    ) -> Result<Stores, Diagnostics> {
        if self.backend.backend {
            report.heading("Initializing the backend...");
        }
        let early = loader.early(root);
        let evaluate = |expr: &_| early.evaluate(&orogen_lang::Expression::compile(expr));
        store::initialize(cx, report, root, &evaluate, &self.backend, &self.lock, self.may_ask(cx))
    }

    /// The state, whose objects may need providers that the configuration no longer names.
    fn state(&self, cx: &Context, stores: &Stores) -> Result<Option<Arc<StateFile>>, Diagnostics> {
        // A job that only validates has neither the backend's credentials nor the state's key.
        if !self.backend.backend {
            return Ok(stores.read(cx, None).unwrap_or_default());
        }
        let file = stores.read(cx, None)?;
        let legacy = file.iter().flat_map(|it| providers_of(&it.state)).find(|it| it.is_legacy());
        if let Some(ProviderAddr { name, .. }) = legacy {
            let detail = format!(
                "The state is from Terraform 0.12, and does not say who publishes the provider \
                 \"{name}\". Name its source, as in `orogen state replace-provider -- -/{name} \
                 hashicorp/{name}`, and run `orogen init` again."
            );
            return Err(Diagnostic::error(
                codes::INVALID_ADDRESS.titled("Invalid legacy provider address"),
                detail,
            )
            .into());
        }
        Ok(file)
    }

    fn load(
        &self,
        cx: &Context,
        report: &Report<'_>,
        session: &Session<'_>,
        loader: &Loader<'_>,
        root: &Module,
    ) -> Result<Tested, Diagnostics> {
        let test_dir = &self.tests.test_directory;
        if !self.get {
            return Tested::load(cx, loader, ".", test_dir);
        }
        if !root.calls.is_empty() {
            report.heading(if self.upgrade {
                "Upgrading modules..."
            } else {
                "Initializing modules..."
            });
        }
        Tested::install(cx, loader, test_dir, session, self.upgrade)
    }

    fn install_providers(
        &self,
        cx: &Context,
        report: &Report<'_>,
        session: &Session<'_>,
        Installed { workdir, lock: before, .. }: &Installed,
        requirements: &Requirements<'_>,
    ) -> Result<(), Diagnostics> {
        let installer = ProviderInstaller::new(session, before, self.upgrade);
        let lock = installer.install(requirements)?;
        if lock.selects_the_same_as(before) {
            return Ok(());
        }
        if self.is_readonly() {
            return cx.check(not_recorded(before, &lock));
        }
        lock.write(workdir)
            .map_err(failure(codes::FILE_ERROR.titled("Cannot write the lock file")))?;
        report.note(
            "The selected providers are recorded in .terraform.lock.hcl. Commit it, so that every run uses the same ones.",
        );
        cx.check(Diagnostics::from_iter(one_platform_only(before, &lock)))
    }
}

fn copy_module(
    cx: &Context,
    report: &Report<'_>,
    source: &str,
    workspace: &str,
) -> Result<(), Diagnostics> {
    let (present, _) = installed::loader(cx, &NoVariables, workspace).module(".");
    if !present.files.is_empty() {
        let detail = "This folder has a configuration already. Use -from-module in an empty one.";
        return Err(Diagnostic::error(
            codes::MODULE_INSTALL_FAILED.titled("Cannot copy the module"),
            detail,
        )
        .into());
    }
    let Installed { workdir, settings, .. } = Installed::open(cx)?;
    let session = Session::new(&workdir, &settings, report);
    let copied = ModuleInstaller::new(&session, false).copy_into_workdir(source);
    Ok(copied.map_err(failure(codes::MODULE_INSTALL_FAILED.titled("Cannot copy the module")))?)
}

fn not_recorded(before: &LockFile, after: &LockFile) -> Diagnostic {
    let cure = "Run `orogen init` without -lockfile=readonly, and commit the lock file.";
    if before.providers.keys().eq(after.providers.keys()) {
        let detail = format!("It lacks checksums that were learnt in this run. {cure}");
        return Diagnostic::warning(
            codes::LOCK_FILE_OUTDATED.titled("The lock file was not updated"),
            detail,
        );
    }
    let detail = format!("It does not list the providers that the configuration now needs. {cure}");
    Diagnostic::error(codes::LOCK_FILE_OUTDATED, detail)
}

fn one_platform_only(before: &LockFile, after: &LockFile) -> Option<Diagnostic> {
    let is_new = |provider: &_, hashes: &BTreeSet<_>| {
        before.providers.get(provider).is_none_or(|it| it.hashes != *hashes)
    };
    let lone = (after.providers.iter())
        .filter(|(provider, it)| it.hashes.len() == 1 && is_new(*provider, &it.hashes));
    let names: Vec<_> = lone.map(|(provider, _)| provider.short()).collect();
    let detail = format!(
        "A mirror vouches only for the package that it gave, so on other platforms `init` will refuse {}. Add each platform that is in use with `orogen providers lock -platform=OS_ARCH`.",
        names.join(", ")
    );
    (!names.is_empty()).then(|| Diagnostic::warning(codes::LOCK_FILE_ONE_PLATFORM, detail))
}
