//! `packages`. All are installed by one command, so one bad name can lose them all.

use orogen_yaml::Node;

use crate::Weight::{Doubt, Fault};
use crate::shape::Shape::{self, Either, List, Record, Text, With};
use crate::shape::{TEXTS, may};
use crate::walk::Walk;

const NAME: Shape = With(&Text, one_name);
const PINNED: Shape = With(&TEXTS, name_and_version);
const OF_ONE_MANAGER: Shape = List(&Either(&[Text, TEXTS]));

pub const PACKAGES: Shape =
    List(&Either(&[NAME, PINNED, Record(&[may("apt snap", OF_ONE_MANAGER)])]));

fn one_name(walk: &mut Walk<'_>, name: &Node) {
    let text = name.as_str().unwrap_or_default().trim();
    // Groups of yum and dnf have spaces in their names.
    if !text.starts_with('@') && text.contains([' ', ',']) && !text.contains(['<', '>', '=']) {
        let detail = "The package manager gets this as one name, with its spaces and commas, and fails if no \
                      package has it. Give each package an item of its own.";
        walk.report(Doubt, name.span, "Several packages in one item", detail);
    }
}

fn name_and_version(walk: &mut Walk<'_>, pair: &Node) {
    if pair.as_sequence().is_some_and(|items| !(1..=2).contains(&items.len())) {
        let detail = "A list inside packages is one name and its version. With this one, the install fails. \
                      Give each package an item of its own.";
        walk.report(Fault, pair.span, "Not a name and a version", detail);
    }
}
