use std::sync::Arc;

use orogen_value::schema::{Attribute, Block, NestedBlock, Nesting};
use orogen_value::{Marks, Type};

use super::*;
use crate::{Attributes, CheckStatus, CheckSubject, Object, StateFile};

fn change(action: Action) -> ResourceChange {
    let provider = ProviderConfigAddr::parse_instance(r#"module.m.provider["h.io/n/a"].r["k"]"#);
    let (provider, provider_key) = provider.unwrap();
    let before = Value::object([("id", "1".into()), ("any", Value::NULL)]);
    ResourceChange {
        addr: r#"module.m[1].a_b.c["x"]"#.parse().unwrap(),
        moved_from: None,
        deposed: None,
        provider,
        provider_key,
        action,
        reason: None,
        after: before.clone(),
        before,
        before_identity: None,
        after_identity: None,
        unmarked_secrets: Vec::new(),
        requires_replace: Vec::new(),
        private: Vec::new(),
        importing: None,
        generated_config: None,
    }
}

fn saved() -> SavedPlan {
    let secret = Value::from("s").with_marks(Marks::SENSITIVE);
    let after = Value::object([
        ("id", Value::unknown(Type::String).with_prefix("i-")),
        ("any", Value::DYNAMIC),
        ("tags", Value::map(Type::String, [("k", secret.clone())])),
    ]);
    let replaced = ResourceChange {
        moved_from: Some("a_b.old".parse().unwrap()),
        deposed: DeposedKey::parse("0123abcd"),
        reason: Some(Reason::ReplaceByTriggers),
        after: after.clone(),
        before_identity: Some("b".into()),
        after_identity: Some("a".into()),
        unmarked_secrets: vec![Path::new().attr("id")],
        requires_replace: vec![Path::new().attr("tags").key("k")],
        private: vec![0, 255],
        importing: Some(Importing::Identity("i".into())),
        generated_config: Some("resource {}".into()),
        ..change(Action::CreateThenDelete)
    };
    let mut prior_state = State::default();
    let object = Arc::new(Object::new(Attributes::Json("{}".into()), 2));
    prior_state.set_object(&replaced.addr, None, Some(object), &replaced.provider);
    let output = OutputChange { action: Action::Update, before: secret, after, sensitive: true };
    let mut file = StateFile::new(prior_state.clone());
    file.lineage = "line".into();
    SavedPlan {
        basis: Some(Basis::of(&file).unwrap()),
        plan: Plan {
            earlier_reads: None,
            links: Links::default(),
            spared: Vec::new(),
            invocations: Vec::new(),
            mode: PlanMode::Destroy,
            variables: [("v".into(), Value::number(7))].into(),
            ephemeral_variables: ["e".into()].into(),
            targets: vec!["module.m".parse().unwrap()],
            excludes: vec!["a_b.c[0]".parse().unwrap()],
            replace: vec![replaced.addr.clone()],
            relevant_attributes: vec![(replaced.addr.clone(), Path::new())],
            changes: vec![replaced, change(Action::NoOp)],
            drift: vec![change(Action::Update)],
            outputs: [("o".into(), output)].into(),
            checks: vec![CheckResult {
                subject: CheckSubject::Check(Default::default(), "c".into()),
                status: CheckStatus::Unknown,
                instances: Vec::new(),
            }],
            deferred: vec![Deferral {
                address: "a_b.later".into(),
                reason: DeferralReason::ProviderRefused,
                waits_for: vec!["a_b.c".into()],
            }],
            owed_replacements: vec!["a_b.later[0]".parse().unwrap()],
            prior_state,
            refreshed_differs: true,
            timestamp: "2020-01-02T03:04:05.6Z".parse().unwrap(),
            errored: true,
        },
        snapshot: Snapshot {
            files: [("main.tf".into(), "# é\n".into())].into(),
            modules: [("module.m".into(), "m".into())].into(),
            lock_file: Some("lock".into()),
        },
        schemas: ShownSchemas::new(),
        backend_type: "local".into(),
        backend_arguments: Value::object([("path", Value::null(Type::String))]),
        workspace: "blue".into(),
    }
}

#[test]
fn a_saved_plan_comes_back_whole() {
    let mut saved = saved();
    let read: InstanceAddr = "data.terraform_remote_state.a".parse().unwrap();
    let upstream = UpstreamOutput { root: "network".into(), name: "id".into() };
    saved.plan.links = Links {
        reads: [(read.clone(), "network".into())].into(),
        awaited: [(read.clone(), Value::object([("outputs", Value::DYNAMIC)]))].into(),
        variables: [("vpc".into(), [upstream.clone()].into())].into(),
        changed: [(upstream, true)].into(),
        created_first: [read.config()].into(),
    };
    saved.plan.earlier_reads = Some([(read, Some("{}".into()))].into());
    saved.plan.prior_state.fingerprints =
        Some([(7, std::num::NonZeroU16::MAX)].into_iter().collect());
    let secret = Attribute { sensitive: true, ..Attribute::optional(Type::list(Type::String)) };
    let inner = Arc::new(Block::of_attributes([("key", secret)]));
    let block = Block::new(
        [("users", Attribute::nested(Nesting::Map, inner.clone()))],
        [("rule", NestedBlock::new(Nesting::Set, inner))],
    );
    let provider = saved.plan.changes[0].provider.provider.clone();
    saved.schemas.insert((provider, Mode::Managed, "a_b".into()), block.into());
    assert!(SavedPlan::decode(&saved.encode().unwrap()).unwrap() == saved);
}

/// The file is what a release wrote. If this fails, the format needs a new version, not a new sample.
#[test]
fn the_sample_of_format_1_is_read() {
    let sample = SavedPlan::decode(include_bytes!("format-1.plan")).unwrap();
    assert_eq!(sample.plan, saved().plan);
    assert!(sample == saved());
}

#[test]
fn an_object_had_a_value_that_its_provider_has_filled_in() {
    let rules = |cidr: Value, port: usize| {
        let rule = Value::object([("cidr", cidr), ("port", Value::number(port))]);
        Value::set(rule.ty().clone(), [rule])
    };
    let before = Value::object([("rules", rules("".into(), 80))]);
    let old = ResourceChange { before, ..change(Action::Delete) };
    assert!(old.had("rules", &rules(Value::null(Type::String), 80)));
    assert!(!old.had("rules", &rules(Value::null(Type::String), 81)));
    assert!(!old.had("rules", &rules("::/0".into(), 80)));
}

#[test]
fn other_files_are_refused_by_name() {
    let refusal = |bytes: &[u8]| SavedPlan::decode(bytes).err().unwrap();
    let text = String::from_utf8(saved().encode().unwrap()).unwrap();
    assert_eq!(refusal(b"PK\x03\x04zip"), PlanFileError::Foreign);
    assert_eq!(refusal(b"{\"version\":4}"), PlanFileError::NotAPlan);
    assert_eq!(refusal(b"orogen-plan 2\n"), PlanFileError::Version("2".into()));
    for damaged in [&text[..text.len() / 2], &text.replace("blue", "teal")] {
        assert_eq!(refusal(damaged.as_bytes()), PlanFileError::Damaged);
    }
}

#[test]
fn an_ephemeral_value_is_never_saved() {
    let mut saved = saved();
    saved.plan.changes[0].after = Value::tuple([Value::TRUE.with_marks(Marks::EPHEMERAL)]);
    assert!(saved.encode().is_err());
}

#[test]
fn moves_and_refreshed_drift_are_something_to_apply() {
    let mut plan = Plan {
        changes: vec![change(Action::NoOp), change(Action::Open)],
        refreshed_differs: true,
        ..Plan::default()
    };
    assert!(plan.is_empty() && !plan.can_apply());
    plan.mode = PlanMode::RefreshOnly;
    assert!(plan.is_empty() && plan.can_apply());
    plan.changes[0].moved_from = Some("a_b.old".parse().unwrap());
    assert!(!plan.is_empty());
}
