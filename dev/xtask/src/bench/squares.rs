//! Configurations in which each of many things meets all of the others, unless orogen takes care.
//!
//! They are counted only. Each is as cheap as can be apart from that meeting, so that a cost which
//! grows with the square shows at a size that valgrind gets through quickly.

use super::workloads::{Step, step};

type Files = Vec<(&'static str, String)>;

pub struct Square {
    pub name: &'static str,
    /// The smaller of the two sizes.
    pub size: usize,
    /// The configuration that is applied first, if the step needs a state.
    pub before: Option<fn(usize) -> Files>,
    pub files: fn(usize) -> Files,
    pub step: Step,
}

const fn square(name: &'static str, size: usize, files: fn(usize) -> Files, step: Step) -> Square {
    Square { name, size, before: None, files, step }
}

const TOTAL: Step = step("plan", "plan", "total = {n}");

pub const SQUARES: &[Square] = &[
    square("typed", 20, typed, TOTAL),
    square("derived", 20, derived, TOTAL),
    square("chosen", 20, chosen, TOTAL),
    square("searched", 80, searched, TOTAL),
    square("targets", 50, targets, step("plan", "plan -target-file=list", "Plan: 1 to add")),
    square("excludes", 50, targets, step("plan", "plan -exclude-file=list", "No changes.")),
    square(
        "outputs",
        150,
        outputs,
        step("plan", "plan -target=terraform_data.r0", "Plan: 1 to add"),
    ),
    square(
        "misspelt",
        10,
        misspelt,
        Step { fails: true, ..step("validate", "validate", "\"subnet_{last}\"?") },
    ),
    square("keys", 15, keys, Step { fails: true, ..step("plan", "plan", "\"k{last}\"?") }),
    Square {
        before: Some(counted),
        ..square("removed", 100, removed, step("plan", "plan", "{n} to forget"))
    },
    Square {
        before: Some(unmoved),
        ..square(
            "moved",
            40,
            moved,
            step("plan", "plan", "has moved to module.unit.terraform_data.s{last}"),
        )
    },
    Square {
        before: Some(|size| to_rename(size, "r")),
        ..square(
            "renamed",
            10,
            |size| to_rename(size, "s"),
            step(
                "plan",
                "plan -generate-moved-out=moves.tf",
                "has moved to terraform_data.s{last}_user",
            ),
        )
    },
    square(
        "unique",
        200,
        unique,
        step("validate", "heat template-validate -f stack.yaml", "Parameters"),
    ),
];

fn lines(size: usize, line: impl Fn(usize) -> String) -> String {
    (0..size).map(|i| line(i) + "\n").collect()
}

fn resources(size: usize, prefix: &str) -> String {
    lines(size, |i| format!(r#"resource "terraform_data" "{prefix}{i}" {{}}"#))
}

/// Declares `local.all`, which has `size` objects.
fn large_map(size: usize) -> String {
    format!("locals {{\nall = {{\n{}}}\n}}\n", lines(size, |i| format!("k{i} = {{ a = 1 }}")))
}

/// A module with an instance for each entry of a map, which each receives whole.
fn given_to_each(size: usize, unit: &str) -> Files {
    let call = r#"module "unit" {
  source   = "./unit"
  for_each = local.all
  all      = local.all
  key      = each.key
}
output "total" { value = sum([for unit in module.unit : unit.one]) }
"#;
    vec![("main.tf", large_map(size) + call), ("unit/main.tf", unit.into())]
}

/// Each instance of a module converts the same map.
fn typed(size: usize) -> Files {
    let unit = r#"variable "key" {}
variable "all" { type = map(object({ a = string, b = optional(number, 1) })) }
output "one" { value = var.all[var.key].b }
"#;
    given_to_each(size, unit)
}

/// Each instance of a module validates the same map, and makes the same lists from it.
fn derived(size: usize) -> Files {
    let unit = r#"variable "key" {}
variable "all" {
  validation {
    condition     = alltrue([for it in var.all : it.a > 0])
    error_message = "Too small."
  }
}
output "one" { value = element(values(var.all)[*].a, index(keys(var.all), var.key)) }
"#;
    given_to_each(size, unit)
}

fn total_of(size: usize, each: &str) -> Files {
    let total = format!("sum([for key, _ in local.all : {each}])");
    vec![("main.tf", format!("{}output \"total\" {{ value = {total} }}\n", large_map(size)))]
}

/// A conditional chooses a large map in each round of a loop.
fn chosen(size: usize) -> Files {
    total_of(size, r#"(key != "" ? local.all : {})[key].a"#)
}

/// Each round of a loop searches the same list.
fn searched(size: usize) -> Files {
    total_of(size, "contains(keys(local.all), key) ? 1 : 0")
}

/// A list of instances, of which only the last exists, beside as many blocks that have none.
fn targets(size: usize) -> Files {
    let empty = lines(size, |i| format!(r#"resource "terraform_data" "e{i}" {{ count = 0 }}"#));
    let list = lines(size, |i| format!("terraform_data.r{}", size - 1 - i));
    vec![("main.tf", empty + &resources(1, "r")), ("list", list)]
}

/// Each output is made from all the resources.
fn outputs(size: usize) -> Files {
    let ids = lines(size, |i| format!("terraform_data.r{i}.id,"));
    let outputs = lines(size, |i| format!(r#"output "o{i}" {{ value = local.ids[{i}] }}"#));
    vec![("main.tf", format!("{}locals {{ ids = [{ids}] }}\n{outputs}", resources(size, "r")))]
}

/// Each of many variables is misspelt once.
fn misspelt(size: usize) -> Files {
    let pair = |i| format!("variable \"subnet_{i}\" {{}}\nlocals {{ l{i} = var.subnte_{i} }}");
    vec![("main.tf", lines(size, pair))]
}

/// Each instance asks a large map for a key that it lacks.
fn keys(size: usize) -> Files {
    let resource = r#"resource "terraform_data" "r" {
  for_each = local.all
  input    = local.all["x${each.key}"]
}
"#;
    vec![("main.tf", large_map(size) + resource)]
}

fn counted(size: usize) -> Files {
    vec![("main.tf", format!(r#"resource "terraform_data" "r0" {{ count = {size} }}"#))]
}

/// Many objects to forget, and many `removed` blocks.
fn removed(size: usize) -> Files {
    let block =
        |i| format!("removed {{\nfrom = terraform_data.r{i}\nlifecycle {{ destroy = false }}\n}}");
    vec![("main.tf", lines(size, block))]
}

fn in_module(unit: String) -> Files {
    vec![("main.tf", r#"module "unit" { source = "./unit" }"#.into()), ("unit/main.tf", unit)]
}

fn unmoved(size: usize) -> Files {
    in_module(resources(size, "r"))
}

/// A module renames each of its resources.
fn moved(size: usize) -> Files {
    let block = |i| format!("moved {{\nfrom = terraform_data.r{i}\nto = terraform_data.s{i}\n}}");
    in_module(resources(size, "s") + &lines(size, block))
}

/// Resources that their values tell apart, and as many that only their references do.
fn to_rename(size: usize, prefix: &str) -> Files {
    let pair = |i| {
        let (kind, name) = (r#"resource "terraform_data""#, format!("{prefix}{i}"));
        format!(
            "{kind} {name} {{ input = {i} }}\n{kind} {name}_user {{ input = terraform_data.{name}.id }}"
        )
    };
    vec![("main.tf", lines(size, pair))]
}

/// Heat's `list_concat_unique` of a long list.
fn unique(size: usize) -> Files {
    let names: String = (0..size).map(|i| format!("n{i}, ")).collect();
    let template = format!(
        "heat_template_version: 2018-08-31
resources:
  names:
    type: OS::Heat::Value
    properties:
      value: {{ list_concat_unique: [[{names}]] }}
"
    );
    vec![("stack.yaml", template)]
}
