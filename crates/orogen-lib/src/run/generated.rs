//! The file that `-generate-config-out` or `-generate-moved-out` names.

use std::io::Write;
use std::path::Path;

use orogen_platform::private;
use orogen_syntax::Diagnostic;

use crate::root::file_error;
use crate::{Root, codes};

/// A file for generated blocks, which does not exist yet.
pub(super) struct GeneratedFile<'a> {
    root: &'a Root,
    path: &'a Path,
}

impl<'a> GeneratedFile<'a> {
    pub fn new(root: &'a Root, path: &'a Path) -> Result<Self, Diagnostic> {
        if root.resolve(path).exists() {
            let detail = format!(
                "{} exists, and is never overwritten. Remove it, or name another file.",
                path.display()
            );
            let summary = codes::FILE_ERROR.titled("Cannot write the generated configuration");
            return Err(Diagnostic::error(summary, detail));
        }
        Ok(Self { root, path })
    }

    /// Makes the file, unless there are no blocks. Returns whether there were any.
    pub fn write(self, blocks: &str) -> Result<bool, Diagnostic> {
        if blocks.is_empty() {
            return Ok(false);
        }
        let heading =
            "# __generated__ by orogen\n# Check each block, then move it to where it belongs.\n";
        private::create_new(&self.root.resolve(self.path))
            .and_then(|mut file| file.write_all(format!("{heading}{blocks}").as_bytes()))
            .map(|()| true)
            .map_err(|error| file_error("write the generated configuration", self.path, &error))
    }
}
