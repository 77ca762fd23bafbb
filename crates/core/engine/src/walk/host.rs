//! The caller's files, with the phase, timestamp and interrupt of this walk.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use orogen_lang::{FileKind, Host, Phase};

use crate::{Interrupt, Setup};

/// The caller's [`Host`], with the phase, timestamp and interrupt of one walk.
pub(super) struct PhasedHost<'a> {
    files: &'a dyn Host,
    interrupt: &'a Interrupt,
    phase: Phase,
    planned_at: Option<SystemTime>,
}

impl<'a> PhasedHost<'a> {
    pub fn new(setup: &'a Setup<'a>, phase: Phase, planned_at: Option<jiff::Timestamp>) -> Self {
        Self {
            files: setup.host,
            interrupt: &setup.interrupt,
            phase,
            planned_at: planned_at.map(SystemTime::from),
        }
    }
}

impl Host for PhasedHost<'_> {
    fn phase(&self) -> Phase {
        self.phase
    }

    fn plan_timestamp(&self) -> Option<SystemTime> {
        self.planned_at
    }

    fn working_dir(&self) -> io::Result<PathBuf> {
        self.files.working_dir()
    }

    fn home_dir(&self) -> Option<PathBuf> {
        self.files.home_dir()
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn Read>> {
        self.files.open(path)
    }

    fn file_kind(&self, path: &Path) -> io::Result<FileKind> {
        self.files.file_kind(path)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<String>> {
        self.files.list(folder)
    }

    fn is_interrupted(&self) -> bool {
        self.interrupt.is_raised()
    }
}
