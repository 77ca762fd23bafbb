//! One thing that is wrong, and where.

/// How serious a finding is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Weight {
    /// It works as meant, but there is a better way to write it.
    Remark,
    /// It may not do what was meant. That depends on the image or on the intent.
    Doubt,
    /// It does not do what it says, or cloud-init calls it invalid.
    Fault,
}

/// One thing in user data that may go wrong at boot.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub weight: Weight,
    /// A few words that name the problem.
    pub summary: &'static str,
    /// What would happen at boot and what to do, in whole sentences.
    pub detail: String,
    /// The way to a part of a multipart message or an archive, counting from 1. Otherwise empty.
    pub part: Vec<usize>,
    /// The line, counted from 1, in the part's text once it is decoded.
    pub line: Option<usize>,
    /// The setting concerned, such as `write_files[0].permissions`. A name that the writer chose is
    /// `*`.
    pub path: String,
    /// A key under `path` that cloud-init does not know. Nothing else in a finding is copied from the user data.
    pub unknown_key: Option<String>,
}

impl Finding {
    /// Makes a finding that has no place yet.
    pub fn new(weight: Weight, summary: &'static str, detail: impl Into<String>) -> Self {
        let (part, path) = (Vec::new(), String::new());
        Self { weight, summary, detail: detail.into(), part, line: None, path, unknown_key: None }
    }

    pub(crate) fn on_line(self, line: usize) -> Self {
        Self { line: Some(line), ..self }
    }

    /// On the line of `text` that has the byte at `offset`.
    pub(crate) fn at_offset(self, text: &[u8], offset: usize) -> Self {
        self.on_line(text.iter().take(offset).filter(|byte| **byte == b'\n').count() + 1)
    }

    /// Moves a finding down, for a text that has so many lines above it.
    pub(crate) fn moved_down(self, lines: usize) -> Self {
        Self { line: self.line.map(|line| line + lines), ..self }
    }

    /// Returns `path`, with the unknown key if there is one.
    pub fn key(&self) -> String {
        match &self.unknown_key {
            Some(key) if self.path.is_empty() => key.clone(),
            Some(key) => format!("{}.{key}", self.path),
            None => self.path.clone(),
        }
    }

    /// Describes the finding's place in user data called `name`: `web.yaml part 2 line 7, in
    /// runcmd[0]`.
    pub fn place(&self, name: &str) -> String {
        let mut place = name.to_owned();
        place.extend(self.part.iter().map(|number| format!(" part {number}")));
        place.extend(self.line.map(|line| format!(" line {line}")));
        match self.key().as_str() {
            "" => place,
            key => format!("{place}, in {key}"),
        }
    }
}
