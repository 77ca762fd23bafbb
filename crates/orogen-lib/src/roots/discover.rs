//! Finds the folders that are roots, and the edges between them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Component, Path};

use orogen_addr::{clean_file_path, clean_path};
use orogen_platform::file::real_path;
use orogen_syntax::{Diagnostic, Diagnostics, Schema, Sources, parse_file};

use super::graph::States;
use super::listed::{self, Entry, Listing};
use super::member::{Member, Origin};
use super::{Roots, pool};
use crate::codes;
use crate::root::file_error;

/// Besides the hidden ones, no folder with such a name is searched.
const PASSED_OVER: [&str; 2] = ["node_modules", "terraform.tfstate.d"];
/// A `backend` block in or below a folder with such a name only shows how one is written.
const EXAMPLES: [&str; 2] = ["example", "examples"];
const ENDINGS: [&str; 4] = [".tf", ".tofu", ".tf.json", ".tofu.json"];

/// A folder, as a path from the top, and the names of its files.
struct Folder {
    path: String,
    files: Vec<String>,
}

impl Roots {
    /// Finds and surveys every root. With `watches`, each also lists the files that it is made from.
    pub(super) fn discover(&self, watches: bool) -> Result<Vec<Member>, Diagnostics> {
        let (folders, mut listing) = (self.folders()?, Listing::default());
        for folder in folders.iter().filter(|it| it.files.iter().any(|name| name == listed::FILE)) {
            listing.read(&self.top, &folder.path)?;
        }
        let mut members = self.listed_members(&listing)?;
        let taken = BTreeSet::from_iter(listing.entries.iter().map(|entry| &entry.folder));
        let others = Vec::from_iter(folders.iter().filter(|folder| !taken.contains(&folder.path)));
        for member in pool::map(&others, |folder| self.member_in(folder, &listing)) {
            members.extend(member?);
        }
        members.sort_by(|a, b| a.path.cmp(&b.path));
        if let Some([member, _]) = members.windows(2).find(|pair| pair[0].path == pair[1].path) {
            let detail = format!("Two roots have the path {:?}. Give each its own.", member.path);
            return Err(Diagnostic::error(codes::INVALID_ROOTS_FILE, detail).into());
        }
        let surveys = pool::map(&members, |member| self.survey(member, watches));
        members.iter_mut().zip(surveys).for_each(|(member, survey)| member.survey = survey);
        drop_modules(&mut members);
        link(&mut members);
        Ok(members)
    }

    /// Every folder under the top. Links to folders are not followed.
    fn folders(&self) -> Result<Vec<Folder>, Diagnostic> {
        let (mut folders, mut pending) = (Vec::new(), vec![".".to_owned()]);
        while let Some(path) = pending.pop() {
            let failed = |error| file_error("search for roots", Path::new(&path), &error);
            let mut files = Vec::new();
            for entry in fs::read_dir(self.top.resolve(&path)).map_err(failed)? {
                let entry = entry.map_err(failed)?;
                match entry.file_name().into_string() {
                    Ok(name) if name.starts_with('.') || PASSED_OVER.contains(&name.as_str()) => {}
                    Ok(name) if entry.file_type().map_err(failed)?.is_dir() => {
                        pending.push(clean_path(&format!("{path}/{name}")));
                    }
                    name => files.extend(name),
                }
            }
            folders.push(Folder { path, files });
        }
        folders.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(folders)
    }

    fn listed_members(&self, listing: &Listing) -> Result<Vec<Member>, Diagnostic> {
        let member = |Entry { path, folder, settings, span }: &Entry| {
            let found = real_path(self.top.resolve(folder));
            let found = found
                .map_err(|it| file_error("find the root", Path::new(folder), &it).at(*span))?;
            if orogen_terragrunt::is_unit(&found) {
                let detail =
                    format!("{folder} is a Terragrunt unit, whose own files say all about it.");
                return Err(Diagnostic::error(codes::INVALID_ROOTS_FILE, detail).at(*span));
            }
            let settings = listing.with_defaults(path, settings.clone());
            let origin = if path == folder { Origin::Listed } else { Origin::Environment };
            Ok(Member::new(path.clone(), found, origin, settings))
        };
        listing.entries.iter().map(member).collect()
    }

    fn member_in(&self, folder: &Folder, listing: &Listing) -> Result<Option<Member>, Diagnostic> {
        let Folder { path, files } = folder;
        let dir = self.top.resolve(path).components().collect::<std::path::PathBuf>();
        if files.iter().any(|name| name.starts_with("terragrunt.")) {
            orogen_terragrunt::refuse_stack(&dir)?;
            if orogen_terragrunt::is_unit(&dir) {
                return Ok(Some(Member::new(path.clone(), dir, Origin::Unit, Default::default())));
            }
        }
        if path.split('/').any(|name| EXAMPLES.contains(&name)) {
            return Ok(None);
        }
        let mut modules = files.iter().filter(|name| is_module_file(name));
        let origin = modules.find_map(|name| backend_in(name, &fs::read(dir.join(name)).ok()?));
        let settings = listing.with_defaults(path, Default::default());
        Ok(origin.map(|origin| Member::new(path.clone(), dir, origin, settings)))
    }

    /// The root whose folder this is.
    pub(super) fn in_folder(&self, folder: &Path) -> Option<usize> {
        self.position_in(&self.path_of(folder)).filter(|&at| self.members[at].folder == folder)
    }

    pub(super) fn position_in(&self, path: &str) -> Option<usize> {
        self.members.binary_search_by(|it| it.path.as_str().cmp(path)).ok()
    }

    /// The way from the top to an absolute path, which may lie outside it.
    pub(super) fn path_of(&self, path: &Path) -> String {
        let top = self.top.environment.folder();
        let shared = top.components().zip(path.components()).take_while(|(a, b)| a == b).count();
        let up = top.components().skip(shared).map(|_| Component::ParentDir);
        let way: std::path::PathBuf = up.chain(path.components().skip(shared)).collect();
        clean_file_path(way)
    }
}

pub fn is_module_file(name: &str) -> bool {
    ENDINGS.iter().any(|it| name.ends_with(it))
}

/// Tells whether a file has a `backend` or `cloud` block. One that cannot be parsed counts if it seems
/// to, so that a mistake does not make a root vanish.
pub fn backend_in(name: &str, bytes: &[u8]) -> Option<Origin> {
    const SETTINGS: Schema = Schema { blocks: &[("terraform", &[])], ..Schema::EMPTY };
    const BACKENDS: Schema =
        Schema { blocks: &[("backend", &["type"]), ("cloud", &[])], ..Schema::EMPTY };
    let text = orogen_text::decode(bytes).ok()?;
    if !text.contains("terraform") || !(text.contains("backend") || text.contains("cloud")) {
        return None;
    }
    let mut errors = Diagnostics::new();
    let body = parse_file(&Sources::new(), name, bytes, &mut errors);
    let settings = body.partial_content(&SETTINGS, &mut errors).0.blocks;
    let mut backends =
        settings.iter().flat_map(|it| it.body.partial_content(&BACKENDS, &mut errors).0.blocks);
    match backends.next() {
        Some(block) => Some(Origin::Backend { is_empty: block.body.items().is_empty() }),
        None => {
            let starts_block = |line: &str| line.trim_start().starts_with("backend \"");
            (errors.has_errors() && text.lines().any(starts_block))
                .then_some(Origin::Backend { is_empty: false })
        }
    }
}

/// Takes out the folders that look like roots, but are there for others to use.
fn drop_modules(members: &mut Vec<Member>) {
    let called =
        members.iter().flat_map(|it| it.survey.modules.iter().filter(|dir| **dir != it.folder));
    let called = BTreeSet::from_iter(called.cloned());
    let has_units = members.iter().any(Member::is_unit);
    members.retain(|member| match member.origin {
        // Terragrunt has long asked for an empty `backend` block in each module.
        Origin::Backend { is_empty } => {
            let is_module = called.contains(&member.folder)
                || is_empty
                    && has_units
                    && member.survey.state.is_none()
                    && member.survey.doubts.is_empty();
            !is_module || member.folder.join(".terraform/terraform.tfstate").exists()
        }
        Origin::Listed | Origin::Environment | Origin::Unit => true,
    });
}

/// Turns what each root says of others into edges.
fn link(members: &mut [Member]) {
    let addresses = Vec::from_iter(members.iter().map(|it| it.survey.state.clone()));
    let states = States::new(addresses.iter().map(Option::as_ref).enumerate());
    let by_path =
        BTreeMap::from_iter(members.iter().enumerate().map(|(at, it)| (it.path.clone(), at)));
    let units = members.iter().enumerate().filter(|(_, it)| it.origin != Origin::Environment);
    let by_folder = BTreeMap::from_iter(units.map(|(at, it)| (it.folder.clone(), at)));
    for (at, Member { survey, settings, depends_on, waits_for, .. }) in
        members.iter_mut().enumerate()
    {
        for read in &mut survey.reads {
            read.root = read.state.as_ref().and_then(|state| states.owners(state).next());
            // A root that reads its own state wants what the last apply left.
            depends_on.extend(read.root.filter(|&other| other != at));
        }
        for dependency in &survey.dependencies {
            let Some(&other) = by_folder.get(&dependency.dir) else { continue };
            depends_on.insert(other);
            waits_for.extend((!dependency.gives_outputs).then_some(other));
        }
        for (path, span) in &settings.depends_on {
            match by_path.get(path) {
                Some(&other) => _ = waits_for.insert(other),
                None => survey.faults.push(
                    Diagnostic::error(codes::UNKNOWN_ROOT, format!("There is no root {path:?}."))
                        .at(*span),
                ),
            }
        }
        depends_on.extend(waits_for.iter());
    }
}
