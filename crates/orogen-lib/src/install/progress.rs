//! Passes an installer's progress to a root's observer.

use orogen_install::Progress;
use orogen_syntax::{Diagnostic, Summary};

use crate::{InstallEvent, Root, Timing};

pub struct InstallProgress<'a>(pub &'a Root);

impl Progress for InstallProgress<'_> {
    fn step(&self, line: &str) {
        self.0.tell(InstallEvent::Step(line));
    }

    fn downloading(&self, label: &str, bytes: u64, total: Option<u64>) {
        self.0.tell(InstallEvent::Downloading { label, bytes, total });
    }

    fn download_ended(&self, label: &str) {
        self.0.tell(InstallEvent::DownloadEnded(label));
    }

    fn warning(&self, summary: Summary, detail: &str) {
        self.0.warn(Diagnostic::warning(summary, detail), Timing::WithResult);
    }
}
