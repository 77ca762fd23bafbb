use orogen_addr::{Mode, Name, Resource};
use orogen_syntax::{Sources, Traversal, parse_expression};

use crate::{BuiltIn, Reference, Referent};

fn traversal(text: &str) -> Traversal {
    parse_expression(&Sources::new(), "test", text).unwrap().as_traversal().unwrap()
}

#[test]
fn a_reference_names_its_referent_and_leaves_the_later_steps() {
    let name = Name::from("n");
    let resource =
        |mode| Referent::Resource(Resource { mode, type_name: "t".into(), name: name.clone() });
    for (text, referent, name_steps) in [
        ("var.n.x", Referent::Variable(&name), 1),
        ("local.n[0]", Referent::Local(&name), 1),
        ("module.n.out", Referent::ModuleCall(&name), 1),
        ("t.n.id", resource(Mode::Managed), 1),
        ("resource.t.n.id", resource(Mode::Managed), 2),
        ("data.t.n[1]", resource(Mode::Data), 2),
        ("ephemeral.t.n", resource(Mode::Ephemeral), 2),
        ("each.value.x", Referent::BuiltIn(BuiltIn::EachValue), 1),
        ("tofu.workspace", Referent::BuiltIn(BuiltIn::Workspace), 1),
        ("self.id", Referent::BuiltIn(BuiltIn::SelfObject), 0),
    ] {
        let expected = Reference { referent, name_steps };
        assert_eq!(Reference::parse(&traversal(text)).unwrap(), expected, "{text}");
    }
}

#[test]
fn a_malformed_reference_is_told_how_to_be_written() {
    for (text, detail) in [
        ("data.t", "Write data.TYPE.NAME."),
        ("var[\"n\"]", "\"var\" has no value of its own. Write var.NAME."),
        ("each.index", "There is no each.index, only each.key, each.value."),
    ] {
        assert_eq!(Reference::parse(&traversal(text)).unwrap_err().detail, detail);
    }
}
