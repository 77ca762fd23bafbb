use std::time::{Duration, Instant};

use futures_lite::future::block_on;
use orogen_backend::{Access, Store};
use orogen_state::{Recorder, StateFile};

use crate::fixture::*;

fn warnings(store: &Store) -> String {
    store.warnings().to_string()
}

/// `a` is stored, `b` was finished and `slow` was in flight.
fn killed() -> Folder {
    let folder = Folder::new();
    folder.open().save(&state(&["a"])).unwrap();
    let changes = [started("b"), started("slow"), created("b")];
    apply(&folder.open(), &["a"], changes);
    folder
}

#[test]
fn a_finished_apply_leaves_no_journal() {
    let folder = Folder::new();
    let store = folder.open();
    apply(&store, &[], [started("a"), created("a")]);
    store.save(&state(&["a"])).unwrap();
    drop(store);
    assert_eq!(folder.names(), [STATE]);
}

#[test]
fn a_reader_sees_finished_work_and_writes_nothing() {
    let folder = killed();
    let before = (folder.read(STATE), folder.read(JOURNAL));
    let seen = folder.try_open(Access::Unlocked).unwrap().file().unwrap();
    assert_eq!(seen.state, state(&["a", "b"]));
    assert_eq!((folder.read(STATE), folder.read(JOURNAL)), before);
    assert_eq!(folder.open().file().unwrap(), seen);
    assert_eq!(folder.stored(STATE), *seen);
}

#[test]
fn what_was_in_flight_is_reported_until_an_apply_deals_with_it() {
    let folder = killed();
    for _ in 0..2 {
        let store = folder.open();
        assert!(warnings(&store).contains("a_b.slow: was being created"));
        assert!(!warnings(&store).contains("a_b.b:"));
        store.save(&state(&["a", "b", "other"])).unwrap();
    }
    let store = folder.open();
    apply(&store, &["a", "b"], [started("slow"), created("slow")]);
    store.save(&state(&["a", "b", "slow"])).unwrap();
    assert!(!folder.path(JOURNAL).exists());
}

#[test]
fn a_whole_apply_settles_everything() {
    let folder = killed();
    let store = folder.open();
    store.settle();
    store.save(&state(&["a", "b"])).unwrap();
    assert!(!folder.path(JOURNAL).exists());
}

#[test]
fn a_journal_cut_anywhere_gives_a_state_that_the_apply_went_through() {
    let folder = Folder::new();
    folder.open().save(&state(&["old"])).unwrap();
    apply(&folder.open(), &["moved"], [created("a"), created("b")]);
    let journal = folder.read(JOURNAL);
    let mut seen = Vec::new();
    for end in journal.find('\n').unwrap()..=journal.len() {
        folder.write(JOURNAL, &journal[..end]);
        let store = folder.try_open(Access::Unlocked).unwrap();
        seen.push(store.file().unwrap().state.clone());
    }
    seen.dedup();
    let steps: [&[&str]; 4] = [&["old"], &["moved"], &["moved", "a"], &["moved", "a", "b"]];
    assert_eq!(seen, steps.map(state));
}

#[test]
fn damage_in_the_middle_is_reported_and_the_file_kept() {
    let folder = Folder::new();
    apply(&folder.open(), &[], ["a", "b", "c"].map(created));
    folder.write(JOURNAL, folder.read(JOURNAL).replace("id-b", "id-x"));
    let store = folder.open();
    assert_eq!(store.file().unwrap().state, state(&["a"]));
    assert!(warnings(&store).contains("damaged"));
    assert!(folder.read(&folder.names()[0]).contains("id-c"));
}

#[test]
fn a_state_that_has_moved_on_is_not_replayed_over() {
    let folder = killed();
    let theirs = folder.stored(STATE).followed_by(state(&["a", "theirs"]));
    folder.write(STATE, theirs.encode().unwrap());
    for _ in 0..2 {
        let store = folder.open();
        assert_eq!(*store.file().unwrap(), theirs);
        assert!(warnings(&store).contains("a_b.b: id \"id-b\""));
    }
    folder.open().save(&state(&["a", "b"])).unwrap();
    assert!(!warnings(&folder.open()).contains("id-b"));
}

#[test]
fn a_journal_that_outlives_its_save_is_not_replayed() {
    let folder = Folder::new();
    let store = folder.open();
    apply(&store, &[], [created("a")]);
    std::fs::hard_link(folder.path(JOURNAL), folder.path("kept")).unwrap();
    store.save(&state(&["final"])).unwrap();
    drop(store);
    std::fs::rename(folder.path("kept"), folder.path(JOURNAL)).unwrap();
    let store = folder.open();
    assert_eq!(store.file().unwrap().state, state(&["final"]));
    assert_eq!(warnings(&store), "");
}

#[test]
fn a_snapshot_follows_the_last_change_and_later_ones_replay_over_it() {
    let mut folder = Folder::new();
    folder.interval = Duration::from_millis(300);
    let store = folder.open();
    apply(&store, &[], [created("a")]);
    let start = Instant::now();
    while !matches!(StateFile::decode(folder.read(STATE).as_bytes()), Ok(Some(_))) {
        assert!(start.elapsed().as_secs() < 60, "no snapshot was stored");
        std::thread::sleep(Duration::from_millis(10));
    }
    block_on(store.record(created("b"))).unwrap();
    drop(store);
    assert_eq!(folder.open().file().unwrap().state, state(&["a", "b"]));
}

#[test]
fn saving_now_stores_unlocks_and_remembers_what_is_in_flight() {
    let folder = Folder::new();
    let store = folder.open();
    apply(&store, &[], [created("a"), started("slow")]);
    store.save_now().unwrap();
    assert_eq!(folder.stored(STATE).state, state(&["a"]));
    assert_eq!(folder.names(), [JOURNAL, STATE]);
    drop(store);
    assert!(warnings(&folder.open()).contains("a_b.slow"));
}

#[test]
fn a_running_apply_is_not_taken_for_a_dead_one() {
    let folder = Folder::new();
    let running = folder.try_open(Access::Unlocked).unwrap();
    apply(&running, &[], [created("a"), started("slow")]);
    assert_eq!(warnings(&folder.open()), "");
    running.save(&state(&["a", "slow"])).unwrap();
}

/// The sample is never rewritten: every later release must recover from it.
#[test]
fn a_journal_of_version_1_is_recovered() {
    let folder = Folder::new();
    folder.write(STATE, include_str!("journal-1-state.json"));
    folder.write(JOURNAL, include_str!("journal-1.txt"));
    let store = folder.open();
    let state = &folder.stored(STATE).state;
    let names: Vec<_> = state.instances().map(|(addr, ..)| addr.to_string()).collect();
    assert_eq!(names, ["terraform_data.kept", "terraform_data.new", "terraform_data.slow"]);
    assert_eq!(state.outputs.len(), 1);
    for address in ["terraform_data.earlier: was being", "terraform_data.slow: was being created"] {
        assert!(warnings(&store).contains(address));
    }
}

/// The first release wrote no folder in its journals, so such a one is trusted wherever it is.
#[test]
fn a_first_apply_of_the_first_release_is_recovered_and_announced() {
    let folder = Folder::new();
    folder.write(JOURNAL, include_str!("journal-1-first-apply.txt"));
    let said = warnings(&folder.open());
    assert!(said.contains("Recovered") && said.contains("terraform_data.db"), "{said}");
    assert_eq!(folder.stored(STATE).state.resources.len(), 2);
}

#[test]
fn a_journal_follows_its_state_into_another_folder() {
    let (old, new) = (killed(), Folder::new());
    new.write(JOURNAL, old.read(JOURNAL));
    assert!(new.open().file().is_none());
    new.write(STATE, old.read(STATE));
    assert_eq!(new.open().file().unwrap().state, state(&["a", "b"]));
}

#[test]
fn a_first_apply_is_recovered_in_a_folder_that_was_renamed() {
    let folder = Folder::new();
    apply(&folder.open_workspace("old", LOCKED).unwrap(), &[], [created("a")]);
    let path = |name| folder.path("terraform.tfstate.d").join(name);
    std::fs::rename(path("old"), path("new")).unwrap();
    let store = folder.open_workspace("new", LOCKED).unwrap();
    if path("new").metadata().unwrap().created().is_ok() {
        assert_eq!(store.file().unwrap().state, state(&["a"]));
    } else {
        assert!(warnings(&store).contains("orogen state push"));
    }
}

#[test]
fn a_run_without_a_lock_leaves_a_later_applys_journal_alone() {
    let folder = Folder::new();
    let (early, running) = (folder.try_open(Access::Unlocked).unwrap(), folder.open());
    apply(&running, &[], [created("theirs")]);
    apply(&early, &[], [created("ours")]);
    early.save(&state(&["ours"])).unwrap();
    assert!(folder.read(JOURNAL).contains("id-theirs"));
}

#[test]
fn a_newer_journal_is_refused() {
    let folder = Folder::new();
    folder.write(JOURNAL, "orogen-journal 2\n");
    assert!(folder.refusal().contains("journal format 2"));
}

#[cfg(unix)]
#[test]
fn the_journal_is_private() {
    use std::os::unix::fs::MetadataExt;
    let folder = killed();
    assert_eq!(folder.path(JOURNAL).metadata().unwrap().mode() & 0o077, 0);
}
