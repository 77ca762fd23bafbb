//! Chooses roots by their paths, and by what Git says has changed.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use globset::{GlobBuilder, GlobMatcher};
use orogen_addr::clean_file_path;
use orogen_syntax::{Diagnostic, did_you_mean};

use super::member::Member;
use super::{Roots, RootsRequest, discover, graph};
use crate::{Timing, codes};

/// What running a root leaves in its folder, and so is no edit.
const TRACES: [&str; 3] = [".terraform", ".terragrunt-cache", "terraform.tfstate.d"];

pub fn glob(pattern: &str) -> Result<GlobMatcher, Diagnostic> {
    let glob = GlobBuilder::new(&clean_file_path(pattern)).literal_separator(true).build();
    glob.map(|glob| glob.compile_matcher()).map_err(|error| {
        let detail = format!("{pattern:?} is not a glob: {}.", error.kind());
        Diagnostic::error(codes::UNKNOWN_ROOT.titled("Invalid glob"), detail)
    })
}

impl Roots {
    pub(super) fn choose(&self, request: &RootsRequest) -> Result<BTreeSet<usize>, Diagnostic> {
        let all = BTreeSet::from_iter(0..self.members.len());
        let graph = self.graph_of(&all);
        let mut chosen = match &request.changed_since {
            Some(revision) => {
                let mut changed = self.changed_since(revision)?;
                if !changed.is_empty() {
                    changed
                        .extend(all.iter().filter(|&&at| self.members[at].survey.may_read_any()));
                }
                &changed | &graph::reach(&graph::reversed(&graph), changed.iter().copied())
            }
            None => all,
        };
        if !request.only.is_empty() {
            chosen = &chosen & &self.matching(&request.only)?;
        }
        // A list shows the units that are left out of commands too.
        if request.command != "roots" {
            let excluding =
                chosen.iter().copied().filter(|&at| self.members[at].survey.excludes_dependencies);
            chosen = &chosen - &graph::reach(&graph, excluding);
            chosen.retain(|&at| !self.members[at].survey.is_excluded);
        }
        Ok(chosen)
    }

    /// The roots whose paths match any pattern. A pattern that matches none is a mistake.
    fn matching(&self, patterns: &[String]) -> Result<BTreeSet<usize>, Diagnostic> {
        let mut matching = BTreeSet::new();
        for pattern in patterns {
            let found = match self.position_in(pattern) {
                Some(at) => vec![at],
                None => {
                    let glob = glob(pattern)?;
                    (0..self.members.len())
                        .filter(|&at| glob.is_match(&self.members[at].path))
                        .collect()
                }
            };
            if found.is_empty() {
                let guess = did_you_mean(pattern, self.members.iter().map(|it| &it.path));
                let detail = format!(
                    "No root matches {pattern:?}.{guess} A * stands for part of one name, and ** for any number of folders."
                );
                return Err(Diagnostic::error(codes::UNKNOWN_ROOT, detail));
            }
            matching.extend(found);
        }
        Ok(matching)
    }

    /// The roots that are made from a file which has changed since HEAD and `revision` parted.
    fn changed_since(&self, revision: &str) -> Result<BTreeSet<usize>, Diagnostic> {
        let top =
            PathBuf::from(self.git(&["rev-parse", "--show-toplevel"])?.trim_end_matches('\n'));
        let base = self.git(&["merge-base", "--end-of-options", revision, "HEAD"])?;
        let edited = self.git(&[
            "diff",
            "--name-only",
            "--no-renames",
            "--no-relative",
            "-z",
            base.trim(),
            "--",
        ])?;
        let new =
            self.git(&["ls-files", "--others", "--exclude-standard", "--full-name", "-z", ":/"])?;
        // `init` writes a lock file where there is none.
        let new = new.split_terminator('\0').filter(|path| !path.ends_with(".terraform.lock.hcl"));
        let is_trace = |name: &str| {
            let is_input = discover::is_module_file(name) || name.contains(".tfvars");
            TRACES.contains(&name) || name.contains(".tfstate") && !is_input
        };
        self.warn_of_removed(&top, base.trim(), edited.split_terminator('\0'));
        let paths =
            edited.split_terminator('\0').chain(new).filter(|path| !path.split('/').any(is_trace));

        // A file belongs to the nearest folder that is a root or a module, and not to those above it.
        let owners =
            self.members.iter().flat_map(|it| it.survey.modules.iter().chain([&it.folder]));
        let owners = BTreeSet::from_iter(owners.map(PathBuf::as_path));
        let (mut folders, mut touched) = (BTreeSet::new(), BTreeSet::new());
        for path in paths.map(|path| top.join(path)) {
            folders.extend(path.ancestors().find_map(|folder| owners.get(folder).copied()));
            touched.extend(path.ancestors().map(Path::to_owned));
        }
        let is_changed = |Member { folder, survey, .. }: &Member| {
            survey.faults.has_errors()
                || survey.modules.iter().chain([folder]).any(|it| folders.contains(it.as_path()))
                || survey.files.iter().any(|it| touched.contains(it))
        };
        Ok((0..self.members.len()).filter(|&at| is_changed(&self.members[at])).collect())
    }

    /// Warns of the folders that were roots in the commit `base`, and are none now. `edited` starts from `top`.
    fn warn_of_removed<'p>(&self, top: &Path, base: &str, edited: impl Iterator<Item = &'p str>) {
        let present = BTreeSet::from_iter(self.members.iter().map(|it| it.folder.as_path()));
        let mut removed = BTreeSet::new();
        for path in edited {
            let (file, name) = (top.join(path), path.rsplit('/').next().unwrap_or(path));
            let folder = file.parent().unwrap_or(top);
            if file.exists()
                || present.contains(folder)
                || !folder.starts_with(self.top.environment.folder())
            {
                continue;
            }
            let was_root = name == "terragrunt.hcl"
                || discover::is_module_file(name) && {
                    let text = self.git(&["show", &format!("{base}:{path}")]).unwrap_or_default();
                    discover::backend_in(name, text.as_bytes()).is_some()
                };
            removed.extend(was_root.then(|| format!("\n  {}", self.path_of(folder))));
        }
        if !removed.is_empty() {
            let detail = format!(
                "No plan destroys what these have made:\n{}\n\nUnless a root has only moved, bring it \
                 back and destroy it first.",
                String::from_iter(removed)
            );
            self.top.warn(Diagnostic::warning(codes::ROOT_REMOVED, detail), Timing::WithResult);
        }
    }

    fn git(&self, arguments: &[&str]) -> Result<String, Diagnostic> {
        let failed = |reason: &str| {
            let detail = format!(
                "`git {}` failed: {reason}\n\nThe revision and its history must be in this clone. In CI, fetch them first.",
                arguments.join(" ")
            );
            Diagnostic::error(codes::UNKNOWN_REVISION, detail)
        };
        let ended =
            self.top.environment.command("git").args(arguments).stdin(Stdio::null()).output();
        let ended = ended.map_err(|error| failed(&error.to_string()))?;
        match ended.status.success() {
            true => String::from_utf8(ended.stdout).map_err(|_| failed("a path is not UTF-8.")),
            false => Err(failed(String::from_utf8_lossy(&ended.stderr).trim())),
        }
    }
}
