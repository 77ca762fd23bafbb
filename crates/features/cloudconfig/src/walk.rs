//! Keeps track of the place in a document, and gathers findings.

use orogen_syntax::Span;
use orogen_yaml::Node;

use crate::Weight;
use crate::finding::Finding;

/// One pass over a cloud-config, which knows its place and gathers findings.
pub struct Walk<'t> {
    pub text: &'t str,
    line_ends: Vec<usize>,
    path: String,
    findings: Vec<Finding>,
}

impl<'t> Walk<'t> {
    pub fn new(text: &'t str) -> Self {
        let line_ends = text.match_indices('\n').map(|(at, _)| at).collect();
        Self { text, line_ends, path: String::new(), findings: Vec::new() }
    }

    pub fn finish(mut self) -> Vec<Finding> {
        self.findings.sort_by_key(|finding| finding.line);
        self.findings
    }

    pub fn line(&self, span: Span) -> usize {
        self.line_ends.partition_point(|end| *end < span.start as usize) + 1
    }

    pub fn add(&mut self, span: Span, finding: Finding) {
        self.findings.push(Finding { path: self.path.clone(), ..finding.on_line(self.line(span)) });
    }

    pub fn report(
        &mut self,
        weight: Weight,
        at: Span,
        summary: &'static str,
        detail: impl Into<String>,
    ) {
        self.add(at, Finding::new(weight, summary, detail));
    }

    /// Visits the value under a key. `name` is static, so that nothing from the user data gets into
    /// a path.
    pub fn under(&mut self, name: &'static str, visit: impl FnOnce(&mut Self)) {
        let dot = if self.path.is_empty() { "" } else { "." };
        self.extended(&format!("{dot}{name}"), visit);
    }

    fn extended(&mut self, step: &str, visit: impl FnOnce(&mut Self)) {
        let length = self.path.len();
        self.path.push_str(step);
        visit(self);
        self.path.truncate(length);
    }

    pub fn each_item(&mut self, list: &Node, mut visit: impl FnMut(&mut Self, &Node)) {
        for (index, item) in list.as_sequence().unwrap_or_default().iter().enumerate() {
            self.extended(&format!("[{index}]"), |walk| visit(walk, item));
        }
    }
}
