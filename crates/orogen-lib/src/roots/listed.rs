//! `orogen-roots.hcl`, which lists what a folder alone does not show: its environments, and their files.

use std::path::{Path, PathBuf};

use globset::GlobMatcher;
use orogen_addr::clean_file_path;
use orogen_syntax::{Block, Diagnostic, Diagnostics, Schema, Span, parse_file};
use orogen_value::{Type, Value};

use super::choose::glob;
use crate::root::file_error;
use crate::{Root, codes};

pub const FILE: &str = "orogen-roots.hcl";

const BLOCKS: Schema =
    Schema { blocks: &[("root", &["path"]), ("defaults", &["glob"])], ..Schema::EMPTY };
const ROOT: Schema = Schema {
    optional: &["folder", "workspace", "var_files", "backend_files", "depends_on"],
    ..Schema::EMPTY
};
const DEFAULTS: Schema = Schema { optional: &["var_files", "backend_files"], ..Schema::EMPTY };

/// What the file says of one root. Paths of files are absolute.
#[derive(Clone, Default)]
pub struct Settings {
    pub workspace: Option<String>,
    pub var_files: Vec<PathBuf>,
    pub backend_files: Vec<PathBuf>,
    /// The roots that it comes after, although it reads nothing of theirs.
    pub depends_on: Vec<(String, Span)>,
    /// The file that says so.
    pub listed_in: Vec<PathBuf>,
}

/// A `root` block. Its path and its folder start from the top.
pub struct Entry {
    pub path: String,
    pub folder: String,
    pub settings: Settings,
    pub span: Span,
}

/// All that the files under the top say.
#[derive(Default)]
pub struct Listing {
    pub entries: Vec<Entry>,
    /// The `defaults` blocks, each with the folder of its file.
    defaults: Vec<(String, GlobMatcher, Settings)>,
}

impl Listing {
    /// Adds the file in `folder`, which is a path from the top.
    pub fn read(&mut self, top: &Root, folder: &str) -> Result<(), Diagnostics> {
        let from_top = |path: &str| clean_file_path(format!("{folder}/{path}"));
        let name = from_top(FILE);
        let bytes = std::fs::read(top.resolve(&name));
        let bytes =
            bytes.map_err(|it| file_error("read the list of roots", Path::new(&name), &it))?;
        let mut errors = Diagnostics::new();
        let body = parse_file(&top.sources, &name, &bytes, &mut errors);
        for block in &body.content(&BLOCKS, &mut errors).blocks {
            let Block { kind, labels, header, .. } = block;
            let is_root = kind.text == "root";
            let content = block.body.content(if is_root { &ROOT } else { &DEFAULTS }, &mut errors);
            let mut texts = |name, is_list| {
                let expr = content.expr(name)?;
                Some((errors.ok(texts(expr, is_list))?, expr.span))
            };
            let mut files = |name| {
                let paths = texts(name, true).into_iter().flat_map(|(paths, _)| paths);
                paths.map(|path| top.resolve(folder).join(path)).collect()
            };
            let (var_files, backend_files) = (files("var_files"), files("backend_files"));
            let depends_on = texts("depends_on", true).into_iter().flat_map(|(paths, span)| {
                paths.into_iter().map(move |path| (from_top(&path), span))
            });
            let depends_on = depends_on.collect();
            let mut text = |name| texts(name, false)?.0.pop();
            let listed_in = vec![top.resolve(&name)];
            let settings = Settings {
                workspace: text("workspace"),
                var_files,
                backend_files,
                depends_on,
                listed_in,
            };
            let path = from_top(labels[0].as_str());
            if is_root {
                let folder = text("folder").map_or(path.clone(), |it| from_top(&it));
                self.entries.push(Entry { path, folder, settings, span: *header });
            } else if let Some(glob) =
                errors.ok(glob(labels[0].as_str()).map_err(|it| it.at(*header)))
            {
                self.defaults.push((folder.to_owned(), glob, settings));
            }
        }
        errors.into_result(())
    }

    /// Puts the files of every `defaults` block that matches `path` before the root's own.
    pub fn with_defaults(&self, path: &str, mut own: Settings) -> Settings {
        for (folder, glob, defaults) in self.defaults.iter().rev() {
            let below = Path::new(path).strip_prefix(if folder == "." { "" } else { folder });
            if below.is_ok_and(|path| glob.is_match(path)) {
                own.var_files.splice(..0, defaults.var_files.clone());
                own.backend_files.splice(..0, defaults.backend_files.clone());
                own.listed_in.extend(defaults.listed_in.clone());
            }
        }
        own
    }
}

fn texts(expr: &orogen_syntax::Expr, is_list: bool) -> Result<Vec<String>, Diagnostics> {
    let value = orogen_lang::constant(expr)?;
    let items = if is_list { value.as_slice() } else { Some(std::slice::from_ref(&value)) };
    let text = |item: &Value| Some(item.convert(&Type::String).ok()?.as_str()?.to_owned());
    items.and_then(|items| items.iter().map(text).collect()).ok_or_else(|| {
        let detail =
            format!("This must be {}.", if is_list { "a list of strings" } else { "a string" });
        Diagnostic::error(codes::INVALID_ROOTS_FILE, detail).at(expr.span).into()
    })
}
