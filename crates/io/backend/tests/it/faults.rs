//! Services that fail, and other runs that get in the way.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};
use std::{iter, thread};

use futures_lite::future::block_on;
use orogen_backend::{Access, Backend};
use orogen_backend_stand_ins::{Reply, json_reply};
use orogen_state::{Recorder, StateFile};
use serde_json::json;

use crate::fixture::*;
use crate::site::{EVERY, Site, is_upload};

/// Locks, stores twice and unlocks, while the request numbered `at` fails. Gives the number of requests.
fn survives_one_fault(name: &str, at: usize, takes_effect: bool) -> usize {
    let (site, count) = (Site::new(name), Arc::new(AtomicUsize::new(0)));
    let counter = count.clone();
    site.service.interfere(move |request, answer| match counter.fetch_add(1, Ordering::SeqCst) {
        number if number != at => answer(request),
        _ if takes_effect => (answer(request), Reply::HangUp).1,
        _ => Reply::new(503, ""),
    });
    let store = site.open();
    store.save(&state(&["a"])).unwrap();
    store.save(&state(&["a", "b"])).unwrap();
    drop(store);
    let count = count.load(Ordering::SeqCst);
    let file = site.open().file().unwrap();
    assert_eq!((&file.state, file.serial), (&state(&["a", "b"]), 2));
    count
}

#[test]
fn any_one_request_may_be_refused_or_lose_its_reply() {
    for name in EVERY {
        let count = survives_one_fault(name, usize::MAX, false);
        assert!(count >= 5);
        thread::scope(|scope| {
            for (at, takes_effect) in (0..count).flat_map(|at| [(at, false), (at, true)]) {
                let thread = thread::Builder::new().name(format!("{name} {at} {takes_effect}"));
                thread
                    .spawn_scoped(scope, move || survives_one_fault(name, at, takes_effect))
                    .unwrap();
            }
        });
    }
}

#[test]
fn a_request_for_patience_is_heeded() {
    let site = Site::new("s3");
    let store = site.open();
    site.refuse_uploads(iter::once(Reply::new(429, "").with("retry-after", "1")));
    let start = Instant::now();
    store.save(&state(&["a"])).unwrap();
    assert!(start.elapsed() >= Duration::from_secs(1));
    assert_eq!(site.stored(), state(&["a"]));
}

#[test]
fn an_upload_that_hangs_is_tried_again() {
    let site = Site::new("http").with("OROGEN_BACKEND_TIMEOUT", "3s");
    let (_hanging, ended) = mpsc::channel::<()>();
    let ended = Mutex::new(Some(ended));
    site.service.interfere(move |request, answer| {
        let first = ended.lock().unwrap().take_if(|_| is_upload(request));
        first.map_or_else(|| answer(request), |ended| (ended.recv(), Reply::HangUp).1)
    });
    site.open().save(&state(&["a"])).unwrap();
    assert_eq!(site.stored(), state(&["a"]));
}

#[test]
fn a_slow_upload_does_not_hold_up_the_apply_and_later_ones_coalesce() {
    let mut site = Site::new("s3");
    site.interval = Duration::ZERO;
    let ((arrived, arrival), (release, released)) = (mpsc::channel(), mpsc::channel::<()>());
    let released = Mutex::new(released);
    site.service.interfere(move |request, answer| {
        if is_upload(request) {
            arrived.send(()).unwrap();
            released.lock().unwrap().recv().ok();
        }
        answer(request)
    });
    let store = site.open();
    apply(&store, &[], [created("a")]);
    arrival.recv().unwrap();
    for name in ["b", "c", "d"] {
        block_on(store.record(created(name))).unwrap();
    }
    drop(release);
    arrival.recv().unwrap();
    drop(store);
    assert_eq!((site.stored(), arrival.try_iter().count()), (state(&["a", "b", "c", "d"]), 0));
}

#[test]
fn a_lasting_outage_ends_in_a_rescue_and_the_next_run_recovers() {
    for (name, stores) in [("s3", false), ("gitlab", false), ("http", true)] {
        let mut site = Site::new(name);
        if name == "s3" {
            site = site.setting("max_retries", 1);
        }
        let store = site.open();
        apply(&store, &[], [created("a")]);
        let is_down = AtomicUsize::new(0);
        site.service.interfere(move |request, answer| {
            if is_upload(request) && is_down.fetch_add(1, Ordering::SeqCst) == 0 && stores {
                answer(request);
            }
            if is_down.load(Ordering::SeqCst) > 0 { Reply::new(502, "") } else { answer(request) }
        });
        let error = store.save(&state(&["a"])).unwrap_err().to_string();
        assert!(error.contains("status 502") && error.contains("errored.tfstate"), "{error}");
        let rescued = std::fs::read(site.path("errored.tfstate")).unwrap();
        assert_eq!(StateFile::decode(&rescued).unwrap().unwrap().state, state(&["a"]));
        site.service.behave();
        // Closing is enough: a store may be freed much later.
        store.close();
        let store = site.open();
        assert!(!store.has_unsettled());
        assert_eq!(store.warnings().to_string().contains("Recovered"), !stores, "{name}");
        assert_eq!(site.stored(), state(&["a"]));
    }
}

#[test]
fn a_newer_state_is_never_overwritten_even_without_a_lock() {
    for name in EVERY {
        let site = Site::new(name);
        for theirs in ["first", "second"] {
            let ours = site.try_open(Access::Unlocked).unwrap();
            site.try_open(Access::Unlocked).unwrap().save(&state(&[theirs])).unwrap();
            // The first refusal shows the driver the newer version, which must not admit the second.
            for _ in 0..2 {
                let error = ours.save(&state(&["ours"])).unwrap_err().to_string();
                assert!(error.contains("someone else has changed the state"), "{name}: {error}");
                assert_eq!(site.stored(), state(&[theirs]));
            }
        }
    }
}

#[test]
fn a_newer_state_stops_an_apply_before_it_begins_and_is_not_removed() {
    for name in EVERY {
        let site = Site::new(name);
        let ours = site.try_open(Access::Unlocked).unwrap();
        site.open().save(&state(&["theirs"])).unwrap();
        let error = block_on(ours.begin(&state(&[]))).unwrap_err().0;
        assert!(error.contains("out of date"), "{name}: {error}");
        ours.save(&state(&["ours"])).unwrap();
        assert!(!std::fs::exists(site.path("errored.tfstate")).unwrap(), "{name}");
        assert!(ours.remove().is_err(), "{name}");
        assert_eq!(site.stored(), state(&["theirs"]));
    }
}

#[test]
fn a_state_is_locked_until_it_has_been_removed() {
    for name in ["cos", "gcs", "oss", "s3"] {
        let site = Site::new(name);
        let store = site.open();
        store.save(&state(&["a"])).unwrap();
        let ((arrived, arrival), (release, released)) = (mpsc::channel(), mpsc::channel::<()>());
        let first = Mutex::new(Some(released));
        site.service.interfere(move |request, answer| {
            let is_removal = request.method == "DELETE" && request.url.path().ends_with(".tfstate");
            let released = first.lock().unwrap().take_if(|_| is_removal);
            if let Some(released) = released {
                arrived.send(()).unwrap();
                released.recv().ok();
            }
            answer(request)
        });
        let removal = thread::spawn(move || store.remove());
        arrival.recv_timeout(Duration::from_secs(120)).unwrap();
        assert!(site.refusal().contains("Another run is using"), "{name}");
        drop(release);
        removal.join().unwrap().unwrap();
        assert!(site.open().file().is_none(), "{name}");
    }
}

#[test]
fn a_write_whose_reply_was_lost_is_not_repeated_over_a_newer_state() {
    for name in ["gcs", "http", "s3"] {
        let site = Site::new(name);
        let ((stored, was_stored), (done, is_done)) = (mpsc::channel(), mpsc::channel::<()>());
        let first = Mutex::new(Some(is_done));
        site.service.interfere(move |request, answer| {
            let reply = answer(request);
            let Some(is_done) = first.lock().unwrap().take_if(|_| is_upload(request)) else {
                return reply;
            };
            stored.send(()).unwrap();
            (is_done.recv(), Reply::HangUp).1
        });
        let ours = site.try_open(Access::Unlocked).unwrap();
        let saving = thread::spawn(move || ours.save(&state(&["ours"])));
        was_stored.recv().unwrap();
        site.try_open(Access::Unlocked).unwrap().save(&state(&["theirs"])).unwrap();
        drop(done);
        assert!(saving.join().unwrap().unwrap_err().to_string().contains("someone else"));
        assert_eq!(site.stored(), state(&["theirs"]));
    }
}

#[test]
fn a_state_that_is_cut_off_is_refused_and_left_alone() {
    for name in ["cos", "gcs", "http", "oss", "s3"] {
        let site = Site::new(name);
        let whole = StateFile::new(state(&["a"])).encode().unwrap();
        let cut = &whole.as_bytes()[..whole.len() / 2];
        let storage = || site.backend().storage("default").unwrap();
        storage().write(cut).unwrap();
        // The second refusal also shows that the first has released the lock.
        for _ in 0..2 {
            assert!(site.refusal().contains("It has not been changed"));
        }
        assert_eq!(storage().read().unwrap(), cut);
    }
}

#[test]
fn a_missing_bucket_is_not_an_empty_state() {
    for name in ["cos", "gcs", "oss", "s3"] {
        let error = Site::new(name).setting("bucket", "misspelt").try_open(Access::Unlocked).err();
        assert!(error.unwrap().to_string().to_lowercase().contains("bucket"));
    }
}

#[test]
fn a_state_that_does_not_match_its_digest_is_refused() {
    let site = Site::new("oss");
    site.open().save(&state(&["a"])).unwrap();
    let site = site.setting("tablestore_table", "");
    site.open().save(&state(&["b"])).unwrap();
    let refusal = site.setting("tablestore_table", "locks").refusal();
    assert!(refusal.contains("does not match the digest"), "{refusal}");
}

/// Opens a state that job 2, on another machine, has left locked. Gives the warnings, or the error.
fn meets_a_job(
    grace: &str,
    status: &'static str,
    finished_at: &'static str,
) -> Result<String, String> {
    let site = Site::new("gitlab")
        .with("OROGEN_GITLAB_LOCK_GRACE", grace)
        .with("OROGEN_GITLAB_TOKEN", "reader");
    site.service.interfere(move |request, answer| {
        if request.url.path() == "/api/v4/projects/team%2Finfra/jobs/2" {
            assert_eq!(request.header("private-token"), Some("reader"));
            let job = json!({"status": status, "finished_at": finished_at});
            return json_reply(200, &job).with("date", "Thu, 01 Jan 2026 12:00:00 GMT");
        }
        answer(request)
    });
    let lock = json!({
        "ID": "5e1f3c1a_elsewhere.7.1_team/infra/-/jobs/2",
        "Operation": "", "Info": "", "Who": "", "Version": "", "Created": "", "Path": "",
    });
    let client =
        orogen_http::client(&Default::default(), &Default::default(), Duration::from_secs(60));
    let request = client
        .unwrap()
        .post(format!("{}/api/v4/projects/7/terraform/state/default/lock", site.service.url()));
    let request = request.basic_auth("gitlab-ci-token", Some(orogen_backend_stand_ins::SECRET));
    assert_eq!(request.body(lock.to_string()).send().unwrap().status(), 200);
    site.try_open(LOCKED).map(|store| store.warnings().to_string()).map_err(|it| it.to_string())
}

#[test]
fn a_jobs_lock_is_taken_only_on_request_and_after_the_grace_period() {
    let notice = meets_a_job("10m", "canceled", "2026-01-01T11:49:00Z").unwrap();
    assert!(notice.contains("GitLab reports that its job has ended"), "{notice}");
    for (grace, status, finished_at) in [
        ("", "canceled", "2020-01-01T00:00:00Z"),
        ("10m", "canceled", "2026-01-01T11:51:00Z"),
        ("10m", "canceling", "2020-01-01T00:00:00Z"),
        ("10m", "running", ""),
    ] {
        let refusal = meets_a_job(grace, status, finished_at).unwrap_err();
        for part in
            ["/team/infra/-/jobs/2;", " ago)", "orogen force-unlock 5e1f3c1a_elsewhere.7.1_"]
        {
            assert!(refusal.contains(part), "{refusal}");
        }
    }
}
