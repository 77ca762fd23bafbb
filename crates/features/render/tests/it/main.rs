mod diagnostics;
mod documents;
mod fixture;
mod plans;
mod progress;
mod recorded;
mod recording;
